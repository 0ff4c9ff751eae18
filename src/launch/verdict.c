// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/edits.h"
#include "mpiguard/file.h"
#include "mpiguard/hostlist.h"
#include "mpiguard/step.h"

#include <time.h>

#define OWN_HOST_FIX "ask your administrator to restore it; srun needs it on its own host too"

/* One run of the gate. */
struct trial {
	struct mg_step *step;
	const struct mg_placement *placement;
	struct mg_pool *pool;
	double deadline;
	struct mg_launch launch;
	struct mg_request request;
	bool ranks_here; /* srun's own host runs ranks too, outside this step */
	const char *nodes;
};

static struct mg_facts pmix_part(const struct mg_facts *facts)
{
	return (struct mg_facts){ .node = facts->node,
				  .complete = facts->complete,
				  .pmix = facts->pmix,
				  .pmix_error = facts->pmix_error };
}

void mg_step_judge_own_host(const struct mg_step *step, struct mg_findings *findings)
{
	struct mg_facts own = pmix_part(&step->here);

	if (!mg_starts(step->type, "pmix") || own.pmix != MG_BAD)
		return;
	mg_judge(findings, &(struct mg_launch){ 0 }, &own, 1);
	for (size_t i = 0; i < findings->count; i++)
		findings->items[i].fix = OWN_HOST_FIX;
}

static void describe_daemons(struct trial *trial)
{
	const struct mg_step *step = trial->step;
	const char *const *daemon = trial->placement->command;
	/* A launcher removes variables from its srun's environment, so this is its own. */
	struct mg_env users = mg_env_from(trial->pool, step->context.parent_env);
	bool open_mpi = step->launcher->style == MG_OPEN_MPI;
	struct mg_list job_nodes =
		mg_hostlist_expand(trial->pool, mg_env_get(&users, "SLURM_JOB_NODELIST"));
	struct mg_mpirun mpirun = mg_mpirun_read(
		open_mpi ? step->context.parent_argv
			 : mg_mpirun_rejoin_hosts(step->context.parent_argv, &job_nodes),
		step->launcher->style, &users);

	for (const char *const *word = daemon; *word; word++)
		if (word == daemon || (!open_mpi && mg_launcher_of_daemon(*word)))
			mg_list_add(&trial->request.daemons, *word);
	trial->request.callback = open_mpi ? NULL : mg_callback_host(trial->pool, daemon);
	trial->launch.callback = trial->request.callback;
	trial->launch.launcher = step->launcher;
	if (!step->parent_is_launcher || !mpirun.command)
		return;
	/* A bare word that names no program here may be one more host, under another name. */
	if (!open_mpi && mpirun.hosts.count > 0 && !mg_after(*mpirun.command, "/") &&
	    !mg_which(trial->pool, *mpirun.command, mg_env_get(&users, "PATH")))
		return;
	trial->launch.maybe_idle = open_mpi && !mg_mpirun_fills_job(&mpirun, &users);
	trial->ranks_here = open_mpi && mg_list_has(&job_nodes, mg_node_name(&users));
	/* The ranks might all go to a node of the job that is neither in the step nor known as
	 * ours. */
	if (trial->launch.maybe_idle &&
	    trial->placement->nodes + trial->ranks_here != job_nodes.count)
		return;
	mg_request_set_command(&trial->request, mpirun.command, &mpirun.assignments);
	trial->request.folder = mpirun.folder;
	trial->launch.several =
		mpirun.ranks > 1 ||
		(mpirun.ranks == 0 && trial->placement->nodes + trial->ranks_here > 1);
	trial->launch.pmi_steered = mg_pmi_steered(&mpirun, &users);
}

/* Tells whether the step needs a gate. */
static bool describe_tasks(struct trial *trial)
{
	const struct mg_step *step = trial->step;
	const struct mg_facts *here = &step->here;

	if (!here->complete || here->kind == MG_PROGRAM_PLAIN)
		return false;
	if (here->kind != MG_PROGRAM_MPI || trial->placement->tasks < 2)
		return mg_starts(step->type, "pmix");
	mg_request_set_command(&trial->request, trial->placement->command, NULL);
	trial->launch.several = true;
	trial->launch.type_named = step->type_named;
	trial->launch.type_guessed = step->type_chosen && (here->guessed || !here->calls_init);
	trial->launch.pmi_library = step->pmi_library;
	/* With pmi=off the site's type stands, whatever it does. */
	if (here->pmix != MG_BAD &&
	    (step->type_named || mg_setting_is(&step->settings, MG_PMI, "auto")))
		trial->launch.type = step->type;
	return true;
}

