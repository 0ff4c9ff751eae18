// SPDX-License-Identifier: GPL-2.0-or-later
/* Resolves and probes each program. Mostly it is not known which of them a node will get. */
#include "mpiguard/checks.h"
#include "mpiguard/pipeline.h"
#include "mpiguard/resolve.h"

#include <unistd.h>

static void copy_chain(struct mg_facts *facts, struct mg_chain *chain)
{
	facts->name = chain->name;
	facts->position = (int)chain->position;
	facts->words_read = chain->words_read < INT32_MAX ? (int)chain->words_read : 0;
	mg_list_split(&chain->sources, facts->sources, "\n");
	facts->sources = mg_join(&chain->sources, "\n");
	facts->variables = mg_join(&chain->variables, " ");
	mg_list_add(&chain->links, chain->name);
	facts->chain = mg_join(&chain->links, "\n");
	facts->stop = (int)(chain->stop ? chain->stop : chain->doubt);
	facts->stop_place = chain->stop ? chain->stop_place : chain->doubt_place;
	facts->doubted = chain->doubt != MG_FOLLOWED;
	facts->partial = chain->supplies_files || chain->may_not_run || facts->doubted;
	facts->may_call_init |= chain->may_not_run && mg_facts_surely_mpi(facts);
	facts->calls_init &= !chain->may_not_run;
	facts->unsure = chain->unsure;
	facts->in_image = chain->image != NULL;
	/* An interpreted program, or an earlier command, can choose them unseen. */
	facts->interfaces_chosen |= chain->runs_others || chain->supplies_files;
	facts->cut_off_by_option = chain->clean_option != NULL;
	/* PMI-1 and PMI-2 use an inherited socket, and PMIx makes its own. */
	facts->cut_off = mg_or(chain->clean_option,
			       mg_equal(facts->speaks, "pmi2") ? chain->closes_files : NULL);
}

static struct mg_facts facts_of(const char *const *words, const struct mg_request *request,
				const struct mg_env *env)
{
	const char *dir = mg_current_dir(env->pool);
	struct mg_setup setup = { words,
				  env,
				  mg_starts_mpi,
				  request->guess,
				  request->task_prolog,
				  request->image,
				  request->mounts };
	struct mg_chain chain = mg_resolve(&setup);
	struct mg_facts facts = { 0 };
	struct mg_loaded loaded = mg_inspect_program(&facts, &chain, request);
	struct mg_env settings = mg_env_from(env->pool, NULL);
	struct mg_scene scene = { request, &chain.env, .chain = &chain, &loaded, &settings };

	if (facts.family && !request->brief) {
		/* An image's settings files are not read, and may choose any interface. */
		facts.interfaces_chosen |= chain.image != NULL;
		settings = chain.image ? settings : mg_mpi_settings(&facts, &chain.env);
		mg_inspect_network(&facts, chain.image ? &chain.env : &settings);
	}
	for (const struct mg_checker *const *check = mg_checks; *check; check++)
		if ((*check)->probe_program)
			(*check)->probe_program(&facts, &scene);
	copy_chain(&facts, &chain);
	if (dir && chdir(dir) < 0)
		facts.unsure = true;
	return facts;
}

static bool is_faulty(const struct mg_facts *facts)
{
	return facts->kind == MG_PROGRAM_ABSENT || facts->missing || facts->incomplete ||
	       facts->truncated || facts->cpu_error;
}

/* Which of two programs stands for both: one with a fault, or else one with an MPI. */
static int weight(const struct mg_facts *facts)
{
	return 4 * is_faulty(facts) + 2 * (facts->cut_off != NULL) + (facts->family != NULL);
}

static struct mg_facts merge(struct mg_pool *pool, const struct mg_facts *a,
			     const struct mg_facts *b)
{
	const struct mg_facts *other = weight(b) > weight(a) ? a : b;
	struct mg_facts both = other == a ? *b : *a;
	bool all_start = mg_facts_starts_mpi(a) && mg_facts_starts_mpi(b);

	both.partial = a->partial || b->partial || is_faulty(a) != is_faulty(b);
	both.calls_init = mg_facts_surely_mpi(a) && mg_facts_surely_mpi(b);
	both.may_call_init = all_start && !both.calls_init;
	both.unsure |= other->unsure;
	both.interfaces_chosen |= other->interfaces_chosen;
	both.build =
		both.build && other->build ? mg_format(pool, "%s+%s", a->build, b->build) : NULL;
	both.spawns |= other->spawns;
	both.second_program = a->second_program;
	both.position = both.words_read = 0;
	both.sources =
		mg_format(pool, "%s\n%s\n%s", a->sources, b->sources, mg_or(other->program, ""));
	both.variables = mg_format(pool, "%s %s", a->variables, b->variables);
	both.chain = mg_format(pool, "%s\n:\n%s", a->chain, b->chain);
	if (both.family && other->family && !mg_facts_same_major(a, b))
		both.second_program =
			mg_format(pool, "%s uses %s", other->name, mg_facts_mpi(pool, other));
	/* The MPI programs would wait for a task that never joins them. */
	if (!all_start && both.family && !both.stop && !is_faulty(&both)) {
		both.doubted = true;
		both.stop = other->stop ? other->stop : MG_STOP_OTHER_PROGRAM;
		both.stop_place = mg_or(other->stop_place,
					mg_facts_starts_mpi(other) ? both.name : other->name);
	}
	return both;
}

struct mg_facts mg_programs_facts(const struct mg_request *request, const struct mg_env *env)
{
	struct mg_list words = { .pool = env->pool };
	struct mg_facts all = { 0 };
	int number = 0;

	for (size_t i = 0; i <= request->words.count; i++) {
		const char *word = request->words.items[i];
		struct mg_facts facts;

		if (word && !(request->multiple && mg_equal(word, ":"))) {
			mg_list_add(&words, word);
		} else if (request->only > 0 && ++number != request->only) {
			words = (struct mg_list){ .pool = env->pool };
		} else if (words.count > 0) {
			facts = facts_of(words.items, request, env);
			all = all.name ? merge(env->pool, &all, &facts) : facts;
			words = (struct mg_list){ .pool = env->pool };
		}
	}
	return all;
}
