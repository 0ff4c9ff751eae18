// SPDX-License-Identifier: GPL-2.0-or-later
/* check --deep: runs the canary, tries cures if it fails, and prints the result. */
#include "cli.h"

#include "mpiguard/canary.h"

#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>

/* As multiples of --timeout. */
#define TIME_FOR_STAGE 0.5
#define TIME_FOR_ALL 2.6
#define STOP_SECONDS 3
#define STOP_PAUSE_MS 20

struct test {
	struct cli *cli;
	const struct mg_pipeline *pipeline;
	const struct mg_facts *program;
	const char *type; /* NULL outside an allocation, where one rank runs without srun */
	struct mg_list nodes;
	double deadline;
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
	interrupted = number;
}

/* srun kills its step on SIGTERM. A node that is still starting misses that, so it is repeated. */
static void stop(const struct test *test, const struct mg_child *child)
{
	for (double end = mg_now() + STOP_SECONDS;
	     child->pid > 0 && waitpid(child->pid, NULL, WNOHANG) == 0 && mg_now() < end;
	     poll(NULL, 0, STOP_PAUSE_MS))
		kill(-child->pid, test->type ? SIGTERM : SIGKILL);
}

static struct mg_env environment(const struct test *test)
{
	const struct mg_env *users = &test->cli->env;
	struct mg_env env = mg_env_without_slurm_options(users);

	MG_EACH_TEXT (name, mg_env_names(users, "SLURM_PMI*"))
		mg_env_set(&env, name, mg_env_get(users, name), NULL);
	mg_drop_rank_variables(&env);
	mg_drop_stale_contacts(&env, NULL);
	mg_env_put(&env, "MPIGUARD_CHECK=off");
	return env;
}

/* It loads the user's library, so it is an ordinary step, with the site's hooks and the job's GRES.
 */
static struct mg_canary run_canary(const struct test *test, const struct mg_cure *cure)
{
	struct mg_pool *pool = test->cli->pool;
	struct mg_request request = mg_request_of(test->pipeline);
	struct mg_env env = environment(test);
	struct mg_child child = { .envp = mg_env_array(&env), .cancelled = &interrupted };
	struct mg_list nodes = { .pool = pool };
	struct mg_list argv = { .pool = pool };
	struct mg_canary canary;

	MG_EACH_TEXT (node, test->nodes)
		if (!mg_list_has(&cure->without, node))
			mg_list_add(&nodes, node);
	request.in_step = test->type != NULL;
	request.type = test->type;
	request.choosing = request.symbols = false;
	request.size = test->type && nodes.count == 1 ? 2 : (int)nodes.count;
	request.timeout = mg_format(pool, "%.3f", TIME_FOR_STAGE * test->cli->timeout);
	request.avoid = test->pipeline->decision.avoid;
	mg_list_extend(&request.cure, mg_items(cure->edits));
	if (test->type) {
		mg_list_add(&argv, test->cli->slurm.srun);
		mg_add_step_options(&argv, test->pipeline, mg_hostlist_fold(pool, &nodes));
		mg_list_extend(&argv, MG_WORDS("--label", "--kill-on-bad-exit=1", "--overcommit",
					       mg_format(pool, "--mpi=%s", test->type),
					       mg_format(pool, "--ntasks=%d", request.size),
					       mg_format(pool, "--ntasks-per-node=%d",
							 nodes.count > 1 ? 1 : 2)));
	}
	mg_list_extend(&argv, MG_WORDS(test->pipeline->context.helper, "canary"));
	mg_list_extend(&argv, mg_items(mg_request_write(&request)));
	child.argv = mg_items(argv);
	if (!mg_child_run(pool, &child, test->deadline) && child.end != MG_CHILD_FAILED)
		stop(test, &child);
	canary = mg_canary_read(pool, mg_buffer_text(&child.output), (size_t)request.size);
	canary.in_container = test->program->in_image;
	for (size_t i = 0; i < canary.count && nodes.count > 0; i++) {
		canary.items[i].node = mg_or(canary.items[i].node, nodes.items[i % nodes.count]);
		canary.items[i].late |= child.end == MG_CHILD_LATE;
	}
	return canary;
}

static const char *find_cure(const struct test *test, const struct mg_canary *canary,
			     struct mg_list *in_vain)
{
	struct mg_canary_fault fault = mg_canary_fault(canary);
	struct mg_cures cures = fault.stage == MG_STAGE_DONE
					? (struct mg_cures){ 0 }
					: mg_likely_cures(canary, &fault, test->program);