static const char *ask(struct trial *trial, const char *const *argv, const struct mg_env *env)
{
	struct mg_child child = { .argv = argv, .envp = mg_env_array(env), .kill_if_late = true };

	return mg_child_run(trial->pool, &child, trial->deadline) ? mg_buffer_text(&child.output)
								  : "";
}

/* The step's nodes are not in the environment yet, but the job's are. */
static const char *step_nodes(struct trial *trial)
{
	struct mg_pool *pool = trial->pool;
	const struct mg_step *step = trial->step;
	const struct mg_placement *placement = trial->placement;
	const char *range = placement->job_nodes;
	struct mg_env clean;
	struct mg_list lines;

	if (mg_hostlist_expand(pool, range).count == placement->nodes)
		return range;
	clean = mg_env_without_slurm_options(&step->env);
	lines = mg_split(
		pool,
		ask(trial,
		    MG_WORDS(mg_path_in(pool, mg_dirname(pool, step->context.srun), "squeue"),
			     "--noheader", "--all", "--format=%N",
			     mg_format(pool, "--steps=%s.%u", placement->job, placement->step)),
		    &clean),
		"\n");
	range = lines.count > 0 ? lines.items[lines.count - 1] : NULL;
	return mg_hostlist_expand(pool, range).count == placement->nodes ? range : NULL;
}

/* Everything that the verdict depends on and that srun can see. */
static uint64_t fingerprint(const struct trial *trial, const struct mg_list *command)
{
	const struct mg_step *step = trial->step;
	const struct mg_launch *launch = &trial->launch;
	struct mg_list names = mg_env_names(&step->env, MG_LOADING_VARIABLES " I_MPI_PMI*");
	uint64_t hash = mg_hash(0, mg_join(command, "\n"));

	hash = mg_hash(mg_hash(hash, trial->placement->job), trial->nodes);
	hash = mg_hash(mg_hash(hash, step->srun.export), step->srun.chdir);
	hash = mg_hash(mg_hash(hash, mg_current_folder(trial->pool)), step->context.parent);
	hash = mg_hash(hash, mg_report_write(trial->pool, &step->here, 0));
	hash = mg_hash(hash, mg_format(trial->pool, "%d%d%d%d", launch->several, launch->maybe_idle,
				       launch->pmi_steered, launch->type != NULL));
	for (size_t i = 0; i < names.count; i++)
		hash = mg_hash(mg_hash(hash, names.items[i]),
			       mg_env_get(&step->env, names.items[i]));
	return hash | 1;
}

static void judge(struct trial *trial, const struct mg_facts *nodes, size_t count)
{
	struct mg_findings first = { .pool = trial->pool };
	const struct mg_step *step = trial->step;

	mg_judge(&first, &trial->launch, nodes, count);
	/* Only a message needs the launcher's version, and only the launcher knows it. */
	if (mg_findings_have(&first, MG_LAUNCHER_MISMATCH))
		mg_launcher_of_banner(
			trial->pool,
			mg_or(ask(trial, MG_WORDS(step->context.parent, "--version"), &step->env),
			      ""),
			&trial->launch.launcher_version);
	if (mg_findings_have(&first, MG_LAUNCHER_MISMATCH) && step->launcher->style == MG_OPEN_MPI)
		trial->launch.launcher_version = mg_or(mg_env_get(&step->env, "OMPI_VERSION"),
						       trial->launch.launcher_version);
	if (first.count > 0)
		mg_judge(&trial->step->findings, &trial->launch, nodes, count);
}

/* The program needs pmix, which could not be chosen because srun's own host cannot load it. */
static void judge_missed_choice(struct trial *trial)
{
	struct mg_step *step = trial->step;
	struct mg_facts own = pmix_part(&step->here);
	size_t first = step->findings.count;

	if (own.pmix != MG_BAD || mg_among(mg_type_family(step->type), step->here.speaks))
		return;
	mg_judge(&step->findings, &trial->launch, &own, 1);
	for (size_t i = first; i < step->findings.count; i++) {
		step->findings.items[i].error = step->here.calls_init && !step->here.guessed;
		step->findings.items[i].fix = OWN_HOST_FIX;
	}
}

/* A node without the plugin would start its ranks, and they would wait for the others for ever. */
static void soften_if_unenforceable(struct trial *trial, const struct mg_facts *nodes, size_t count)
{
	struct mg_findings *findings = &trial->step->findings;
	struct mg_list without = { .pool = trial->pool };

	for (size_t i = 0; i < count; i++)
		if (nodes[i].complete && !nodes[i].has_plugin)
			mg_list_add(&without, nodes[i].node);
	if (without.count == 0 || !mg_findings_have_error(findings))
		return;
	mg_findings_soften(findings);
	findings->items[0].details.pool = trial->pool;
	mg_list_add(&findings->items[0].details,
		    mg_format(trial->pool,
			      "the launch cannot be stopped: %s does not load mpiguard",
			      mg_hostlist_fold(trial->pool, &without)));
}

