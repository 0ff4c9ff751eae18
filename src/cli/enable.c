// SPDX-License-Identifier: GPL-2.0-or-later
/* enable and disable. */
#include "cli.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

static void show_missing(const struct cli *cli, char sign, const char *text, const char *other)
{
	struct mg_list lines = mg_split(cli->pool, text, "\n");
	struct mg_list others = mg_split(cli->pool, other, "\n");

	for (size_t i = 0; i < lines.count; i++) {
		size_t at = 0;

		while (at < others.count && !mg_equal(others.items[at], lines.items[i]))
			at++;
		if (at < others.count)
			others.items[at] = NULL;
		else
			cli_print(cli, "  %c %s", sign, lines.items[i]);
	}
}

static void show(const struct cli *cli, const struct mg_rewrites *rewrites)
{
	for (size_t i = 0; i < rewrites->count; i++) {
		const struct mg_rewrite *r = &rewrites->items[i];
		const char *verb = r->before ? "changed" : "created";

		cli_print(cli, "%s%s %s", cli_option(cli, "dry-run") ? "would have " : "",
			  r->after ? verb : "removed", r->path);
		show_missing(cli, '-', r->before, r->after);
		show_missing(cli, '+', r->after, r->before);
	}
	if (rewrites->count == 0)
		cli_print(cli, "nothing to change");
}

static bool write_file(const struct cli *cli, const struct mg_slurm *slurm, const char *path,
		       const char *text)
{
	int error = mg_replace_file(cli->pool, path, text, mg_dirname(cli->pool, slurm->plugstack));

	if (error)
		cli_say(cli, "cannot write %s: %s", path, strerror(error));
	return !error;
}

/* Makes all the rewrites, or none. */
static bool write_all_or_none(const struct cli *cli, const struct mg_slurm *slurm,
			      const struct mg_rewrites *rewrites, bool enabling)
{
	const char *why = NULL;
	bool undone = true;
	size_t done = 0;

	while (done < rewrites->count &&
	       write_file(cli, slurm, rewrites->items[done].path, rewrites->items[done].after))
		done++;
	if (done == rewrites->count && (!enabling || mg_srun_loads_plugin(slurm, &cli->env, &why)))
		return true;
	if (why)
		cli_say(cli, "srun does not load the plugin: %s", why);
	while (done-- > 0)
		undone &= write_file(cli, slurm, rewrites->items[done].path,
				     rewrites->items[done].before);
	cli_say(cli, "%s", undone ? "every file is as it was" : "not all of it could be undone");
	return false;
}

/* A file that Slurm does not read yet is not ours to overwrite. */
static bool keeps_unread_files(const struct cli *cli, struct mg_rewrites *rewrites)
{
	for (size_t i = 0; i < rewrites->count; i++) {
		struct mg_rewrite *r = &rewrites->items[i];
		const char *text =
			r->before ? NULL : mg_read_file(cli->pool, r->path, MG_CONFIG_LIMIT, NULL);
		struct mg_stack_file file = mg_stack_parse(cli->pool, r->path, text);

		if (!text || (i > 0 && !rewrites->items[i - 1].after))
			continue;
		r->before = text;
		if (file.count > 1 || (file.count == 1 && !mg_line_is_ours(&file.lines[0]))) {
			cli_say(cli, "%s exists and Slurm does not read it; move it away first",
				r->path);
			return false;
		}
	}
	return true;
}

/* A new drop-in may go in a folder that no include names yet. */
static bool users_have_access(struct cli *cli, const struct mg_stack *stack,
			      const struct mg_rewrites *rewrites, const char *plugin)
{
	struct mg_list new_files = { .pool = cli->pool };

	for (size_t i = 0; i < rewrites->count; i++)
		if (rewrites->items[i].after)
			mg_list_add(&new_files, rewrites->items[i].path);
	mg_check_access(&cli->findings, stack, mg_list_array(&new_files), plugin);
	return cli_report(cli) == EXIT_FINE;
}

/* Reads the files again, since our own line has lost its carriage return if it was rewritten. */
static int report_encoding(struct cli *cli, const struct mg_slurm *slurm, bool failed)
{
	struct mg_stack stack = mg_stack_read(cli->pool, slurm->plugstack);

	mg_check_encoding(&cli->findings, &stack, failed ? MG_REFUSE : MG_WARN);
	cli_report(cli);
	return failed ? EXIT_PROBLEM : EXIT_FINE;
}

