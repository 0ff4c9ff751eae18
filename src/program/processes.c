// SPDX-License-Identifier: GPL-2.0-or-later
/* It only reads /proc, as the job's owner: no signal, no ptrace and no connection. */
#include "mpiguard/probe.h"
#include "mpiguard/read.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROC_LIMIT ((size_t)64 << 20)

struct process {
	const char *dir;
	struct mg_env env;
	struct mg_loaded loaded;
	struct mg_facts facts;
};

static const char *proc_file(const struct process *process, const char *name)
{
	return mg_read_file(process->env.pool, mg_path_in(process->env.pool, process->dir, name),
			    PROC_LIMIT, NULL);
}

static const char *status_of(const struct process *process, const char *key)
{
	return mg_before(process->env.pool, mg_or(mg_after(proc_file(process, "status"), key), ""),
			 "\n");
}

/* A process sees its files from its own root, which may be a container's. */
static bool read_libraries(struct process *process)
{
	struct mg_pool scratch = { 0 };
	struct mg_pool *pool = process->env.pool;
	struct mg_image *root = mg_alloc(pool, 1, sizeof(*root));
	struct mg_list lines = mg_split(
		&scratch,
		mg_read_file(&scratch, mg_path_in(pool, process->dir, "maps"), PROC_LIMIT, NULL),
		"\n");

	process->loaded = mg_loader_parse(pool, "");
	MG_EACH_TEXT (line, lines) {
		const char *path = strchr(line, '/');

		if (mg_after(line, " r-xp ") && mg_after(path, ".so"))
			mg_list_add(&process->loaded.paths, mg_strdup(pool, path));
	}
	mg_pool_clear(&scratch);
	if (root)
		*root = (struct mg_image){ pool, mg_path_in(pool, process->dir, "root"), true };
	process->loaded.image = root;
	return mg_loaded_find(&process->loaded, mg_mpi_libraries);
}

static void add_sockets(struct mg_list *inodes, const struct process *process)
{
	MG_EACH_TEXT (file, mg_glob(inodes->pool, process->dir, "fd/*")) {
		const char *link = mg_read_link(inodes->pool, file);

		if (mg_starts(link, "socket:["))
			mg_list_add(inodes, mg_before(inodes->pool, mg_after(link, "["), "]"));
	}
}

/* The CPUs, if they are one core's and fewer than the ranks. */
static const char *shared_core(struct mg_pool *pool, const char *cpus, size_t ranks)
{
	const char *path =
		mg_format(pool, "/sys/devices/system/cpu/cpu%s/topology/thread_siblings_list",
			  mg_before(pool, cpus, ",-"));
	size_t count = mg_hostlist_expand(pool, mg_format(pool, "[%s]", cpus)).count;
	const char *siblings = mg_trim(pool, mg_or(mg_read_file(pool, path, PATH_MAX, NULL), ""));

	return count > 0 && count < ranks && (count == 1 || mg_equal(cpus, siblings)) ? cpus : NULL;
}

static void describe(struct mg_facts *facts, const struct process *first)
{
	struct mg_pool *pool = first->env.pool;
	MG_ELF_FILE elf = mg_elf_open(pool, mg_path_in(pool, first->dir, "exe"));

	for (size_t i = 0; i < first->loaded.paths.count && !facts->family; i++)
		if (mg_among(mg_basename(first->loaded.paths.items[i]), mg_mpi_libraries))
			mg_inspect_library(facts, first->loaded.paths.items[i], &first->loaded,
					   &first->env);
	facts->library = mg_or(facts->library, mg_loaded_find(&first->loaded, mg_mpi_libraries));
	facts->name = facts->program = mg_read_link(pool, mg_path_in(pool, first->dir, "exe"));
	facts->kind = MG_PROGRAM_MPI;
	facts->complete = true;
	/* A farm's Python may have MPI loaded only for HDF5. */
	facts->calls_init =
		mg_may_start_mpi(elf) || mg_loaded_find(&first->loaded, "MPI.* Rmpi.so pbdMPI.so");
	facts->client_path = facts->client_psec = facts->client_gds = NULL;
	facts->expected = mg_ranks_expected_here(facts, &first->env);
}

