// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

/* A ring costs a hop for each node. */
#define MOST_RING_NODES 32
#define YEAR_IN_SECONDS "31536000"

bool mg_may_choose_type(const struct mg_launch *launch, const struct mg_policy *policy)
{
	if (launch->origin == MG_COMMAND_CHECK || launch->origin == MG_COMMAND_LOCAL)
		return true;
	return launch->origin == MG_SRUN_TASKS && !launch->step.job &&
	       launch->type_source == MG_TYPE_DEFAULT && policy->pmi != MG_PMI_OFF;
}

bool mg_counts_as_one_job(const struct mg_launch *launch, const struct mg_facts *here,
			  const struct mg_policy *policy)
{
	if (policy->pmi == MG_PMI_GUESS)
		return !mg_facts_is_farm(here);
	if (policy->pmi == MG_PMI_AUTO)
		return mg_facts_starts_mpi(here);
	return mg_facts_surely_mpi(here) && mg_has_one_command(launch);
}

const char *mg_type_of_pmi_library(const struct mg_facts *facts)
{
	const char *file = mg_basename(facts->own_pmi_library);

	if (mg_starts(file, "libpmix.") || facts->pmi_shim)
		return "pmix";
	return mg_starts(file, "libpmi2.") ? "pmi2" : NULL;
}

static bool available(const struct mg_facts *facts, const char *type)
{
	if (mg_equal(type, "none"))
		return true;
	return mg_among(type, facts->slurm_types) &&
	       !(mg_equal(type, "pmix") && facts->pmix == MG_BAD);
}

const char *mg_choose_type(struct mg_pool *pool, const struct mg_facts *facts, const char *current)
{
	const char *working = mg_or(mg_type_of_pmi_library(facts), facts->speaks);

	/* Any other library of the user's, such as Slurm's libpmi, needs no help from a type. */
	if ((facts->own_pmi_library && !mg_type_of_pmi_library(facts)) ||
	    mg_among(mg_type_family(current), working))
		return mg_or(current, "none");
	/* A site's type stands unless the library is known to reject it. */
	if (facts->family && !facts->own_pmi_library &&
	    !mg_equal(mg_type_family(current), "none") &&
	    !mg_among(mg_type_family(current), facts->rejects))
		return current;
	MG_EACH_TEXT (type, mg_split(pool, working, " "))
		if (available(facts, type))
			return type;
	return NULL;
}

static bool gets_type(const struct mg_launch *launch, const struct mg_facts *here,
		      const struct mg_policy *policy)
{
	/* Giving this build a type changes no launch that works. */
	bool aborts = here->needs_type && mg_facts_surely_mpi(here) && !policy->library &&
		      !here->unsure && !launch->foreign_option;

	if (!mg_may_choose_type(launch, policy) || here->second_program)
		return false;
	if (!launch->multi_rank)
		return aborts;
	return mg_counts_as_one_job(launch, here, policy) &&
	       (aborts || policy->pmi != MG_PMI_VERIFY);
}

/* Each task gets the variable, unless it has a value of the user's or the site's. */
static void offer_setting(struct mg_env *tasks, const char *name, const char *value)
{
	mg_env_set(tasks, mg_format(tasks->pool, MG_STEP_SETTING "%s", mg_or(name, "")), value,
		   NULL);
}

void mg_edit_fence(struct mg_env *env, const struct mg_launch *launch, const struct mg_facts *here)
{
	if (launch->type_source != MG_TYPE_CHOSEN || !mg_starts(launch->type, "pmix") ||
	    launch->step.nodes < 2 || launch->step.nodes > MOST_RING_NODES ||
	    launch->srun.heterogeneous || here->fence_chosen ||
	    mg_env_first(env, "SLURM_PMIX_FENCE SLURM_PMIX_TIMEOUT"))
		return;
	mg_env_make(env, "SLURM_PMIX_FENCE", "ring",
		    "in a small step, Slurm's tree fence waits for no other node");
	mg_env_make(env, "SLURM_PMIX_TIMEOUT", YEAR_IN_SECONDS,
		    "the ring fence must wait for a rank that reaches MPI_Finalize late");
}

void mg_edit_type(struct mg_decision *decision, const struct mg_launch *launch,
		  const struct mg_facts *here, const struct mg_policy *policy)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_env *tasks = &decision->task_edits;
	struct mg_list settings = mg_split(pool, here->pmi2_settings, " =");
	const char *type =
		gets_type(launch, here, policy) ? mg_choose_type(pool, here, launch->type) : NULL;

	if (type && !mg_equal(type, launch->type)) {
		decision->type = type;
		mg_env_set(&decision->edits, "SLURM_MPI_TYPE", type,
			   mg_format(pool, "%s uses %s, whose tasks need this type to form one job",
				     here->program, mg_facts_mpi(pool, here)));
		mg_env_set(tasks, MG_STEP_TYPE, policy->active ? type : NULL, NULL);
	}
	if (mg_equal(decision->type, "pmi2")) {
		offer_setting(tasks, mg_mpi_named(here->family)->pmi_variable, here->pmi_library);
		for (size_t i = 0; i + 1 < settings.count; i += 2)
			offer_setting(tasks, settings.items[i], settings.items[i + 1]);
	}
	if (mg_starts(decision->type, "pmix")) {
		mg_env_set(tasks, MG_STEP_PSEC, here->client_psec, NULL);
		/* Under job_container/tmpfs no task can open the server's shared memory. */
		mg_env_set(tasks, MG_STEP_GDS, launch->site.private_tmp ? "hash" : here->client_gds,
			   NULL);
	}
}
