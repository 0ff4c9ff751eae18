// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

#define EXPORT_VARIABLES "SLURM_EXPORT_ENV SRUN_EXPORT_ENV"

enum mg_skip mg_skip_here(const struct mg_launch *launch, const struct mg_policy *policy)
{
	if (launch->skip)
		return launch->skip;
	if (policy->check == MG_CHECK_OFF &&
	    (policy->pmi == MG_PMI_OFF || launch->origin != MG_SRUN_TASKS))
		return MG_SKIP_SWITCHED_OFF;
	if (launch->origin == MG_SRUN_DAEMONS)
		return launch->hidden;
	if (launch->origin != MG_SRUN_TASKS || mg_starts(launch->type, "pmix"))
		return MG_NOT_SKIPPED;
	if (!launch->several && !mg_may_choose_type(launch, policy))
		return MG_SKIP_ONE_TASK;
	if (!launch->hidden && !mg_may_choose_type(launch, policy) &&
	    mg_equal(mg_type_family(launch->type), "none"))
		return MG_SKIP_SEPARATE_RUNS;
	return launch->hidden;
}

/* That a program links MPI is no evidence. A guess is made only where the user asked for one. */
static bool may_start_mpi(const struct mg_facts *here, const struct mg_policy *policy)
{
	return mg_facts_starts_mpi(here) || here->guessed || policy->pmi == MG_PMI_GUESS;
}

/* Why the nodes are not asked about the program. */
static enum mg_skip skip_program(const struct mg_launch *launch, const struct mg_facts *here,
				 const struct mg_policy *policy)
{
	if (launch->hidden)
		return launch->hidden;
	/* After a host list that was cut, a bare word may be one more host under another name. */
	if (launch->origin == MG_SRUN_DAEMONS && launch->launcher->cuts_host_list &&
	    launch->mpirun.names_hosts && here->kind == MG_PROGRAM_ABSENT &&
	    !mg_after(here->name, "/"))
		return MG_SKIP_MISREAD;
	if (launch->origin != MG_SRUN_TASKS)
		return MG_NOT_SKIPPED;
	if (mg_is_lone_task(launch))
		return MG_SKIP_ONE_TASK;
	if (here->kind != MG_PROGRAM_MPI &&
	    (here->stop == MG_STOP_RANK || here->stop == MG_STOP_LOOP))
		return MG_SKIP_FARM;
	if (here->kind != MG_PROGRAM_MPI)
		return here->kind == MG_PROGRAM_PLAIN ? MG_SKIP_NO_MPI : MG_SKIP_UNKNOWN_PROGRAM;
	if (!may_start_mpi(here, policy) && mg_equal(mg_type_family(launch->type), "none"))
		return here->stop ? MG_SKIP_UNKNOWN_PROGRAM : MG_SKIP_ONLY_LINKS_MPI;
	if (launch->srun.bcast)
		return MG_SKIP_COPIED_PROGRAM;
	return launch->several ? MG_NOT_SKIPPED : MG_SKIP_ONE_TASK;
}

static enum mg_skip skip_nodes(const struct mg_launch *launch, const struct mg_facts *here,
			       const struct mg_policy *policy, enum mg_skip program)
{
	if (policy->check == MG_CHECK_OFF)
		return MG_SKIP_SWITCHED_OFF;
	if (launch->skip || !mg_launch_by_srun(launch))
		return launch->skip;
	if (here->failure)
		return mg_is_lone_task(launch) ? MG_SKIP_ONE_TASK : MG_SKIP_NO_ANSWER;
	if (launch->origin == MG_SRUN_DAEMONS)
		return MG_NOT_SKIPPED;
	if (!here->complete)
		return mg_skip_here(launch, policy) ? mg_skip_here(launch, policy)
						    : MG_SKIP_ONE_TASK;
	/* A program that shows no MPI may have one built in, if its user asks for a type. */
	if (program == MG_SKIP_NO_MPI && launch->type_source != MG_TYPE_FLAG)
		return program;
	return mg_starts(launch->type, "pmix") ? MG_NOT_SKIPPED : program;
}

