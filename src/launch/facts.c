// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/protocol.h"

#include <stdlib.h>
#include <string.h>

#define FACT(...) MG_FIELD(struct mg_facts, __VA_ARGS__)
#define REQUEST(...) MG_FIELD(struct mg_request, __VA_ARGS__)
#define ALL_FACTS(X)                                                                               \
	MG_SLURM_FACTS(X)                                                                          \
	MG_NODE_FACTS(X) MG_PROGRAM_FACTS(X) MG_JOB_FACTS(X) X(complete, BOOLEAN, MG_SHOWN)

static const char *const states[] = { "unchecked", "good", "bad", "unsure", NULL };
static const char *const kinds[] = { "unknown", "absent", "plain", "mpi", NULL };
static const char *const failures[] = { MG_FAILURES(MG_WORD_OF) NULL };
static const char *const stops[] = { MG_STOPS(MG_WORD_OF) NULL };

const char *const mg_activity_names[] = { MG_ACTIVITIES(MG_WORD_OF) };
const struct mg_field mg_facts_fields[] = { ALL_FACTS(FACT){ 0 } };
static const struct mg_field request_fields[] = { MG_REQUEST(REQUEST){ 0 } };

struct mg_request mg_request_new(struct mg_pool *pool)
{
	return (struct mg_request){ .daemons.pool = pool,
				    .assignments.pool = pool,
				    .cure.pool = pool,
				    .words.pool = pool };
}

struct mg_list mg_request_write(const struct mg_request *request)
{
	struct mg_list words = { .pool = request->words.pool };

	mg_arguments_write(&words, request_fields, request);
	return words;
}

struct mg_request mg_request_read(struct mg_pool *pool, const char *const *words)
{
	struct mg_request request = mg_request_new(pool);

	mg_arguments_read(pool, request_fields, words, &request);
	return request;
}

const char *mg_reports_read(struct mg_pool *pool, const char *text, struct mg_facts *nodes,
			    size_t count)
{
	const char *stray =
		mg_records_read(pool, mg_facts_fields, text, nodes, sizeof(*nodes), count);

	for (size_t i = 0; i < count; i++)
		if (!nodes[i].complete || !nodes[i].node)
			nodes[i] = (struct mg_facts){ 0 };
		else if (nodes[i].failure)
			nodes[i] = (struct mg_facts){ nodes[i].node, nodes[i].has_plugin,
						      nodes[i].failure,
						      mg_or(nodes[i].failure_text, "it failed") };
	return stray;
}

bool mg_facts_may_be_mended(const struct mg_facts *facts)
{
	for (const struct mg_field *field = mg_facts_fields; field->key; field++)
		if ((field->flags & MG_MENDABLE) && mg_field_is_set(field, facts))
			return true;
	return facts->kind == MG_PROGRAM_ABSENT;
}

bool mg_facts_is_farm(const struct mg_facts *facts)
{
	return facts->stop == MG_STOP_RANK || facts->stop == MG_STOP_LOOP;
}

bool mg_facts_starts_mpi(const struct mg_facts *facts)
{
	return mg_facts_surely_mpi(facts) || (facts->may_call_init && !facts->doubted);
}

bool mg_facts_surely_mpi(const struct mg_facts *facts)
{
	return facts->calls_init && !facts->guessed && !facts->doubted;
}

const char *mg_facts_mpi(struct mg_pool *pool, const struct mg_facts *facts)
{
	const char *family = mg_or(facts->family, "an unknown MPI");

	return facts->version ? mg_format(pool, "%s %s", family, facts->version) : family;
}

bool mg_facts_same_major(const struct mg_facts *a, const struct mg_facts *b)
{
	return mg_equal(a->family, b->family) &&
	       (!a->version || !b->version ||
		strtol(a->version, NULL, 10) == strtol(b->version, NULL, 10));
}

struct mg_env mg_env_unpack(const struct mg_env *env)
{
	struct mg_list entries = { .pool = env->pool };

	if (!mg_env_get(env, MG_PACKED))
		return *env;
	for (const char *const *entry = mg_env_array(env); *entry; entry++)
		if (mg_starts(*entry, MG_PACKED) && !mg_starts(*entry, MG_PACKED "="))
			mg_list_add(&entries, *entry + strlen(MG_PACKED));
	return mg_env_from(env->pool, mg_items(entries));
}