/* The group's members are "RANK STATE CPUS". A rank's own children repeat it. */
static struct mg_facts world_facts(const struct mg_group *group)
{
	struct mg_pool *pool = group->members.pool;
	struct mg_facts facts = ((const struct process *)group->first)->facts;
	struct mg_list ranks = { .pool = pool };
	struct mg_list stopped = { .pool = pool };
	struct mg_groups cpus = { .pool = pool };

	MG_EACH_TEXT (member, group->members) {
		struct mg_list words = mg_split(pool, member, " ");

		if (words.count < 3 || mg_list_has(&ranks, words.items[0]))
			continue;
		mg_list_add(&ranks, words.items[0]);
		mg_list_split(&stopped, mg_equal(words.items[1], "T") ? words.items[0] : NULL, "");
		mg_groups_add(&cpus, words.items[2], "", NULL);
	}
	describe(&facts, group->first);
	facts.ranks = mg_join(&ranks, " ");
	facts.stopped = mg_join(&stopped, " ");
	facts.one_core = cpus.count == 1 ? shared_core(pool, cpus.items->key, ranks.count) : NULL;
	return facts;
}

/* Open MPI's ranks that came by ssh have no variable of Slurm's, and are not seen. */
static struct process *process_of_job(struct mg_pool *pool, const char *dir, const char *job)
{
	struct mg_list entries;
	struct process *process;
	struct stat status;

	if (stat(dir, &status) < 0 || status.st_uid != geteuid())
		return NULL;
	entries = mg_read_strings(pool, mg_path_in(pool, dir, "environ"));
	if (!mg_list_has(&entries, mg_format(pool, "SLURM_JOB_ID=%s", job)) ||
	    !(process = mg_alloc(pool, 1, sizeof(*process))))
		return NULL;
	*process = (struct process){ dir, mg_env_from(pool, mg_items(entries)) };
	return process;
}

void mg_inspect_job(struct mg_facts *facts, const char *job, struct mg_pool *pool)
{
	struct mg_groups worlds = { .pool = pool };
	struct mg_list inodes = { .pool = pool };
	struct mg_list peers = { .pool = pool };
	struct mg_buffer records = { .pool = pool };

	MG_EACH_TEXT (dir, mg_glob(pool, "/proc", "[1-9]*")) {
		struct process *process = process_of_job(pool, dir, job);

		if (!process)
			continue;
		mg_read_rank(&process->facts, &process->env);
		if (process->facts.ranks && process->facts.world && read_libraries(process))
			mg_groups_add(&worlds,
				      mg_format(pool, "%s %s", process->facts.world,
						mg_loaded_find(&process->loaded, mg_mpi_libraries)),
				      mg_format(pool, "%s %.1s %s", process->facts.ranks,
						status_of(process, "\nState:\t"),
						status_of(process, "\nCpus_allowed_list:\t")),
				      process);
		else if (!mg_is_daemon_process(status_of(process, "Name:\t")))
			continue;
		add_sockets(&inodes, process);
	}
	for (size_t i = 0; i < worlds.count && i < MG_MOST_WORLDS; i++) {
		struct mg_facts world = world_facts(&worlds.items[i]);

		world.node = facts->node;
		world.unsure |= worlds.count > MG_MOST_WORLDS;
		mg_append(&records, "%s", mg_record_write(pool, mg_facts_fields, &world, i));
	}
	mg_add_unanswered(&peers, mg_read_file(pool, "/proc/net/tcp", PROC_LIMIT, NULL), &inodes);
	mg_add_unanswered(&peers, mg_read_file(pool, "/proc/net/tcp6", PROC_LIMIT, NULL), &inodes);
	facts->worlds = mg_buffer_text(&records);
	facts->unanswered = mg_join(&peers, " ");
	facts->addresses = mg_addresses(pool, NULL, NULL);
}