static void edit_daemons(struct mg_decision *decision, const struct mg_launch *launch)
{
	struct mg_env *env = &decision->edits;
	struct mg_list exports = mg_env_names(env, EXPORT_VARIABLES);

	if (launch->site.has_external_launcher && !mg_env_get(env, "SLURM_EXTERNAL_LAUNCHER"))
		mg_env_set(env, "SLURM_EXTERNAL_LAUNCHER", "1",
			   "this step starts the MPI's daemons, which share the job's resources");
	for (size_t i = 0; i < exports.count; i++) {
		const char *list = mg_or(mg_env_get(env, exports.items[i]), "ALL");
		const char *first = mg_lower(env->pool, mg_before(env->pool, list, ","));

		if (!mg_equal(first, "all"))
			mg_env_set(env, exports.items[i],
				   mg_among(first, "none nil")
					   ? "ALL"
					   : mg_format(env->pool, "ALL,%s", list),
				   "the MPI's daemons need the environment that mpirun has");
	}
	/* Those are for srun alone: the ranks get the user's values back. */
	decision->task_edits = mg_env_copy(env);
	for (size_t i = 0; i < env->count; i++)
		if (mg_variable_changed(&env->items[i]))
			mg_env_set(&decision->task_edits, env->items[i].name, env->items[i].before,
				   NULL);
	mg_env_set(&decision->task_edits, MG_STEP_ROLE, "daemon", NULL);
}

static void edit_tasks(struct mg_decision *decision, const struct mg_launch *launch,
		       const struct mg_facts *here, const struct mg_policy *policy)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_env *tasks = &decision->task_edits;
	bool needed = launch->several
			      ? may_start_mpi(here, policy) && !here->second_program
			      : here->needs_type && mg_facts_surely_mpi(here) && !policy->library;
	const char *type = mg_may_choose_type(launch, policy) && needed
				   ? mg_choose_type(pool, here, launch->type)
				   : NULL;

	/* This also overrules a role in --export. */
	mg_env_set(tasks, MG_STEP_ROLE, "task", NULL);
	mg_edit_nested(decision, launch, here, policy);
	if (launch->srun.heterogeneous && !launch->srun.own_export && !decision->skip)
		mg_env_set(&decision->edits, "SRUN_EXPORT_ENV",
			   mg_format(pool, MG_LATE_EXPORTS "%s", mg_or(launch->srun.export, "ALL")),
			   "the gate's verdict has to reach every component");
	if (type && !mg_equal(type, launch->type)) {
		decision->type = type;
		mg_env_set(&decision->edits, "SLURM_MPI_TYPE", type,
			   mg_format(pool, "%s uses %s, whose tasks need this type to form one job",
				     here->program, mg_facts_mpi(pool, here)));
		mg_env_set(tasks, MG_STEP_TYPE, policy->active ? type : NULL, NULL);
	}
	if (policy->pmi == MG_PMI_OFF)
		return;
	if (mg_equal(decision->type, "pmi2") && here->pmi_library)
		mg_env_set(tasks, MG_STEP_PMI_LIBRARY,
			   mg_format(pool, "%s=%s",
				     mg_or(mg_mpi_named(here->family)->pmi_variable, ""),
				     here->pmi_library),
			   NULL);
	if (mg_starts(decision->type, "pmix")) {
		mg_env_set(tasks, MG_STEP_PSEC, here->client_psec, NULL);
		/* Under job_container/tmpfs the tasks cannot open the server's shared memory. */
		mg_env_set(tasks, MG_STEP_GDS,
			   launch->site.private_tmp && here->client_gds ? "hash" : here->client_gds,
			   NULL);
	}
}

struct mg_decision mg_decide(const struct mg_launch *launch, const struct mg_survey *survey,
			     const struct mg_policy *policy)
{
	struct mg_decision decision = { .type = launch->type,
					.edits = mg_env_copy(&launch->env),
					.task_edits = mg_env_from(launch->env.pool, NULL),
					.hidden = skip_program(launch, &survey->here, policy),
					.findings.pool = launch->env.pool,
					.held.pool = launch->env.pool };

	decision.skip = skip_nodes(launch, &survey->here, policy, decision.hidden);
	if (launch->origin == MG_SRUN_DAEMONS)
		edit_daemons(&decision, launch);
	else if (launch->origin == MG_SRUN_TASKS)
		edit_tasks(&decision, launch, &survey->here, policy);
	if (policy->check != MG_CHECK_OFF)
		mg_judge(&decision, launch, survey, policy);
	decision.refuse = policy->active && mg_findings_have_error(&decision.findings);
	decision.watch = mg_watch_of(launch, &survey->here, policy, &decision);
	return decision;
}