static void run(struct trial *trial, const struct mg_list *command)
{
	struct mg_step *step = trial->step;
	struct mg_pool *pool = trial->pool;
	size_t count = trial->placement->nodes;
	struct mg_facts *nodes = mg_alloc(pool, count + 1, sizeof(*nodes));
	struct mg_gate gate = { step->context.srun, trial->placement->job, trial->nodes, count,
				step->srun.export,  step->srun.chdir };
	struct mg_child children[2] = { mg_gate_child(&gate, command, &step->env) };
	struct mg_request own = trial->request;
	const char *failure;

	if (!nodes)
		return;
	own.daemons.count = 0;
	own.type = NULL;
	children[1] = mg_step_local_probe(step, own);
	children[0].cancelled = step->context.cancelled;
	mg_children_run(pool, children, trial->ranks_here ? 2 : 1, trial->deadline);
	failure = mg_child_reports(pool, &children[0], nodes, count);
	if (trial->ranks_here)
		mg_child_reports(pool, &children[1], &nodes[count], 1);
	judge(trial, nodes, count + trial->ranks_here);
	judge_missed_choice(trial);
	soften_if_unenforceable(trial, nodes, count);
	if (failure) {
		struct mg_list names = mg_hostlist_expand(pool, trial->nodes);

		mg_judge_silence(&step->findings, &names, nodes, count, failure);
	}
}

static const char *gate_once(struct trial *trial)
{
	struct mg_step *step = trial->step;
	struct mg_list command = mg_request_command(&trial->request, step->context.helper);
	uint64_t job = mg_hash(0, trial->placement->job);
	uint64_t launch = fingerprint(trial, &command);
	struct mg_recollection memory =
		mg_memory_recall(step->context.memory, job, launch, time(NULL));

	if (memory.seen)
		return mg_format(trial->pool, "%s passed this check a moment ago", trial->nodes);
	/* Without the file, the step's number is the only count that there is. */
	if (memory.usable ? memory.gates >= MG_GATES_PER_JOB
			  : trial->placement->step >= 2 * MG_GATES_PER_JOB)
		return "not checked: this job has used up its checks";
	run(trial, &command);
	mg_memory_record(
		step->context.memory, job,
		mg_findings_have_error(&step->findings) || *step->context.cancelled ? 0 : launch,
		time(NULL));
	return mg_format(trial->pool, "checked %s", trial->nodes);
}

/* Did the early reading of the command line agree with Slurm's? test_exec gives a full path. */
static bool read_right(const char *const *early, const char *const *late)
{
	if (!early || !late || !mg_equal(mg_basename(*early), mg_basename(*late)))
		return false;
	for (size_t i = 1; early[i] || late[i]; i++)
		if (!mg_equal(early[i], late[i]))
			return false;
	return true;
}

const char *mg_step_gate(struct mg_step *step, const struct mg_placement *placement)
{
	struct mg_pool *pool = step->env.pool;
	struct trial trial = { step, placement, pool,
			       mg_now() + mg_settings_timeout(&step->settings),
			       .request = mg_request_new(pool) };

	if (step->srun.foreign)
		return "not checked: the step has an option that mpiguard does not know";
	if (step->srun.special || mg_env_get(&step->env, "SLURM_HET_SIZE") ||
	    !read_right(step->srun.command, placement->command) || step->findings.count > 0)
		return NULL;
	if (!step->launcher)
		mg_judge_nesting(&step->findings, placement->command, placement->tasks);
	if (step->launcher && step->srun.hidden)
		return NULL;
	if (step->launcher)
		describe_daemons(&trial);
	else if (!describe_tasks(&trial))
		return NULL;
	if (trial.request.command.count > 0)
		trial.launch.program = trial.request.command.items[trial.request.command.count - 1];
	trial.request.type = step->type;
	trial.request.plugin_dir = step->context.plugin_dir;
	trial.request.library = mg_or(step->settings.value[MG_LIBRARY], NULL);
	trial.request.timeout = step->settings.value[MG_TIMEOUT];
	trial.nodes = step_nodes(&trial);
	if (trial.nodes)
		return gate_once(&trial);
	mg_judge_silence(&step->findings, &(struct mg_list){ 0 }, NULL, 0,
			 "squeue did not give the step's nodes");
	return NULL;
}
