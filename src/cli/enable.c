// SPDX-License-Identifier: GPL-2.0-or-later
/* enable and disable. */
#include "cli.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

/* Prints the lines of `text` that `other` does not have. */
static void show_missing(const struct cli *cli, char sign, const char *text, const char *other)
{
	struct mg_list others = mg_split(cli->pool, other, "\n");

	MG_EACH_TEXT (line, mg_split(cli->pool, text, "\n")) {
		size_t at = 0;

		while (at < others.count && !mg_equal(others.items[at], line))
			at++;
		if (at < others.count)
			others.items[at] = NULL;
		else
			cli_print(cli, "  %c %s", sign, line);
	}
}

static void show(const struct cli *cli, const struct mg_rewrites *rewrites)
{
	MG_EACH (r, rewrites) {
		const char *verb = r->before ? "changed" : "created";

		cli_print(cli, "%s%s %s", cli_option(cli, "dry-run") ? "would have " : "",
			  r->after ? verb : "removed", r->path);
		show_missing(cli, '-', r->before, r->after);
		show_missing(cli, '+', r->after, r->before);
	}
	if (rewrites->count == 0)
		cli_print(cli, "nothing to change");
	else if (cli->slurm.serves_configs)
		cli_print(cli, "this cluster is configless: send it to the nodes with scontrol "
			       "reconfigure");
}

static bool write_file(const struct cli *cli, const char *path, const char *text)
{
	int error = mg_replace_file(cli->pool, path, text);

	if (error)
		cli_say(cli, "cannot write %s: %s", path, strerror(error));
	return !error;
}

/* Makes all the rewrites, or none. */
static bool write_all_or_none(const struct cli *cli, const struct mg_rewrites *rewrites,
			      bool enabling)
{
	const struct mg_rewrite *items = rewrites->items;
	const char *why = NULL;
	bool undone = true;
	size_t done = 0;

	while (done < rewrites->count && write_file(cli, items[done].path, items[done].after))
		done++;
	if (done == rewrites->count && (!enabling || !(why = mg_why_not_loaded(&cli->slurm))))
		return true;
	if (why)
		cli_say(cli, "srun does not load the plugin: %s", why);
	while (done-- > 0)
		undone &= write_file(cli, items[done].path, items[done].before);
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
		if (file.count > 1 || file.our_lines < file.count) {
			cli_say(cli, "%s exists and Slurm does not read it; move it away first",
				r->path);
			return false;
		}
	}
	return true;
}

/* A bare name lets each Slurm release load its own build from a shared plugstack.conf. */
static const char *name_to_list(const struct cli *cli, const struct mg_stack_line *old)
{
	const char *found = mg_slurm_plugin(&cli->slurm, MG_PLUGIN_FILE);
	struct mg_pool *pool = cli->pool;

	if (!cli->slurm.plugin_dir || !mg_exists(found))
		return MG_PLUGIN;
	if (old)
		return mg_equal(old->path, MG_PLUGIN_FILE) ? MG_PLUGIN_FILE : MG_PLUGIN;
	return mg_equal(mg_realpath(pool, mg_dirname(pool, found)),
			mg_realpath(pool, mg_dirname(pool, MG_PLUGIN)))
		       ? MG_PLUGIN_FILE
		       : MG_PLUGIN;
}

/* Makes `line` our only line, which lists the plugin as `name`. A NULL line removes ours. */
static int rewrite(struct cli *cli, struct mg_stack stack, const char *name, const char *line)
{
	struct mg_rewrites rewrites =
		mg_stack_rewrite(cli->pool, &stack, line, cli->slurm.serves_configs);
	bool ok;

	if (cli->pool->failed || !keeps_unread_files(cli, &rewrites))
		return EXIT_PROBLEM;
	if (line)
		mg_check_access(&cli->findings, &stack, &rewrites,
				mg_slurm_plugin(&cli->slurm, name));
	if (cli_report(cli) != EXIT_FINE)
		return EXIT_PROBLEM;
	ok = cli_option(cli, "dry-run") || write_all_or_none(cli, &rewrites, line != NULL);
	if (ok)
		show(cli, &rewrites);
	/* Read the files again, since rewriting our line has removed its carriage return. */
	stack = mg_stack_read(cli->pool, cli->slurm.plugstack);
	if (line)
		mg_check_encoding(&cli->findings, &stack, ok ? MG_WARN : MG_REFUSE);
	cli_report(cli);
	return ok ? EXIT_FINE : EXIT_PROBLEM;
}

/* NULL `arguments` remove the line. */
static int change(struct cli *cli, const struct mg_list *arguments)
{
	const struct mg_slurm *slurm = &cli->slurm;
	struct mg_list words = { .pool = cli->pool };
	struct mg_stack stack;
	const char *name;

	cli->slurm = mg_slurm_find(&cli->env);
	if (!cli_has_slurm(cli))
		return EXIT_PROBLEM;
	if (slurm->conf_is_a_copy)
		return cli_fail(
			cli, "%s is a copy that Slurm will overwrite; run this on the controller",
			slurm->conf);
	/* Held until exit, so that two runs at once cannot each add a line. */
	flock(open(mg_dirname(cli->pool, slurm->conf), O_RDONLY | O_CLOEXEC), LOCK_EX);
	stack = mg_stack_read(cli->pool, slurm->plugstack);
	if (stack.error)
		return cli_fail(cli, "%s", stack.error);
	if (!arguments)
		return rewrite(cli, stack, NULL, NULL);
	name = name_to_list(cli, stack.ours);
	if (strpbrk(name, " \t#"))
		return cli_fail(cli, "plugstack.conf cannot hold the path %s; install elsewhere",
				name);
	/* A required plugin that cannot load would stop every job. */
	if (!mg_check_build(&cli->findings, slurm, name, mg_now() + MG_SRUN_SECONDS))
		return cli_report(cli);
	mg_list_extend(&words,
		       MG_WORDS(cli_option(cli, "required") ? "required" : "optional", name));
	mg_list_extend(&words, mg_items(*arguments));
	return rewrite(cli, stack, name, mg_join(&words, " "));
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
