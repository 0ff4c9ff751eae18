// SPDX-License-Identifier: GPL-2.0-or-later
/* Root can open any file, so a working srun for root does not show that other users' will work. */
#include "mpiguard/admin.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

struct search {
	struct mg_findings *findings;
	struct mg_list named; /* the paths that have a finding already */
	enum mg_finding_kind kind;
};

/* An owner, a group or an ACL other than root's may be how a site admits its users. */
static bool admits_only_root(const char *path, const struct stat *status, mode_t needed)
{
	return status->st_uid == 0 &&
	       (status->st_gid == 0 || (status->st_mode >> 3 & needed) != needed) &&
	       getxattr(path, "system.posix_acl_access", NULL, 0) < 0;
}

static void check_mode(struct search *search, const char *path, mode_t needed)
{
	struct mg_pool *pool = search->named.pool;
	struct stat status;
	const char *verb;
	bool certain;

	path = mg_realpath(pool, path);
	if (!path || stat(path, &status) < 0 || (status.st_mode & needed) == needed ||
	    mg_list_has(&search->named, path))
		return;
	mg_list_add(&search->named, path);
	certain = admits_only_root(path, &status, needed);
	verb = needed & S_IROTH ? "read" : S_ISDIR(status.st_mode) ? "enter" : "run";
	MG_ADD_FINDING(search->findings, search->kind, certain ? MG_REFUSE : MG_WARN,
		       mg_format(pool, "%s users cannot %s %s, whose mode is %03o",
				 certain ? "ordinary" : "some", verb, path,
				 status.st_mode & ALLPERMS),
		       mg_format(pool, "chmod o+%s %s",
				 S_ISDIR(status.st_mode) || needed & S_IXOTH ? "rx" : "r",
				 mg_shell_word(pool, path)));
}

static void check_parents(struct search *search, const char *path)
{
	while (path && !mg_among(path, "/ .")) {
		path = mg_dirname(search->named.pool, path);
		check_mode(search, path, S_IXOTH);
	}
}

/* A link is reached through its own directories, and then through those of its target. */
static void check_path(struct search *search, const char *path, mode_t needed)
{
	check_mode(search, path, needed);
	check_parents(search, path);
	check_parents(search, mg_realpath(search->named.pool, path));
}

static void check_includes(struct search *search, const struct mg_stack_file *file)
{
	MG_EACH (line, file)
		if (line->kind == MG_LINE_INCLUDE)
			check_path(search, mg_dirname(search->named.pool, line->path),
				   strpbrk(mg_basename(line->path), "*?[") ? S_IROTH | S_IXOTH
									   : S_IXOTH);
}

void mg_check_access(struct mg_findings *findings, const struct mg_stack *stack,
		     const struct mg_rewrites *rewrites, const char *plugin)
{
	struct search search = { findings, { .pool = findings->pool }, MG_PLUGSTACK_INVALID };

	if (geteuid() != 0)
		return;
	MG_EACH (file, stack) {
		check_path(&search, file->path, S_IROTH);
		check_includes(&search, file);
	}
	/* A new drop-in may go in a directory that no include names yet. */
	for (size_t i = 0; i < rewrites->count; i++)
		if (rewrites->items[i].after)
			check_path(&search, rewrites->items[i].path, S_IROTH);
	search.kind = MG_PLUGIN_NOT_LOADED;
	check_path(&search, plugin, S_IROTH);
	check_path(&search, MG_BINDIR "/mpiguard", S_IXOTH);
}
