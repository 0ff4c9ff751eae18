// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/admin.h"
#include "mpiguard/pipeline.h"
#include "mpiguard/probe.h"

#include <string.h>

#define SRUN_SECONDS 30
#define REBUILD "build mpiguard against this Slurm's headers and install it again"

struct doctor {
	struct mg_pool *pool;
	struct mg_findings *findings;
	struct mg_list *passed;
	const struct mg_slurm *slurm;
	const struct mg_env *env;
};

static void add_error(struct mg_findings *findings, enum mg_finding_kind kind, const char *text,
		      const char *fix)
{
	mg_findings_add(findings,
			(struct mg_finding){
				.kind = kind, .verdict = MG_REFUSE, .text = text, .fix = fix });
}

static const char *ask(const char *command, const char *option, const struct mg_env *env,
		       double deadline)
{
	struct mg_env clean = mg_env_without_slurm_options(env);

	return mg_child_ask(MG_WORDS(command, option), &clean, deadline);
}

/* "24.11" from "slurm-wlm 24.11.5", which may follow complaints. NULL if the command gave none. */
static const char *release_of(const char *command, const struct mg_env *env, double deadline)
{
	struct mg_list lines = mg_split(env->pool, ask(command, "--version", env, deadline), "\n");

	for (size_t i = 0; i < lines.count; i++) {
		struct mg_list parts = mg_split(env->pool, lines.items[i], " .");

		if (parts.count >= 3 && mg_among(parts.items[0], "slurm slurm-wlm"))
			return mg_format(env->pool, "%s.%s", parts.items[1], parts.items[2]);
	}
	return NULL;
}

/* A stale plugin that is required stops srun before it gives its version. sinfo loads none. */
static const char *running_release(const struct mg_slurm *slurm, const struct mg_env *env,
				   double deadline)
{
	const char *release = release_of(slurm->srun, env, deadline);

	return release ? release
		       : release_of(mg_slurm_command(env->pool, slurm, "sinfo"), env, deadline);
}

static bool check_build(struct mg_findings *findings, const struct mg_slurm *slurm,
			const char *plugin, const struct mg_env *env, double deadline)
{
	struct mg_pool *pool = env->pool;
	struct mg_elf *elf = mg_elf_open(pool, plugin);
	uint32_t version = mg_elf_symbol_number(elf, "plugin_version");
	const char *built = mg_format(pool, "%02u.%02u", version >> 16, version >> 8 & 0xff);
	const char *running = version ? running_release(slurm, env, deadline) : NULL;

	mg_elf_close(elf);
	if (!version)
		add_error(findings, MG_PLUGIN_MISSING,
			  mg_format(pool, "%s is missing, unreadable or not a plugin", plugin),
			  "install mpiguard on this machine, at the same path as on the others");
	else if (running && !mg_equal(built, running))
		add_error(findings, MG_PLUGIN_STALE,
			  mg_format(pool, "%s was built for Slurm %s, and this is %s", plugin,
				    built, running),
			  REBUILD);
	return version && (!running || mg_equal(built, running));
}

bool mg_check_build(struct mg_findings *findings, const struct mg_slurm *slurm, const char *plugin,
		    const struct mg_env *env)
{
	return check_build(findings, slurm, plugin, env, mg_now() + SRUN_SECONDS);
}

void mg_check_listed_build(struct mg_findings *findings, const struct mg_slurm *slurm,
			   const struct mg_env *env, double deadline)
{
	const struct mg_stack_line *line;
	struct mg_stack stack;

	if (!slurm->plugstack)
		return;
	stack = mg_stack_read(env->pool, slurm->plugstack);
	line = mg_stack_our_line(&stack);
	/* Where PluginDir is unknown, nothing shows that a bare name is missing. */
	if (line && (line->path[0] == '/' || slurm->plugin_dir))
		check_build(findings, slurm, mg_slurm_plugin(env->pool, slurm, line->path), env,
			    deadline);
}