/* A bare name lets each Slurm release load its own build from a shared plugstack.conf. */
static const char *name_to_list(struct mg_pool *pool, const struct mg_slurm *slurm,
				const struct mg_stack *stack)
{
	const struct mg_stack_line *old = mg_stack_our_line(stack);
	const char *found = mg_slurm_plugin(pool, slurm, MG_PLUGIN_FILE);

	if (!slurm->plugin_dir || !mg_exists(found))
		return MG_PLUGIN;
	if (old)
		return mg_equal(old->path, MG_PLUGIN_FILE) ? MG_PLUGIN_FILE : MG_PLUGIN;
	return mg_equal(mg_realpath(pool, mg_dirname(pool, found)),
			mg_realpath(pool, mg_dirname(pool, MG_PLUGIN)))
		       ? MG_PLUGIN_FILE
		       : MG_PLUGIN;
}

/* NULL after a complaint. A required plugin that cannot load would stop every job. */
static const char *line_for(struct cli *cli, const struct mg_slurm *slurm, const char *name,
			    const struct mg_list *arguments)
{
	struct mg_list words = { .pool = cli->pool };

	if (strpbrk(name, " \t#")) {
		cli_say(cli, "plugstack.conf cannot hold the path %s; install elsewhere", name);
		return NULL;
	}
	if (!mg_check_build(&cli->findings, slurm, mg_slurm_plugin(cli->pool, slurm, name),
			    &cli->env)) {
		cli_report(cli);
		return NULL;
	}
	mg_list_extend(&words,
		       MG_WORDS(cli_option(cli, "required") ? "required" : "optional", name));
	mg_list_extend(&words, mg_list_array(arguments));
	return mg_join(&words, " ");
}

/* NULL `arguments` remove the line. */
static int change(struct cli *cli, const struct mg_list *arguments)
{
	const char *line = NULL;
	const char *name;
	struct mg_rewrites rewrites;
	struct mg_slurm slurm;
	struct mg_stack stack;

	if (!cli_find_slurm(cli, &slurm))
		return EXIT_PROBLEM;
	if (slurm.conf_is_a_copy) {
		cli_say(cli, "%s is a copy that Slurm will overwrite; run this on the controller",
			slurm.conf);
		return EXIT_PROBLEM;
	}
	/* Held until exit, so that two runs at once cannot each add a line. */
	flock(open(mg_dirname(cli->pool, slurm.conf), O_RDONLY | O_CLOEXEC), LOCK_EX);
	stack = mg_stack_read(cli->pool, slurm.plugstack);
	if (stack.error) {
		cli_say(cli, "%s", stack.error);
		return EXIT_PROBLEM;
	}
	name = name_to_list(cli->pool, &slurm, &stack);
	if (arguments && !(line = line_for(cli, &slurm, name, arguments)))
		return EXIT_PROBLEM;
	rewrites = mg_stack_rewrite(cli->pool, &stack, line, slurm.serves_configs);
	if (mg_pool_failed(cli->pool) || !keeps_unread_files(cli, &rewrites) ||
	    (line &&
	     !users_have_access(cli, &stack, &rewrites, mg_slurm_plugin(cli->pool, &slurm, name))))
		return EXIT_PROBLEM;
	if (!cli_option(cli, "dry-run") && !write_all_or_none(cli, &slurm, &rewrites, line != NULL))
		return line ? report_encoding(cli, &slurm, true) : EXIT_PROBLEM;
	show(cli, &rewrites);
	if (slurm.serves_configs && rewrites.count > 0)
		cli_print(cli, "this cluster is configless: send it to the nodes with scontrol "
			       "reconfigure");
	return line ? report_encoding(cli, &slurm, false) : EXIT_FINE;
}

static int enable(struct cli *cli)
{
	struct mg_settings settings =
		mg_settings_of_site(cli->pool, cli->operands.items, cli->operands.count);

	if (settings.site_errors.count > 0)
		return cli_usage_error(cli, "%s", settings.site_errors.items[0]);
	return change(cli, &settings.site_arguments);
}

static int disable(struct cli *cli)
{
	if (cli->operands.count > 0)
		return cli_usage_error(cli, "disable takes no %s", cli->operands.items[0]);
	return change(cli, NULL);
}

static const struct cli_option options[] = {
	{ "required", NULL, "stop every job if the plugin cannot load (not recommended)" },
	{ "dry-run", NULL, "show the changes and make none" },
	{ 0 },
};

const struct cli_command cli_enable = { "enable", "[KEY=VALUE...]",
					"List the plugin in plugstack.conf, with these arguments",
					enable, options };
const struct cli_command cli_disable = { "disable", "", "Remove the plugin from plugstack.conf",
					 disable, options + 1 };
