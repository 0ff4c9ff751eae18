// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/pipeline.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

/* Wrappers need no more than this, and a command line has a limit. */
#define MOST_WORDS 256
#define MOST_BYTES 16384
/* For a program whose files were too slow a moment ago, and may be in memory by now. */
#define SECOND_TRY_SECONDS 1

/* Once this host has resolved the program, the rest of its arguments stay here. */
static void add_words(struct mg_list *list, const char *const *words, const struct mg_facts *here,
		      size_t programs)
{
	size_t end = list->count +
		     (here->words_read > 0 ? (size_t)here->words_read : MOST_WORDS / programs - 1);
	size_t bytes = 0;

	for (; *words && list->count < end && (bytes += strlen(*words)) < MOST_BYTES / programs;
	     words++)
		mg_list_add(list, *words);
}

/* Over ssh, Hydra gives ranks all of its environment, and Open MPI only what -x names. */
static void add_assignments(struct mg_list *list, const struct mg_pipeline *pipeline,
			    const struct mg_list *given)
{
	const struct mg_launch *launch = &pipeline->launch;
	const struct mg_facts *here = &pipeline->survey.here;
	struct mg_pool *pool = list->pool;
	const char *read = mg_format(pool, "%s %s", mg_loading_variables(pool),
				     here->complete ? mg_or(here->variables, "") : "*");
	const char *loading = mg_loading_variables(pool);
	struct mg_list names = mg_env_names(&launch->env, loading);

	for (size_t i = 0; launch->origin == MG_COMMAND_RUN && i < names.count; i++)
		if ((launch->launcher && launch->launcher->exports_all) ||
		    mg_list_has(given, names.items[i]))
			mg_list_add(list, mg_format(pool, "%s=%s", names.items[i],
						    mg_env_get(&launch->env, names.items[i])));
	names = mg_env_names(&launch->env, MG_JOB_VARIABLES);
	MG_EACH_TEXT (name, names)
		mg_list_add(list, mg_format(pool, "%s=%s", name, mg_env_get(&launch->env, name)));
	if (launch->origin == MG_SRUN_TASKS && !mg_env_get(&launch->env, "SLURM_JOB_ID"))
		mg_list_add(list, mg_format(pool, "SLURM_SUBMIT_DIR=%s",
					    mg_or(mg_current_dir(pool), "")));
	MG_EACH_TEXT (item, *given)
		if (mg_after(item, "=") && mg_among(mg_before(pool, item, "="), read))
			mg_list_add(list, item);
}

struct mg_request mg_request_of(const struct mg_pipeline *pipeline)
{
	const struct mg_launch *launch = &pipeline->launch;
	const struct mg_program *program = mg_launch_program(launch);
	struct mg_request request = mg_request_new(launch->env.pool);

	request.type = launch->type;
	request.choosing = mg_may_choose_type(launch, &pipeline->policy);
	request.guess = pipeline->policy.pmi == MG_PMI_GUESS;
	request.read_config = mg_launch_by_srun(launch) && !launch->site.known;
	request.planning = !launch->step.job;
	request.plugin_dir = pipeline->context.plugin_dir;
	request.library_path = pipeline->context.library_path;
	request.library = pipeline->policy.library;
	request.timeout = mg_format(launch->env.pool, "%.3f", pipeline->policy.timeout);
	request.prefix = launch->origin == MG_COMMAND_RUN ? launch->mpirun.prefix : NULL;
	request.daemons = launch->daemons;
	request.callback = launch->callback;
	request.health = !program && launch->origin >= MG_COMMAND_CHECK;
	request.memlock = launch->step.memlock;
	request.spool = launch->site.spool;
	request.tmp_fs = launch->site.tmp_fs;
	request.slurm_conf = launch->site.slurm_conf;
	request.session_variables = launch->launcher ? launch->launcher->session_variables : NULL;
	if (!program || pipeline->decision.hidden)
		return request;
	request.dir = program->dir;
	request.symbols = launch->step.job || !mg_launch_by_srun(launch);
	if (launch->launcher && launch->programs.count == 1 &&
	    (launch->launcher->needs_dir || (launch->launcher->needs_named_dir && program->dir)))
		request.needed_dir = mg_path_in(launch->env.pool, mg_current_dir(launch->env.pool),
						mg_or(program->dir, ""));
	request.brief = mg_is_lone_task(launch);
	/* Its components race to set that up in srun, and often all fail. */
	request.no_pmi2 = mg_is_heterogeneous_step(launch);
	request.multiple = launch->programs.count > 1;
	request.task_prolog = launch->srun.task_prolog;
	request.image = launch->srun.image;
	request.mounts = launch->srun.mounts;
	add_assignments(&request.assignments, pipeline, &program->assignments);
	for (size_t i = 0; i < launch->programs.count; i++) {
		mg_list_split(&request.words, i > 0 ? ":" : NULL, "");
		add_words(&request.words, program[i].words, &pipeline->survey.here,
			  launch->programs.count);
	}
	return request;
}

