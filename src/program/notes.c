// SPDX-License-Identifier: GPL-2.0-or-later
/* What a chain's result depends on, and what speaks against its being one job. */
#include "mpiguard/resolve.h"

#include "mpiguard/protocol.h"

#include <string.h>

#define PMI_VARIABLES                                                                              \
	"PMI_FD PMI_PORT PMI_RANK PMI_SIZE PMIX_RANK PMIX_NAMESPACE SLURM_JOBID SLURM_JOB_ID "     \
	"SLURM_NODELIST SLURM_STEP*"
#define SET_FOR_TASK "SLURM_* PMI_* PMIX_* # ? ! _ UID SECONDS"

/* An MPI finds its launcher through these, so whoever changes one wants separate runs. */
static bool leads_to_launcher(const char *name)
{
	return mg_among(name, PMI_VARIABLES) || mg_is_mpi_name(MG_SINGLETON_VARIABLES, name);
}

const char *mg_chain_variable(struct mg_chain *chain, const char *name)
{
	const char *value = mg_env_get(&chain->env, name);

	if (mg_is_rank_variable(name))
		return MG_RANK_TEXT;
	if ((mg_among(name, SET_FOR_TASK) || mg_is_mpi_name(MG_TASK_VARIABLES, name)) &&
	    !mg_among(name, MG_JOB_VARIABLES) &&
	    (!value || value == mg_env_get(chain->setup->env, name)))
		return MG_UNKNOWN_TEXT;
	mg_list_add_once(&chain->variables, name);
	return value;
}

/* A script passes on copies of the words, so the last equal one is taken for the original. */
size_t mg_chain_position(const struct mg_chain *chain, const char *word)
{
	const char *const *words = chain->setup->words;
	size_t position = 0;
	size_t i = 0;

	for (; words[i] && words[i] != word; i++)
		if (mg_equal(words[i], word))
			position = i;
	return words[i] == word ? i : position;
}

void mg_chain_note_words(struct mg_chain *chain, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count && (i == 0 || words[i - 1]); i++) {
		size_t position = mg_chain_position(chain, words[i]);

		if (position >= chain->words_read)
			chain->words_read = position + 1;
	}
}

void mg_chain_copy_dependencies(struct mg_chain *to, const struct mg_chain *from)
{
	to->sources = from->sources;
	to->variables = from->variables;
	to->words_read = from->words_read;
	to->work = from->work;
}

static const char *readable(const struct mg_chain *chain, const char *place)
{
	return !place || strpbrk(place, MG_MARKS) ? mg_or(chain->place, chain->name) : place;
}

const char *const *mg_chain_stop(struct mg_chain *chain, enum mg_stop stop, const char *place)
{
	chain->stop = stop;
	chain->stop_place = stop ? readable(chain, place) : NULL;
	return NULL;
}

void mg_chain_doubt(struct mg_chain *chain, enum mg_stop doubt, const char *place)
{
	if (chain->doubt && (chain->doubt <= MG_STOP_LOOP || doubt > MG_STOP_LOOP))
		return;
	chain->doubt = doubt;
	chain->doubt_place = readable(chain, place);
}

void mg_chain_doubt_input(struct mg_chain *chain, const char *text, const char *place)
{
	if (mg_after(text, MG_RANK_TEXT) || mg_after(text, MG_OUTPUT_TEXT))
		mg_chain_doubt(chain,
			       mg_after(text, MG_RANK_TEXT) ? MG_STOP_RANK : MG_STOP_UNKNOWN_VALUE,
			       place);
}

void mg_chain_doubt_variables(struct mg_chain *chain)
{
	MG_EACH (variable, &chain->env) {
		if (mg_after(variable->value, MG_RANK_TEXT) && !mg_may_carry_rank(variable->name))
			mg_chain_doubt(chain, MG_STOP_VARIABLE, variable->name);
		else if (leads_to_launcher(variable->name) &&
			 variable->value != mg_env_get(chain->setup->env, variable->name))
			mg_chain_doubt(chain, MG_STOP_OPTION, variable->name);
	}
}

void mg_chain_note_unset(struct mg_chain *chain, const char *name, const char *place)
{
	if (leads_to_launcher(name) || strpbrk(name, MG_MARKS))
		mg_chain_doubt(chain, MG_STOP_OPTION, place);
}
