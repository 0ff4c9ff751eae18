// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/admin.h"
#include "mpiguard/checks.h"
#include "mpiguard/pipeline.h"

#include <string.h>

#define SINFO_SECONDS 3

struct doctor {
	struct mg_pool *pool;
	struct mg_findings *findings;
	struct mg_list *passed;
	const struct mg_slurm *slurm;
};

/* "24.11" from "slurm-wlm 24.11.5", which may follow complaints. NULL if the command gave none. */
static const char *release_of(const struct mg_slurm *slurm, const char *command, double deadline)
{
	struct mg_pool *pool = slurm->env->pool;
	struct mg_child child =
		mg_slurm_run(slurm->env, slurm->srun, MG_WORDS(command, "--version"), deadline);

	MG_EACH_TEXT (line, mg_split(pool, child.output.data, "\n")) {
		struct mg_list parts = mg_split(pool, line, " .");

		if (parts.count >= 3 && mg_among(parts.items[0], "slurm slurm-wlm"))
			return mg_format(pool, "%s.%s", parts.items[1], parts.items[2]);
	}
	return NULL;
}

bool mg_check_build(struct mg_findings *findings, const struct mg_slurm *slurm, const char *name,
		    double deadline)
{
	struct mg_pool *pool = findings->pool;
	const char *plugin = mg_slurm_plugin(slurm, name);
	MG_ELF_FILE elf = mg_elf_open(pool, plugin);
	uint32_t version = mg_elf_symbol_number(elf, "plugin_version");
	const char *built = mg_format(pool, "%02u.%02u", version >> 16, version >> 8 & 0xff);
	const char *running = version ? release_of(slurm, "srun", deadline) : NULL;

	/* A stale required plugin stops srun before it prints its version. sinfo loads none. */
	if (version && !running)
		running = release_of(slurm, "sinfo", deadline);
	if (!version)
		MG_ADD_FINDING(
			findings, MG_PLUGIN_MISSING, MG_REFUSE,
			mg_format(pool, "%s is missing, unreadable or not a plugin", plugin),
			"install mpiguard on this machine, at the same path as on the others");
	else if (running && !mg_equal(built, running))
		MG_ADD_FINDING(findings, MG_PLUGIN_STALE, MG_REFUSE,
			       mg_format(pool, "%s was built for Slurm %s, and this is %s", plugin,
					 built, running),
			       "build mpiguard against this Slurm's headers and install it again");
	return version && (!running || mg_equal(built, running));
}

/* The controller is asked only about a name that slurm.conf lacks, since it may be down. */
static bool has_partition(const struct mg_slurm *slurm, const char *name)
{
	struct mg_child sinfo;
	struct mg_list names;

	if (mg_list_has(&slurm->partitions, name))
		return true;
	sinfo = mg_slurm_run(slurm->env, slurm->srun,
			     MG_WORDS("sinfo", "--all", "--noheader", "--format=%R"),
			     mg_now() + SINFO_SECONDS);
	names = mg_split(slurm->env->pool, mg_buffer_text(&sinfo.output), "\n");
	return mg_list_has(&names, name);
}

void mg_check_arguments(struct mg_findings *findings, const struct mg_slurm *slurm,
			const struct mg_settings *settings)
{
	struct mg_pool *pool = findings->pool;
	const char *program = settings->value[MG_NOTIFY];

	MG_EACH_TEXT (name, mg_split(pool, settings->value[MG_PARTITIONS], ","))
		if (!has_partition(slurm, name))
			MG_ADD_FINDING(
				findings, MG_SETTING_INVALID, MG_REFUSE,
				mg_format(pool,
					  "partitions= names %s, and there is no such partition",
					  name),
				"use a name that sinfo shows, in the same letter case");
	if (*program && !mg_which(pool, program, NULL))
		MG_ADD_FINDING(findings, MG_SETTING_INVALID, MG_REFUSE,
			       mg_format(pool,
					 "notify= names %s, which does not exist or cannot be run",
					 program),
			       "correct the path, or install the program here and on every node");
}

