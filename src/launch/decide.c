// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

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
	if (!launch->multi_rank && !mg_may_choose_type(launch, policy))
		return MG_SKIP_ONE_TASK;
	if (!launch->hidden && !mg_may_choose_type(launch, policy) &&
	    mg_equal(mg_type_family(launch->type), "none"))
		return MG_SKIP_SEPARATE_RUNS;
	return launch->hidden;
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
	if (mg_facts_is_farm(here))
		return MG_SKIP_FARM;
	if (here->kind != MG_PROGRAM_MPI)
		return here->kind == MG_PROGRAM_PLAIN ? MG_SKIP_NO_MPI : MG_SKIP_UNKNOWN_PROGRAM;
	if (!mg_counts_as_one_job(launch, here, policy) &&
	    mg_equal(mg_type_family(launch->type), "none"))
		return here->calls_init || here->may_call_init ? MG_SKIP_UNCLEAR
							       : MG_SKIP_ONLY_LINKS_MPI;
	if (launch->srun.bcast)
		return MG_SKIP_COPIED_PROGRAM;
	return launch->multi_rank ? MG_NOT_SKIPPED : MG_SKIP_ONE_TASK;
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
	/* Whatever the program, a pmix step dies on a node where Slurm cannot load PMIx. */
	return mg_starts(launch->type, "pmix") ? MG_NOT_SKIPPED : program;
}

static void edit_tasks(struct mg_decision *decision, const struct mg_launch *launch,
		       const struct mg_facts *here, const struct mg_policy *policy)
{
	mg_edit_nested(decision, launch, policy);
	if (launch->srun.heterogeneous && !launch->srun.own_export && !decision->skip)
		mg_env_set(&decision->edits, "SRUN_EXPORT_ENV",
			   mg_format(launch->env.pool, MG_LATE_EXPORTS "%s",
				     mg_or(launch->srun.export, "ALL")),
			   "the gate's verdict has to reach every component");
	if (policy->pmi != MG_PMI_OFF)
		mg_edit_type(decision, launch, here, policy);
}

/* Any tasks that have a type may be one MPI job. Only a look at them can end the step. */
static unsigned watch_for_ends(const struct mg_launch *launch, const struct mg_facts *here)
{
	if (launch->launcher)
		return MG_WATCH_FAILURE | MG_WATCH_EXIT;
	if (mg_equal(mg_type_family(launch->type), "none") || mg_facts_is_farm(here))
		return 0;
	return MG_WATCH_FAILURE |
	       (here->kind == MG_PROGRAM_MPI || launch->type_source == MG_TYPE_FLAG ? MG_WATCH_EXIT
										    : 0);
}

/* The gate has judged a program that is certain to start MPI. */
static bool may_split(const struct mg_launch *launch, const struct mg_facts *here,
		      const struct mg_decision *decision)
{
	return !(launch->type_source >= MG_TYPE_VARIABLE && mg_equal(launch->type, "none") &&
		 !launch->launcher) &&
	       !mg_facts_is_farm(here) && launch->hidden != MG_SKIP_FARM &&
	       !(mg_facts_surely_mpi(here) && !here->unsure && mg_has_one_command(launch)) &&
	       !mg_findings_have(&decision->findings, MG_PMI_MISMATCH) &&
	       !mg_findings_have(&decision->findings, MG_LAUNCHER_MISMATCH);
}

unsigned mg_watch_of(const struct mg_launch *launch, const struct mg_facts *here,
		     const struct mg_policy *policy, const struct mg_decision *decision)
{
	unsigned watch = decision->held.count > 0 ? MG_WATCH_HELD : 0;

	if (!policy->active || policy->check == MG_CHECK_OFF || decision->refuse || launch->skip ||
	    !mg_launch_by_srun(launch))
		return 0;
	if (launch->multi_rank && policy->pmi != MG_PMI_OFF && may_split(launch, here, decision))
		watch |= MG_WATCH_SPLIT;
	if (policy->check == MG_CHECK_WARN || launch->srun.keeps_going)
		return watch;
	if (launch->multi_rank && launch->hidden != MG_SKIP_FARM)
		watch |= watch_for_ends(launch, here);
	return watch && !launch->srun.sets_wait ? watch | MG_WATCH_ENDS : watch;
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
	if (policy->clean_inherited && mg_launch_by_srun(launch))
		mg_inherit_hide(&decision, launch);
	if (launch->origin == MG_SRUN_DAEMONS)
		mg_edit_daemons(&decision, launch);
	else if (launch->origin == MG_SRUN_TASKS)
		edit_tasks(&decision, launch, &survey->here, policy);
	if (policy->check != MG_CHECK_OFF)
		mg_judge(&decision, launch, survey, policy);
	decision.refuse = policy->active && mg_findings_have_error(&decision.findings);
	decision.watch = mg_watch_of(launch, &survey->here, policy, &decision);
	return decision;
}
