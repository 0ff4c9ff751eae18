// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Asks the dynamic loader which libraries a file needs, as ldd does. It always runs the helper's
 * own loader, because the one that a program names could be any code at all.
 */
#include "mpiguard/probe.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* The helper's parent enforces the real deadline. This limit ends a helper that was abandoned. */
#define LONGEST_WAIT 86400

/* The loader gets only these variables. Others, such as LD_AUDIT, can make it run code. */
#define SEARCH_VARIABLES "LD_LIBRARY_PATH LD_PRELOAD LD_HWCAP_MASK GLIBC_TUNABLES"

/* The first object is the helper itself. */
static int note_loader(struct dl_phdr_info *helper, size_t size, void *path)
{
	(void)size;
	for (size_t i = 0; i < helper->dlpi_phnum; i++)
		if (helper->dlpi_phdr[i].p_type == PT_INTERP)
			*(uintptr_t *)path = helper->dlpi_addr + helper->dlpi_phdr[i].p_vaddr;
	return 1;
}

static const char *system_loader(void)
{
	uintptr_t path = 0;

	dl_iterate_phdr(note_loader, &path);
	return (const char *)path;
}

bool mg_loader_can_list(struct mg_pool *pool, const char *path, const struct mg_elf *elf)
{
	const char *interpreter = mg_elf_interpreter(elf);
	const char *loader = system_loader();
	struct stat status;

	return interpreter && loader && stat(path, &status) == 0 &&
	       !(status.st_mode & (S_ISUID | S_ISGID)) &&
	       mg_equal(mg_realpath(pool, interpreter), mg_realpath(pool, loader));
}

void mg_loaded_add_missing(struct mg_loaded *loaded, const char *file, const char *text)
{
	if (mg_list_has(&loaded->missing, mg_or(text, file)))
		return;
	mg_list_add(&loaded->missing, mg_or(text, file));
	mg_list_add(&loaded->lacks,
		    mg_or(mg_before(loaded->lacks.pool, mg_basename(file), ". ,"), "?"));
}

static void parse_listing(struct mg_loaded *loaded, const char *line)
{
	struct mg_pool *pool = loaded->paths.pool;
	const char *target = mg_or(mg_after(line, " => "), line);
	const char *address = strrchr(target, '(');

	loaded->listed |= !mg_equal(line, "statically linked");
	if (mg_equal(target, "not found"))
		mg_loaded_add_missing(loaded, mg_before(pool, line, " "), NULL);
	else if (address && address > target && strchr(target, '/'))
		mg_list_add(&loaded->paths,
			    mg_strndup(pool, target, (size_t)(address - target) - 1));
}

static void parse_error(struct mg_loaded *loaded, const char *line)
{
	struct mg_pool *pool = loaded->paths.pool;
	const char *fatal = mg_after(line, ": error while loading shared libraries: ");
	const char *version = mg_after(line, ": version `");
	const char *preload = mg_after(line, "' from LD_PRELOAD cannot be preloaded (");
	const char *symbol = mg_after(line, "undefined symbol: ");
	const char *file;

	if (fatal) {
		loaded->listed = true;
		file = mg_before(pool, fatal, ":");
		mg_loaded_add_missing(
			loaded, file,
			mg_format(pool, "%s (%s)", file, mg_or(mg_after(fatal, ": "), "unusable")));
	} else if (preload) {
		loaded->preload_error =
			mg_starts(preload, "cannot open") ? NULL : mg_before(pool, preload, ")");
	} else if (symbol && !loaded->undefined) {
		loaded->undefined = mg_format(
			pool, "%s, which %s needs", mg_before(pool, symbol, ",\t"),
			mg_before(pool, mg_or(mg_after(symbol, "\t("), "a library"), ")"));
	} else if (version) {
		file = mg_before(pool, mg_after(line, ": "), ":");
		mg_loaded_add_missing(
			loaded, file,
			mg_format(pool, "version %s of %s", mg_before(pool, version, "'"), file));
	}
}

struct mg_loaded mg_loader_parse(struct mg_pool *pool, const char *output)
{
	struct mg_loaded loaded = { .paths.pool = pool, .missing.pool = pool, .lacks.pool = pool };
	struct mg_list lines = mg_split(pool, output, "\n");

	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i];

		/* A path may hold line ends. */
		while (line[0] == '\t' && strchr(line, '/') && !mg_after(line, " (0x") &&
		       !mg_ends(line, " => not found") && i + 1 < lines.count)
			line = mg_format(pool, "%s\n%s", line, lines.items[++i]);
		if (line[0] == '\t')
			parse_listing(&loaded, line + 1);
		else
			parse_error(&loaded, line);
	}
	return loaded;
}

/* A truncated library kills the loader with SIGBUS, so it is the last file that is tried. */
static struct mg_loaded find_truncated(struct mg_child *loader, struct mg_env *search)
{
	struct mg_loaded loaded = mg_loader_parse(search->pool, "");
	const char *last = NULL;
	MG_ELF_FILE elf = NULL;

	mg_env_put(search, "LD_DEBUG=libs");
	loader->envp = mg_env_array(search);
	mg_child_run(search->pool, loader, mg_now() + LONGEST_WAIT);
	for (const char *rest = mg_buffer_text(&loader->output);
	     (rest = mg_after(rest, "trying file="));)
		last = rest;
	last = last ? mg_before(search->pool, last, "\n") : NULL;
	elf = mg_elf_open(search->pool, last);
	loaded.truncated = mg_elf_truncated(elf) ? last : NULL;
	return loaded;
}

static struct mg_loaded ask_loader(const char *path, const struct mg_env *env,
				   const char *const *modes)
{
	struct mg_pool *pool = env->pool;
	struct mg_env search = mg_env_from(pool, modes);
	struct mg_child loader = { .argv = MG_WORDS(system_loader(), path) };
	MG_ELF_FILE elf = mg_elf_open(pool, path);

	/* The loader would run an audit library that the file names. */
	if (mg_elf_audited(elf))
		return mg_loader_parse(pool, "");
	MG_EACH_TEXT (name, mg_env_names(env, SEARCH_VARIABLES))
		mg_env_set(&search, name, mg_env_get(env, name), NULL);
	mg_env_put(&search, "LD_TRACE_LOADED_OBJECTS=1");
	loader.envp = mg_env_array(&search);
	mg_child_run(pool, &loader, mg_now() + LONGEST_WAIT);
	return WIFEXITED(loader.status) ? mg_loader_parse(pool, mg_buffer_text(&loader.output))
					: find_truncated(&loader, &search);
}

struct mg_loaded mg_loader_list(const struct mg_image *image, const char *path,
				const struct mg_env *env)
{
	return image ? mg_search_libraries(image, path, env) : ask_loader(path, env, NULL);
}

struct mg_loaded mg_loader_bind(const char *path, const struct mg_env *env)
{
	return ask_loader(path, env, MG_WORDS("LD_WARN=1", "LD_BIND_NOW=1"));
}

const char *mg_loaded_find(const struct mg_loaded *loaded, const char *patterns)
{
	MG_EACH_TEXT (path, loaded->paths)
		if (mg_among(mg_basename(path), patterns))
			return path;
	return NULL;
}