const char *mg_why_not_loaded(const struct mg_slurm *slurm)
{
	struct mg_child srun = mg_slurm_run(slurm->env, slurm->srun, MG_WORDS("srun", "--help"),
					    mg_now() + MG_SRUN_SECONDS);
	const char *help = mg_buffer_text(&srun.output);

	if (mg_after(help, "--mpi-bootstrap"))
		return NULL;
	return mg_starts(help, "Usage") ? "srun --help does not list its flags"
					: mg_before(slurm->env->pool, help, "\n");
}

/* An editor's or sed's leftover that an include's glob has picked up. */
static bool looks_stray(const char *path)
{
	const char *name = mg_basename(path);

	return mg_ends(name, "~") ||
	       mg_among(strrchr(name, '.'), ".bak .orig .old .swp .rpm* .dpkg-*") ||
	       (mg_starts(name, "sed") && strlen(name) == strlen("sedXXXXXX") &&
		!strchr(name, '.'));
}

static void check_foreign_lines(const struct doctor *c, const struct mg_stack_file *file)
{
	if (looks_stray(file->path))
		MG_ADD_FINDING(c->findings, MG_PLUGSTACK_INVALID, MG_REFUSE,
			       mg_format(c->pool, "%s looks like a leftover, and Slurm reads it",
					 file->path),
			       "move it out of that directory");
	for (size_t i = 0; i < file->count; i++) {
		const struct mg_stack_line *line = &file->items[i];
		const char *place = mg_format(c->pool, "%s:%zu", file->path, i + 1);

		if (line->kind == MG_LINE_INVALID)
			MG_ADD_FINDING(c->findings, MG_PLUGSTACK_INVALID, MG_REFUSE,
				       mg_format(c->pool, "%s is not a line that Slurm understands",
						 place),
				       "start it with optional, required or include, or remove it");
		else if (line->required && !mg_line_is_ours(line) &&
			 !mg_exists(mg_slurm_plugin(c->slurm, line->path)))
			MG_ADD_FINDING(
				c->findings, MG_PLUGSTACK_INVALID, MG_REFUSE,
				mg_format(c->pool, "%s requires %s, which is missing", place,
					  line->path),
				"install that plugin or remove the line: it stops every job");
	}
}

static void check_our_line(const struct doctor *c, const struct mg_stack_line *line)
{
	struct mg_settings settings =
		mg_settings_of_site(c->pool, line->args.items, line->args.count);
	size_t before = c->findings->count;
	const char *why;

	mg_check_arguments(c->findings, c->slurm, &settings);
	MG_EACH_TEXT (error, settings.site_errors)
		MG_ADD_FINDING(c->findings, MG_SETTING_INVALID, MG_REFUSE, error,
			       "run mpiguard enable with the right arguments");
	if (c->findings->count == before)
		mg_list_add(c->passed, "its arguments are valid");
	if (!mg_check_build(c->findings, c->slurm, line->path, mg_now() + MG_SRUN_SECONDS))
		return;
	mg_list_add(c->passed, mg_format(c->pool, "%s was built for this Slurm",
					 mg_slurm_plugin(c->slurm, line->path)));
	why = mg_why_not_loaded(c->slurm);
	if (!why)
		mg_list_add(c->passed, "srun loads it");
	else
		MG_ADD_FINDING(
			c->findings, MG_PLUGIN_NOT_LOADED, MG_REFUSE,
			mg_format(c->pool, "srun does not load mpiguard: %s", why),
			"correct what srun names; every user must be able to read these files");
}

