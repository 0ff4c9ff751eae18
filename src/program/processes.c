// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds a job's ranks on this node, and sorts them into worlds. */
#include "process.h"

#include "mpiguard/read.h"
#include "mpiguard/resolve.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process sees its files from its own root, which may be a container's. */
static bool read_libraries(struct process *process)
{
	struct mg_pool scratch = { 0 };
	struct mg_pool *pool = process->env.pool;
	struct mg_image *root = mg_alloc(pool, 1, sizeof(*root));
	const char *maps = mg_proc_file(&scratch, process->dir, "maps");

	process->loaded = mg_loader_parse(pool, "");
	MG_EACH_TEXT (line, mg_split(&scratch, mg_after(maps, "/libmpi") ? maps : NULL, "\n")) {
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

static const char *cpus_of(const struct process *process)
{
	return mg_proc_status(process, "\nCpus_allowed_list:\t");
}

/* Are these CPUs one core's, and fewer than the ranks? */
static bool is_crowded(struct mg_pool *pool, const char *cpus, size_t ranks)
{
	const char *dir = mg_format(pool, "/sys/devices/system/cpu/cpu%s/topology",
				    mg_before(pool, cpus, ",-"));
	size_t count = mg_hostlist_expand(pool, mg_format(pool, "[%s]", cpus)).count;

	return count > 0 && count < ranks &&
	       (count == 1 ||
		mg_equal(cpus, mg_trim(pool, mg_proc_file(pool, dir, "thread_siblings_list"))));
}

/* A farm's tasks differ in their arguments, their directory, their input or a variable. */
static const char *likeness_of(const struct process *process)
{
	struct mg_pool *pool = process->env.pool;
	const char *input = mg_read_link(pool, mg_path_in(pool, process->dir, "fd/0"));
	uint64_t hash = mg_hash(0, mg_read_link(pool, mg_path_in(pool, process->dir, "cwd")));

	MG_EACH_TEXT (word, mg_read_strings(pool, mg_path_in(pool, process->dir, "cmdline")))
		hash = mg_hash(hash, word);
	hash = mg_hash(hash, mg_among(input, "pipe:* socket:* /dev/*") ? NULL : input);
	MG_EACH (variable, &process->env)
		if (!mg_among(variable->name, mg_set_for_each_rank) &&
		    !mg_is_rank_variable(variable->name) && !mg_may_carry_rank(variable->name))
			hash += mg_hash(mg_hash(0, variable->name), variable->value);
	return mg_format(pool, "%" PRIx64, hash);
}

static void describe(struct mg_facts *facts, const struct process *first)
{
	struct mg_pool *pool = first->env.pool;
	MG_ELF_FILE elf = mg_elf_open(pool, mg_path_in(pool, first->dir, "exe"));

	MG_EACH_TEXT (path, first->loaded.paths)
		if (!facts->family && mg_among(mg_basename(path), mg_mpi_libraries))
			mg_inspect_library(facts, path, &first->loaded, &first->env);
	facts->library = mg_or(facts->library, mg_loaded_find(&first->loaded, mg_mpi_libraries));
	facts->name = facts->program = mg_read_link(pool, mg_path_in(pool, first->dir, "exe"));
	facts->kind = MG_PROGRAM_MPI;
	facts->complete = true;
	/* A farm's Python may have MPI loaded only for HDF5. An MPI that has started listens. */
	facts->may_call_init = first->listens || first->uses_rdma || first->has_pmix;
	facts->calls_init =
		mg_may_start_mpi(elf) ||
		mg_loaded_find(&first->loaded, "MPI.* Rmpi.so pbdMPI.so") ||
		(facts->may_call_init && !mg_loaded_find(&first->loaded, mg_only_link_mpi));
	facts->client_path = facts->client_psec = facts->client_gds = NULL;
	facts->expected = mg_ranks_expected_here(facts, &first->env);
}

static const char *world_key(const struct process *process)
{
	return mg_format(process->env.pool, "%s %s", process->facts.world,
			 mg_loaded_find(&process->loaded, mg_mpi_libraries));
}

static struct mg_facts world_facts(const struct mg_group *world, const struct processes *all)
{
	struct mg_pool *pool = world->members.pool;
	struct mg_facts facts = ((const struct process *)world->first)->facts;
	struct mg_list ranks = { .pool = pool };
	struct mg_list doing = { .pool = pool };
	struct mg_list likeness = { .pool = pool };
	struct mg_list cpus = { .pool = pool };

	MG_EACH (process, all) {
		if (!process->is_rank || !mg_equal(world_key(process), world->key) ||
		    mg_list_has(&ranks, process->facts.ranks))
			continue;
		mg_list_add(&ranks, process->facts.ranks);
		mg_list_add(&doing, mg_activity_names[process->activity]);
		mg_list_add_once(&cpus, cpus_of(process));
		if (likeness.count < 2)
			mg_list_add_once(&likeness, likeness_of(process));
	}
	describe(&facts, world->first);
	facts.ranks = mg_join(&ranks, " ");
	facts.doing = mg_join(&doing, " ");
	facts.likeness = mg_join(&likeness, " ");
	facts.one_core =
		cpus.count == 1 && is_crowded(pool, *cpus.items, ranks.count) ? *cpus.items : NULL;
	return facts;
}

/* Hydra gives two launches on one node no names, but then a rank's number comes twice. */
static const char *core_of_several_launches(const struct processes *all, struct mg_pool *pool)
{
	struct mg_groups cores = { .pool = pool };

	MG_EACH (process, all) {
		const char *cpus = cpus_of(process);
		const struct mg_group *core = mg_groups_find(&cores, cpus);

		if (!process->is_rank)
			continue;
		if (core && is_crowded(pool, cpus, core->members.count + 1) &&
		    (!mg_equal(core->first, process->facts.world) ||
		     mg_list_has(&core->members, process->facts.ranks)))
			return cpus;
		mg_groups_add(&cores, cpus, process->facts.ranks, process->facts.world);
	}
	return NULL;
}

/*
 * An mpirun's ranks on its own node are in no step. Those that Open MPI starts by ssh have none of
 * Slurm's variables at all.
 */
static bool read_process(struct process *process, const struct mg_request *request)
{
	struct mg_pool *pool = process->env.pool;
	const struct mg_facts *facts = &process->facts;
	struct stat status;
	const char *job;

	if (stat(process->dir, &status) < 0 || status.st_uid != geteuid())
		return false;
	process->env = mg_env_from(
		pool, mg_items(mg_read_strings(pool, mg_path_in(pool, process->dir, "environ"))));
	job = mg_env_get(&process->env, "SLURM_JOB_ID");
	mg_read_rank(&process->facts, &process->env);
	if (job ? !mg_equal(job, request->job)
		: request->step || !mg_starts(facts->world, "mpirun"))
		return false;
	return !request->step || mg_equal(facts->step, request->step) ||
	       (!facts->step && mg_starts(facts->world, "mpirun") && request->daemons.count > 0);
}

/* What a task that has ended left running is not that task. */
static bool is_in_live_task(const struct process *process)
{
	return mg_starts(process->facts.world, "mpirun") ||
	       mg_exists(mg_format(process->env.pool, "/proc/%ld",
				   mg_number(mg_env_get(&process->env, "SLURM_TASK_PID"))));
}

/* Returns the ranks and the daemons. A rank's own children, which may have MPI too, are neither. */
static struct processes find_processes(struct mg_facts *facts, const struct mg_request *request,
				       struct mg_pool *pool)
{
	struct processes found = { 0 };
	struct processes own = { 0 };
	struct mg_groups with_mpi = { .pool = pool };
	struct mg_groups tasks = { .pool = pool };

	MG_EACH_TEXT (dir, mg_glob(pool, "/proc", "[1-9]*")) {
		struct process process = { dir, { pool } };
		const char *task;

		if (!read_process(&process, request))
			continue;
		task = mg_format(pool, "%s %s", process.facts.world, process.facts.ranks);
		if (mg_is_daemon_process(mg_proc_status(&process, "Name:\t"))) {
			MG_APPEND(pool, &own, process);
		} else if ((process.is_rank = read_libraries(&process))) {
			mg_groups_add(&with_mpi, mg_basename(dir), "", NULL);
			mg_groups_add(&tasks, task, "mpi", NULL);
			MG_APPEND(pool, &found, process);
		} else if (is_in_live_task(&process)) {
			mg_groups_add(&tasks, task, "", NULL);
		}
	}
	MG_EACH (task, &tasks)
		facts->starting += !mg_list_has(&task->members, "mpi");
	MG_EACH (process, &found)
		if (!mg_groups_find(&with_mpi, mg_proc_status(process, "\nPPid:\t")))
			MG_APPEND(pool, &own, *process);
	return own;
}

void mg_inspect_job(struct mg_facts *facts, const struct mg_request *request, struct mg_pool *pool)
{
	struct processes all = find_processes(facts, request, pool);
	struct mg_groups worlds = { .pool = pool };
	struct mg_buffer records = { .pool = pool };

	if (all.count > 0)
		mg_inspect_sockets(facts, &all,
				   mg_format(pool, "%s%s", mg_proc_file(pool, "/proc/net", "tcp"),
					     mg_proc_file(pool, "/proc/net", "tcp6")),
				   pool);
	if (!request->glance) {
		facts->calls_itself |= mg_find_activities(pool, &all);
		facts->crowded_core = core_of_several_launches(&all, pool);
		facts->addresses = mg_addresses(pool, NULL, NULL);
	}
	MG_EACH (process, &all)
		if (process->is_rank)
			mg_groups_add(&worlds, world_key(process), "", process);
	for (size_t i = 0; i < worlds.count && i < MG_MOST_WORLDS; i++) {
		struct mg_facts world = world_facts(&worlds.items[i], &all);

		world.node = facts->node;
		world.unsure |= worlds.count > MG_MOST_WORLDS;
		mg_append(&records, "%s", mg_record_write(pool, mg_facts_fields, &world, i));
	}
	facts->worlds = mg_buffer_text(&records);
}
