// SPDX-License-Identifier: GPL-2.0-or-later
/* enable, set and disable. */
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

/*
 * Makes `line` our only line, or with NULL removes it. If `name` is given, srun must then load the
 * plugin of that name.
 */
static int rewrite(struct cli *cli, struct mg_stack stack, const char *name, const char *line)
{
	struct mg_rewrites rewrites =
		mg_stack_rewrite(cli->pool, &stack, line, cli->slurm.serves_configs);
	bool ok;

	if (cli->pool->failed || !keeps_unread_files(cli, &rewrites))
		return EXIT_PROBLEM;
	if (name)
		mg_check_access(&cli->findings, &stack, &rewrites,
				mg_slurm_plugin(&cli->slurm, name));
	if (cli_report(cli) != EXIT_FINE)
		return EXIT_PROBLEM;
	ok = cli_option(cli, "dry-run") || write_all_or_none(cli, &rewrites, name != NULL);
	if (ok)
		show(cli, &rewrites);
	/* Read the files again, since rewriting our line has removed its carriage return. */
	stack = mg_stack_read(cli->pool, cli->slurm.plugstack);
	if (line)
		mg_check_encoding(&cli->findings, &stack, ok ? MG_WARN : MG_REFUSE);
	cli_report(cli);
	return ok ? EXIT_FINE : EXIT_PROBLEM;
}

/* Says why if the files cannot be changed from here. */
static bool read_stack(struct cli *cli, struct mg_stack *stack)
{
	const struct mg_slurm *slurm = &cli->slurm;

	cli->slurm = mg_slurm_find(&cli->env);
	if (!cli_has_slurm(cli))
		return false;
	if (slurm->conf_is_a_copy) {
		cli_say(cli, "%s is a copy that Slurm will overwrite; run this on the controller",
			slurm->conf);
		return false;
	}
	/* Held until exit, so that two runs at once cannot each add a line. */
	flock(open(mg_dirname(cli->pool, slurm->conf), O_RDONLY | O_CLOEXEC), LOCK_EX);
	*stack = mg_stack_read(cli->pool, slurm->plugstack);
	if (stack->error)
		cli_say(cli, "%s", stack->error);
	return !stack->error;
}

static const char *key_of(struct mg_pool *pool, const char *argument)
{
	return mg_lower(pool, mg_before(pool, argument, "="));
}

/* The arguments of our line for which the command has no operand. */
static struct mg_list other_arguments(const struct cli *cli, const struct mg_stack_line *line)
{
	struct mg_list keys = { .pool = cli->pool };
	struct mg_list others = { .pool = cli->pool };

	MG_EACH_TEXT (operand, cli->operands)
		mg_list_add(&keys, key_of(cli->pool, operand));
	for (size_t i = 0; line && i < line->args.count; i++)
		if (!mg_list_has(&keys, key_of(cli->pool, line->args.items[i])))
			mg_list_add(&others, line->args.items[i]);
	return others;
}

static const char *line_of(bool required, const char *name, const struct mg_list *arguments)
{
	return mg_format(arguments->pool, "%s %s%s%s", required ? "required" : "optional", name,
			 arguments->count > 0 ? " " : "", mg_join(arguments, " "));
}

static int enable(struct cli *cli)
{
	struct mg_settings settings =
		mg_settings_of_site(cli->pool, cli->operands.items, cli->operands.count);
	struct mg_stack stack;
	struct mg_list dropped;
	const char *name;
	int status;

	if (settings.site_errors.count > 0)
		return cli_usage_error(cli, "%s", settings.site_errors.items[0]);
	if (!read_stack(cli, &stack))
		return EXIT_PROBLEM;
	name = name_to_list(cli, stack.ours);
	if (strpbrk(name, " \t#"))
		return cli_fail(cli, "plugstack.conf cannot hold the path %s; install elsewhere",
				name);
	/* A required plugin that cannot load would stop every job. */
	if (!mg_check_build(&cli->findings, &cli->slurm, name, mg_now() + MG_SRUN_SECONDS))
		return cli_report(cli);
	mg_check_arguments(&cli->findings, &cli->slurm, &settings);
	dropped = other_arguments(cli, stack.ours);
	status = rewrite(cli, stack, name,
			 line_of(cli_option(cli, "required"), name, &settings.site_arguments));
	if (status == EXIT_FINE && dropped.count > 0)
		cli_print(cli,
			  "%sdropped %s; mpiguard set changes some arguments and keeps the rest",
			  cli_option(cli, "dry-run") ? "would have " : "", mg_join(&dropped, " "));
	return status;
}

static bool is_removal(struct mg_pool *pool, const char *operand)
{
	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++)
		if (mg_equal(key_of(pool, operand), mg_setting_table[which].site_key))
			return mg_equal(mg_after(operand, "="), "");
	return false;
}

static bool has_all(const struct mg_list *list, const struct mg_list *items)
{
	MG_EACH_TEXT (item, *items)
		if (!mg_list_has(list, item))
			return false;
	return true;
}

/* This must work in an emergency, so nothing is checked but what it is given. */
static int set(struct cli *cli)
{
	struct mg_list values = { .pool = cli->pool };
	struct mg_settings settings;
	struct mg_list arguments;
	struct mg_stack stack;

	MG_EACH_TEXT (operand, cli->operands)
		if (!is_removal(cli->pool, operand))
			mg_list_add(&values, operand);
	settings = mg_settings_of_site(cli->pool, values.items, values.count);
	if (settings.site_errors.count > 0)
		return cli_usage_error(cli, "%s", settings.site_errors.items[0]);
	if (cli->operands.count == 0 && !cli_option(cli, "optional"))
		return cli_usage_error(cli,
				       "give what is to change, as in: mpiguard set check=warn");
	if (!read_stack(cli, &stack))
		return EXIT_PROBLEM;
	if (!stack.ours)
		return cli_fail(cli, "%s does not list mpiguard; run mpiguard enable",
				cli->slurm.plugstack);
	mg_check_arguments(&cli->findings, &cli->slurm, &settings);
	arguments = other_arguments(cli, stack.ours);
	mg_list_extend(&arguments, mg_items(settings.site_arguments));
	/* The same words in another order are no change. */
	if (arguments.count == stack.ours->args.count && has_all(&stack.ours->args, &arguments))
		arguments = stack.ours->args;
	return rewrite(cli, stack, NULL,
		       line_of(stack.ours->required && !cli_option(cli, "optional"),
			       stack.ours->path, &arguments));
}

static int disable(struct cli *cli)
{
	struct mg_stack stack;

	if (cli->operands.count > 0)
		return cli_usage_error(cli, "disable takes no %s", cli->operands.items[0]);
	return read_stack(cli, &stack) ? rewrite(cli, stack, NULL, NULL) : EXIT_PROBLEM;
}

static const struct cli_option enable_options[] = {
	{ "required", NULL, "stop every job if the plugin cannot load (not recommended)" },
	{ "dry-run", NULL, "show the changes and make none" },
	{ 0 },
};

static const struct cli_option set_options[] = {
	{ "optional", NULL, "also make the plugin optional, if it is required" },
	{ "dry-run", NULL, "show the changes and make none" },
	{ 0 },
};

const struct cli_command cli_enable = {
	"enable", "[KEY=VALUE...]", "List the plugin in plugstack.conf, with only these arguments",
	enable, enable_options
};
const struct cli_command cli_set = { "set", "KEY=VALUE...",
				     "Change these arguments and keep the rest; KEY= removes one",
				     set, set_options };
const struct cli_command cli_disable = { "disable", "", "Remove the plugin from plugstack.conf",
					 disable, enable_options + 1 };
