// SPDX-License-Identifier: GPL-2.0-or-later
/* The start of the canary's task, on the node and outside any container. */
#include "mpiguard/canary.h"
#include "mpiguard/pipeline.h"
#include "mpiguard/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The plugin has not seen which MPI this step uses, so its edits for that MPI are made here. */
static void edit_as_plugin(struct mg_env *env, const struct mg_request *request,
			   const struct mg_facts *facts)
{
	struct mg_launch launch = { MG_SRUN_TASKS, *env, .type_source = MG_TYPE_FLAG };
	struct mg_decision decision = { request->type, .task_edits = mg_env_from(env->pool, NULL) };

	mg_edit_type(&decision, &launch, facts, &(struct mg_policy){ 0 });
	mg_edit_pmi(env, &decision.task_edits);
	mg_avoid_interfaces(env, request->avoid);
	mg_env_write(env);
}

void mg_canary_task(struct mg_request *request, struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct mg_request inner = mg_request_new(pool);
	struct mg_list argv = { .pool = pool };
	const char *self = mg_own_path(pool);
	struct mg_facts facts;

	/* This outlasts exec, and ends a wrapper that hangs even if `check` has been killed. */
	alarm((unsigned)(MG_STAGE_DONE * mg_parse_seconds(mg_or(request->timeout, "1"))) + 1);
	inner.rank = request->in_step ? (int)mg_number(mg_env_get(env, "SLURM_PROCID")) : 0;
	mg_canary_report(pool, inner.rank,
			 (struct mg_canary_rank){ mg_node_name(env), mg_addresses(pool, NULL, NULL),
						  .stage = MG_STAGE_WRAPPER });
	facts = mg_answer(request, env);
	if (mg_env_get(env, MG_GIVEN))
		edit_as_plugin(env, request, &facts);
	inner.size = request->size;
	inner.library = facts.library;
	inner.timeout = request->timeout;
	inner.cure = request->cure;
	/* An image does not hold this program, but a container inherits open files. */
	if (facts.in_image)
		self = mg_format(pool, "/proc/self/fd/%d", open(self, O_RDONLY));
	for (int i = 0; i < facts.position; i++)
		mg_list_add(&argv, request->words.items[i]);
	mg_list_extend(&argv, MG_WORDS(self, "canary-rank"));
	mg_list_extend(&argv, mg_items(mg_request_write(&inner)));
	if (facts.library && !pool->failed)
		execvp(argv.items[0], (char *const *)argv.items);
	mg_canary_report(pool, inner.rank,
			 (struct mg_canary_rank){
				 .error = facts.library
						  ? strerror(errno)
						  : "the program's MPI library is not found" });
}