uint64_t mg_request_key(const struct mg_pipeline *pipeline, const struct mg_request *request)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_pool *pool = launch->env.pool;
	struct mg_request without_words = *request;
	struct mg_list words;
	uint64_t key;

	without_words.words = (struct mg_list){ .pool = pool };
	words = mg_request_write(&without_words);
	key = mg_hash(mg_hash(mg_hash(0, MG_VERSION), mg_join(&words, " ")), mg_current_dir(pool));
	key = mg_hash(key, request->dir ? mg_realpath(pool, request->dir) : NULL);
	key = mg_hash(mg_hash(key, launch->srun.export), mg_env_get(&launch->env, "SLURM_JOB_ID"));
	MG_EACH_TEXT (name, mg_env_names(&launch->env, mg_loading_variables(pool)))
		key = mg_hash(mg_hash(key, name), mg_env_get(&launch->env, name));
	return key;
}

/* keys[i] stands for the request with its first i + 1 words, so that later ones may differ. */
static size_t prefix_keys(const struct mg_pipeline *pipeline, const struct mg_request *request,
			  uint64_t *keys)
{
	const struct mg_env *env = &pipeline->launch.env;
	const char *const *words = mg_items(request->words);
	uint64_t key = mg_request_key(pipeline, request);

	if (*words)
		key = mg_hash(key, mg_find_program(env->pool, *words, mg_env_get(env, "PATH")));
	for (size_t i = 0; i <= request->words.count; i++)
		keys[i] = key = mg_hash(key + !words[i], words[i]);
	return request->words.count + 1;
}

static const char *stamp_line(const struct mg_env *env, const struct mg_facts *facts)
{
	return mg_format(env->pool, "%" PRIx64 "\n", mg_sources_stamp(env, facts));
}

void mg_announce_wait(const struct mg_pipeline *pipeline, double deadline)
{
	if (pipeline->context.busy)
		pipeline->context.busy(deadline - mg_now());
}

/* A repeated launch searches for no library. */
static struct mg_facts look_here_once(const struct mg_pipeline *pipeline, struct mg_request request)
{
	struct mg_pool *pool = pipeline->launch.env.pool;
	const char *cache = pipeline->context.cache;
	double soon = mg_now() + SECOND_TRY_SECONDS;
	double deadline = request.brief && soon < pipeline->deadline ? soon : pipeline->deadline;
	uint64_t keys[MOST_WORDS + 1];
	struct mg_facts facts = { 0 };
	const char *text;
	uint64_t late;
	size_t count;

	/* Finding the program may hang on a file system too, and srun then goes on without us. */
	if (request.brief)
		mg_announce_wait(pipeline, deadline);
	count = prefix_keys(pipeline, &request, keys);
	late = mg_hash(keys[0], "late");
	text = mg_cache_find(pool, cache, keys, count, time(NULL), MG_CACHE_SECONDS);
	mg_reports_read(pool, mg_or(text, ""), &facts, 1);
	if (facts.complete && mg_starts(text, stamp_line(&pipeline->launch.env, &facts)))
		return facts;
	if (soon < deadline && mg_cache_find(pool, cache, &late, 1, time(NULL), MG_CACHE_SECONDS))
		deadline = soon;
	facts = mg_ask_here(pipeline, request, deadline);
	if (facts.failure == MG_FAILED_LATE && deadline == pipeline->deadline &&
	    !*pipeline->context.cancelled)
		mg_cache_store(cache, late, "late", time(NULL));
	else if (facts.complete && !mg_facts_may_be_mended(&facts) &&
		 (size_t)facts.words_read <= count)
		mg_cache_store(cache,
			       keys[(facts.words_read > 0 ? (size_t)facts.words_read : count) - 1],
			       mg_format(pool, "%s%s", stamp_line(&pipeline->launch.env, &facts),
					 mg_record_write(pool, mg_facts_fields, &facts, 0)),
			       time(NULL));
	return facts;
}

/* Over ssh the helper gets only the loader's variables, so a script may pick another program. */
static bool reads_unsent_variable(const struct mg_pipeline *pipeline)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_list names = mg_env_names(&launch->env, pipeline->survey.here.variables);

	for (size_t i = 0;
	     launch->origin == MG_COMMAND_RUN && !launch->ranks_here && i < names.count; i++)
		if (!mg_among(names.items[i], "HOME USER " MG_JOB_VARIABLES) &&
		    !mg_among(names.items[i], mg_loading_variables(names.pool)))
			return true;
	return false;
}

void mg_plan(struct mg_pipeline *pipeline)
{
	struct mg_launch *launch = &pipeline->launch;

	if (launch->programs.count > MG_MOST_PROGRAMS)
		launch->hidden = MG_SKIP_SEVERAL_PROGRAMS;
	if (!mg_skip_here(launch, &pipeline->policy)) {
		struct mg_request request = mg_request_of(pipeline);

		/* The daemons, and so their type, are the other nodes' business. */
		request.daemons = (struct mg_list){ 0 };
		request.callback = NULL;
		request.type = launch->launcher ? NULL : request.type;
		pipeline->survey.here = pipeline->context.cache ? look_here_once(pipeline, request)
								: mg_ask_here(pipeline, request,
									      pipeline->deadline);
	}
	launch->unsure = pipeline->survey.here.unsure || reads_unsent_variable(pipeline);
	if (pipeline->survey.here.default_type && launch->origin == MG_SRUN_TASKS &&
	    launch->type_source == MG_TYPE_DEFAULT && !mg_env_get(&launch->env, "SLURM_MPI_TYPE"))
		launch->type = pipeline->survey.here.default_type;
	pipeline->decision = mg_decide(launch, &pipeline->survey, &pipeline->policy);
}