static void check_stack(const struct doctor *c, const struct mg_stack *stack)
{
	struct mg_list places = { .pool = c->pool };

	if (stack->error)
		MG_ADD_FINDING(c->findings, MG_PLUGSTACK_INVALID, MG_REFUSE, stack->error,
			       "make it a text file that every user can read, or remove it");
	MG_EACH (file, stack) {
		check_foreign_lines(c, file);
		for (size_t i = 0; i < file->count * file->times_read; i++)
			if (mg_line_is_ours(&file->items[i % file->count]))
				mg_list_add(&places, mg_format(c->pool, "%s:%zu", file->path,
							       i % file->count + 1));
	}
	mg_check_encoding(c->findings, stack, MG_REFUSE);
	mg_check_access(c->findings, stack, &(struct mg_rewrites){ 0 },
			stack->ours ? mg_slurm_plugin(c->slurm, stack->ours->path) : MG_PLUGIN);
	if (places.count == 0)
		MG_ADD_FINDING(c->findings, MG_PLUGIN_NOT_LISTED, MG_REFUSE,
			       mg_format(c->pool, "%s does not list mpiguard", c->slurm->plugstack),
			       "run mpiguard enable");
	else if (places.count > 1)
		MG_ADD_FINDING(c->findings, MG_PLUGIN_LISTED_TWICE, MG_REFUSE,
			       mg_format(c->pool, "mpiguard is listed more than once: %s",
					 mg_join(&places, ", ")),
			       "run mpiguard enable, which keeps one line");
	else
		mg_list_add(c->passed, mg_format(c->pool, "listed once, in %s", places.items[0]));
	if (stack->ours)
		check_our_line(c, stack->ours);
}

static void check_pmix(const struct doctor *c)
{
	struct mg_facts facts = { .node = "", .complete = true };
	struct mg_launch launch = mg_launch_new(MG_COMMAND_DOCTOR, c->slurm->env);
	const char *process = mg_slurmd_process(c->pool);
	enum mg_state slurmd = mg_slurmd_pmix(c->pool, process);
	struct mg_decision decision;

	facts.slurmd_stale = slurmd == MG_BAD;
	mg_inspect_slurm_types(&facts, c->pool, c->slurm->plugin_dir);
	if (!mg_among("pmix", facts.slurm_types)) {
		mg_list_add(c->passed, "this Slurm has no pmix plugin, so Open MPI needs mpirun");
		return;
	}
	mg_inspect_slurm_pmix(&facts, c->pool, c->slurm->plugin_dir, "pmix",
			      mg_slurm_library_path(c->slurm->env));
	decision = mg_decide(&launch, &(struct mg_survey){ facts }, &(struct mg_policy){ 0 });
	mg_findings_extend(c->findings, &decision.findings);
	if (facts.pmix != MG_GOOD)
		return;
	mg_list_add(c->passed,
		    mg_format(c->pool, "Slurm's PMIx loads: %s (PMIx %s)", facts.pmix_path,
			      mg_or(facts.pmix_version, "of unknown version")));
	if (slurmd == MG_GOOD)
		mg_list_add(c->passed, "the running slurmd has loaded its pmix plugin");
	else if (process && slurmd == MG_UNCHECKED)
		MG_ADD_FINDING(c->findings, MG_CHECK_INCOMPLETE, MG_WARN,
			       "only root can see whether slurmd loaded PMIx", NULL);
}

static struct mg_facts check_rdma(const struct doctor *c)
{
	struct mg_facts facts = { .node = "", .complete = true };
	struct mg_launch launch = mg_launch_new(MG_COMMAND_DOCTOR, c->slurm->env);
	struct mg_scene scene = { &(struct mg_request){ .health = true }, c->slurm->env };
	struct mg_decision decision;

	mg_check_rdma_unusable.probe_node(&facts, &scene);
	mg_check_memlock_low.probe_node(&facts, &scene);
	decision = mg_decide(&launch, &(struct mg_survey){ facts }, &(struct mg_policy){ 0 });
	mg_findings_extend(c->findings, &decision.findings);
	if (facts.rdma_ports && decision.findings.count == 0)
		mg_list_add(c->passed, mg_format(c->pool, "RDMA is up on %s", facts.rdma_ports));
	return facts;
}

struct mg_facts mg_check_health(struct mg_findings *findings, struct mg_list *passed,
				const struct mg_slurm *slurm, const struct mg_stack *stack)
{
	struct doctor c = { findings->pool, findings, passed, slurm };

	check_stack(&c, stack);
	check_pmix(&c);
	return check_rdma(&c);
}