bool mg_srun_loads_plugin(const struct mg_slurm *slurm, const struct mg_env *env, const char **why)
{
	const char *help = ask(slurm->srun, "--help", env, mg_now() + SRUN_SECONDS);

	*why = mg_starts(help, "Usage") ? "srun --help does not list its flags"
					: mg_before(env->pool, help, "\n");
	return mg_after(help, "--mpi-bootstrap") != NULL;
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
		add_error(c->findings, MG_PLUGSTACK_INVALID,
			  mg_format(c->pool, "%s looks like a leftover, and Slurm reads it",
				    file->path),
			  "move it out of that folder");
	for (size_t i = 0; i < file->count; i++) {
		const struct mg_stack_line *line = &file->lines[i];
		const char *place = mg_format(c->pool, "%s:%zu", file->path, i + 1);

		if (line->kind == MG_LINE_INVALID)
			add_error(c->findings, MG_PLUGSTACK_INVALID,
				  mg_format(c->pool, "%s is not a line that Slurm understands",
					    place),
				  "start it with optional, required or include, or remove it");
		else if (line->required && !mg_line_is_ours(line) &&
			 !mg_exists(mg_slurm_plugin(c->pool, c->slurm, line->path)))
			add_error(c->findings, MG_PLUGSTACK_INVALID,
				  mg_format(c->pool, "%s requires %s, which is missing", place,
					    line->path),
				  "install that plugin or remove the line: it stops every job");
	}
}

static void check_our_line(const struct doctor *c, const struct mg_stack_line *line)
{
	struct mg_settings settings =
		mg_settings_of_site(c->pool, line->args.items, line->args.count);
	const char *path = mg_slurm_plugin(c->pool, c->slurm, line->path);
	const char *why;

	for (size_t i = 0; i < settings.site_errors.count; i++)
		add_error(c->findings, MG_SETTING_INVALID, settings.site_errors.items[i],
			  "run mpiguard enable with the right arguments");
	if (settings.site_errors.count == 0)
		mg_list_add(c->passed, "its arguments are valid");
	if (!mg_check_build(c->findings, c->slurm, path, c->env))
		return;
	mg_list_add(c->passed, mg_format(c->pool, "%s was built for this Slurm", path));
	if (mg_srun_loads_plugin(c->slurm, c->env, &why))
		mg_list_add(c->passed, "srun loads it");
	else
		add_error(c->findings, MG_PLUGIN_NOT_LOADED,
			  mg_format(c->pool, "srun does not load mpiguard: %s", why),
			  "correct what srun names; every user must be able to read these files");
}

static void check_stack(const struct doctor *c)
{
	struct mg_stack stack = mg_stack_read(c->pool, c->slurm->plugstack);
	const struct mg_stack_line *ours = mg_stack_our_line(&stack);
	struct mg_list places = { .pool = c->pool };

	if (stack.error)
		add_error(c->findings, MG_PLUGSTACK_INVALID, stack.error,
			  "make it a text file that every user can read, or remove it");
	for (const struct mg_stack_file *file = stack.files; file < stack.files + stack.count;
	     file++) {
		check_foreign_lines(c, file);
		for (size_t i = 0; i < file->count * file->times_read; i++) {
			if (!mg_line_is_ours(&file->lines[i % file->count]))
				continue;
			mg_list_add(&places,
				    mg_format(c->pool, "%s:%zu", file->path, i % file->count + 1));
		}
	}
	mg_check_encoding(c->findings, &stack, MG_REFUSE);
	mg_check_access(c->findings, &stack, NULL,
			ours ? mg_slurm_plugin(c->pool, c->slurm, ours->path) : MG_PLUGIN);
	if (places.count == 0)
		add_error(c->findings, MG_PLUGIN_NOT_LISTED,
			  mg_format(c->pool, "%s does not list mpiguard", c->slurm->plugstack),
			  "run mpiguard enable");
	else if (places.count > 1)
		add_error(c->findings, MG_PLUGIN_LISTED_TWICE,
			  mg_format(c->pool, "mpiguard is listed more than once: %s",
				    mg_join(&places, ", ")),
			  "run mpiguard enable, which keeps one line");
	else
		mg_list_add(c->passed, mg_format(c->pool, "listed once, in %s", places.items[0]));
	if (ours)
		check_our_line(c, ours);
}

static void check_pmix(const struct doctor *c)
{
	struct mg_facts facts = { .node = "", .complete = true };
	struct mg_launch launch = mg_launch_new(MG_COMMAND_DOCTOR, c->env);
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
			      mg_slurm_library_path(c->env));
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
		mg_findings_add(c->findings,
				(struct mg_finding){
					MG_CHECK_INCOMPLETE,
					.text = "only root can see whether slurmd loaded PMIx" });
}

void mg_check_health(struct mg_findings *findings, struct mg_list *passed,
		     const struct mg_slurm *slurm, const struct mg_env *env)
{
	struct doctor c = { env->pool, findings, passed, slurm, env };

	check_stack(&c);
	check_pmix(&c);
}
