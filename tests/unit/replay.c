// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay.h"

#include <sys/stat.h>

static const char *in_scratch(const char *name)
{
	return mg_path_in(&pool, scratch_dir(), name);
}

struct mg_list calls_of(const char *who)
{
	return mg_split(
		&pool,
		mg_read_file(&pool, in_scratch(mg_format(&pool, "%s.calls", who)), 1 << 20, NULL),
		"\n");
}

static unsigned nodes_before;

static void alter(struct mg_facts *facts, const char *how)
{
	facts->release = mg_equal(how, "old") ? NULL : MG_VERSION;
	facts->has_plugin = !mg_equal(how, "no-plugin");
	facts->unsure |= mg_equal(how, "unsure");
	facts->pmix_absent |= mg_equal(how, "absent-plugin");
	facts->doubted |= mg_equal(how, "unclear");
	if (mg_equal(how, "weak")) {
		facts->calls_init = false;
		facts->guessed = facts->may_call_init = true;
	}
}

/* A program that notes its call and prints these facts. */
static const char *stand_in(const char *who, const char *names, const char *only_node)
{
	struct mg_list list = mg_split(&pool, names, " ");
	struct mg_buffer reports = { .pool = &pool };
	const char *path;

	for (size_t i = 0; i < list.count; i++) {
		const char *node = mg_or(only_node, mg_format(&pool, "n%zu", nodes_before + i + 1));
		struct mg_facts facts;

		if (mg_equal(list.items[i], "-"))
			continue;
		if (mg_among(list.items[i], "no-helper cancelled"))
			facts = (struct mg_facts){ node, .complete = true,
						   .failure = *list.items[i] == 'c'
								      ? MG_FAILED_CANCELLED
								      : MG_FAILED_NO_HELPER };
		else
			facts = recorded(mg_before(&pool, list.items[i], "!@"), node);
		facts.name = mg_or(mg_after(list.items[i], "@"), facts.name);
		alter(&facts, mg_after(list.items[i], "!"));
		/* In place of the lab's files, for the cache to watch. */
		facts.sources = in_scratch("program");
		/* With a port, srun's host would try a real connection. */
		facts.tcp_port = 0;
		mg_append(&reports, "%s", mg_record_write(&pool, mg_facts_fields, &facts, i));
	}
	write_file(scratch_dir(), mg_format(&pool, "%s.reports", who), mg_buffer_text(&reports));
	path = write_file(scratch_dir(), who,
			  "#!/bin/sh\necho \"$*\" >>\"$0.calls\"\nexec /bin/cat \"$0.reports\"\n");
	ck_assert_int_eq(chmod(path, 0700), 0);
	return path;
}

static const char *first_nodes(struct mg_pool *memory, const struct mg_step *step)
{
	return step->nodes == 1 ? mg_format(memory, "n%u", nodes_before + 1)
				: mg_format(memory, "n[1-%u]", step->nodes);
}

/* Their jobs are 7, 8 and so on. */
static struct mg_list groups;

static const char *ask_controller(const struct mg_pipeline *pipeline, const struct mg_step *step)
{
	struct mg_pool *memory = pipeline->launch.env.pool;
	struct mg_list calls = calls_of("controller");
	const char *range;

	mg_list_add(&calls, "layout");
	write_file(scratch_dir(), "controller.calls", mg_join(&calls, "\n"));
	if (groups.count == 0)
		return first_nodes(memory, step);
	range = groups.items[mg_number(step->job) - 7];
	return mg_equal(range, "-") ? NULL : range;
}

struct mg_pipeline replay(struct replay launch)
{
	static const volatile sig_atomic_t never;
	const char *variables = mg_format(&pool, "%s SLURMD_NODENAME=head", mg_or(launch.env, ""));
	struct mg_env env = env_of(variables);
	struct mg_settings settings =
		settings_of(mg_format(&pool, "pmi=auto %s", mg_or(launch.site, "")));
	struct mg_step step = { "7", .id = launch.step,
				.nodes = (unsigned)mg_split(&pool, launch.nodes, " ").count };
	struct mg_pipeline pipeline;

	nodes_before = launch.nodes_before;
	pipeline = (struct mg_pipeline){ {
		.helper = stand_in("helper", launch.here, mg_node_name(&env)),
		.srun = stand_in("srun", launch.nodes, NULL),
		.cache = in_scratch("cache"),
		.cancelled = &never,
		.argv = words(mg_format(&pool, "srun %s", launch.srun)),
		.parent = *words(launch.mpirun),
		.parent_argv = words(launch.mpirun),
		.parent_env = words(variables),
		.site = { true, true, launch.task_prolog, .slingshot = launch.slingshot,
			  .most_steps = launch.most_steps ? launch.most_steps : 40000 },
		.step_nodes = ask_controller,
	} };

	mg_srun_read(&pipeline, &settings, &env);
	mg_srun_look(&pipeline);
	/* srun itself gives up on a type that it cannot load. */
	if (pipeline.decision.findings.count > 0)
		return pipeline;
	groups = mg_split(&pool, launch.groups, " ");
	step.components.pool = &pool;
	for (size_t i = 0; i < groups.count; i++)
		mg_list_add(&step.components, mg_format(&pool, "%zu", 7 + i));
	step.job = mg_format(&pool, "%u", 7 + launch.group);
	step.tasks = launch.tasks ? launch.tasks : step.nodes;
	step.job_nodes = mg_or(launch.job_nodes, first_nodes(&pool, &step));
	step.command = pipeline.launch.programs.count ? pipeline.launch.programs.items->words
						      : words("app");
	mg_srun_gate(&pipeline, &step);
	return pipeline;
}

const char *result_of(const struct mg_pipeline *pipeline)
{
	const struct mg_findings *findings = &pipeline->decision.findings;
	const struct mg_findings *held = &pipeline->decision.held;
	struct mg_buffer text = { .pool = &pool };

	mg_append(&text, "%s", pipeline->launch.type);
	for (size_t i = 0; i < findings->count; i++)
		mg_append(&text, ", %s %s %s", mg_severities[findings->items[i].verdict],
			  mg_finding_names[findings->items[i].kind],
			  mg_or(findings->items[i].nodes, "-"));
	for (size_t i = 0; i < held->count; i++)
		mg_append(&text, ", held %s %s", mg_finding_names[held->items[i].kind],
			  held->items[i].nodes);
	mg_append(&text, "%s", pipeline->decision.refuse ? ", refused" : "");
	return mg_buffer_text(&text);
}