	MG_EACH (cure, &cures) {
		struct mg_canary again;

		if (interrupted || mg_now() >= test->deadline)
			break;
		again = run_canary(test, cure);
		if (mg_canary_fault(&again).stage == MG_STAGE_DONE)
			return cure->advice;
		if (mg_now() < test->deadline)
			mg_list_add(in_vain, cure->advice);
	}
	return NULL;
}

/* Prints the result, or gives it as JSON. */
static const char *show(const struct test *test, const struct mg_canary *canary, const char *cure)
{
	struct cli *cli = test->cli;
	struct mg_pool *pool = cli->pool;
	enum mg_stage stage = mg_canary_fault(canary).stage;
	const char *mpi = mg_facts_mpi(pool, test->program);
	struct mg_list links = { .pool = pool };
	bool text = !cli_option(cli, "json") && stage == MG_STAGE_DONE;

	if (text && test->type)
		cli_print(cli, "%s works with --mpi=%s", mpi, test->type);
	else if (text)
		cli_print(
			cli,
			"%s loads and starts here; run this in an allocation to send messages too",
			mpi);
	for (size_t i = 0; stage == MG_STAGE_DONE && test->type && i < canary->count; i++) {
		const struct mg_canary_rank *to = &canary->items[(i + 1) % canary->count];
		const char *rate = mg_format(pool, "%.1f", to->rate / 1000.0);

		mg_list_add(&links,
			    MG_JSON(pool, { "from", canary->items[i].node }, { "to", to->node },
				    { "megabytes_per_second", .json = rate }));
		if (text)
			cli_print(cli, "  %s -> %s: %s MB/s", canary->items[i].node, to->node,
				  rate);
	}
	return MG_JSON(pool, { "mpi", mpi }, { "type", test->type },
		       { "stage", mg_stage_names[stage] }, { "cure", cure },
		       { "links", .json = mg_json_array(&links) });
}

static const char *obstacle(const struct test *test, bool in_job)
{
	if (!test->program)
		return "no MPI library of the program's was found; a static MPI cannot be tested";
	if (test->program->in_image && test->program->position == 0)
		return "a script names the program in its image; give the container's own command";
	return in_job && !test->type ? "this Slurm has no --mpi type that it can use" : NULL;
}

static void announce_wrapper(const struct test *test)
{
	struct mg_list words = test->cli->operands;

	words.count = (size_t)test->program->position;
	if (words.count > 0)
		cli_say(test->cli, "running %s with a test program in place of %s",
			mg_join(&words, " "), words.items[words.count]);
	else if (mg_after(test->program->chain, "\n"))
		cli_say(test->cli,
			"testing the MPI library alone: %s does not take the program as an "
			"argument, so it is not run",
			*words.items);
}

const char *cli_test_mpi(struct cli *cli, const struct mg_pipeline *pipeline,
			 const struct mg_survey *survey, double start)
{
	bool in_job = pipeline->launch.origin == MG_COMMAND_CHECK;
	const char *named = mg_env_first(&cli->env, "SLURM_MPI_TYPE");
	struct test test = { cli, pipeline, .nodes.pool = cli->pool,
			     .deadline = start + TIME_FOR_ALL * cli->timeout };
	struct mg_list in_vain = { .pool = cli->pool };
	struct mg_canary canary;
	const char *cure;

	test.nodes = mg_hostlist_expand(cli->pool, !in_job ? mg_node_name(&cli->env)
						   : pipeline->targets.groups.count
							   ? *pipeline->targets.groups.items
							   : pipeline->targets.nodes);
	MG_EACH (node, survey)
		if (node->library && !test.program)
			test.program = node;
	if (in_job && test.program)
		test.type = mg_or(named,
				  mg_choose_type(cli->pool, test.program, cli->slurm.default_type));
	if (obstacle(&test, in_job)) {
		MG_ADD_FINDING(&cli->findings, MG_CHECK_INCOMPLETE, MG_WARN,
			       mg_format(cli->pool, "no MPI was run: %s", obstacle(&test, in_job)),
			       NULL);
		return NULL;
	}
	announce_wrapper(&test);
	(void)fflush(stdout);
	for (const int *number = (const int[]){ SIGINT, SIGTERM, SIGHUP, 0 }; *number; number++)
		sigaction(*number, &(struct sigaction){ .sa_handler = note_interrupt }, NULL);
	canary = run_canary(&test, &(struct mg_cure){ 0 });
	cure = find_cure(&test, &canary, &in_vain);
	if (interrupted) {
		(void)signal(interrupted, SIG_DFL);
		(void)raise(interrupted);
	}
	mg_judge_canary(&cli->findings, &canary, cure, &in_vain);
	return show(&test, &canary, cure);
}
