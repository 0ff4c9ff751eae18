// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the MPI program among a script's commands, and asks whether every task runs it alike. */
#include "shell.h"

#define TRY_WORK 16384

static bool is_same_command(const struct mg_chain *a, const struct mg_chain *b)
{
	size_t i = 0;

	while (mg_equal(a->arguments[i], b->arguments[i]))
		i++;
	return mg_equal(a->path, b->path) && !a->arguments[i] && !b->arguments[i];
}

/* Several runs are one job if they are the same command, in branches or after an exec. */
static void note_run(struct mg_scan *scan, const struct mg_chain *run, bool is_exec)
{
	struct mg_chain *first = &scan->program;
	bool by_choice = scan->block.by_rank || scan->block.by_command;

	if (run->doubt)
		mg_chain_doubt(first, run->doubt, run->doubt_place);
	if (!is_same_command(first, run))
		mg_chain_doubt(first, scan->block.by_rank ? MG_STOP_RANK : MG_STOP_COMMANDS,
			       run->place);
	if (scan->some_leave || (scan->goes_on && (scan->runs_in_all || !scan->block.conditional)))
		mg_chain_doubt(first, MG_STOP_COMMANDS, run->place);
	scan->runs_by_choice = scan->runs++ == 0 && by_choice;
	scan->runs_in_all |= !scan->block.conditional;
	scan->goes_on = !is_exec;
}

void mg_sh_try(struct mg_scan *scan, const char *const *words, const struct mg_env *env,
	       const char *input, bool is_exec)
{
	struct mg_chain *own = scan->chain;
	struct mg_chain chain;
	bool starts_mpi;

	if (!mg_sh_spend(scan, TRY_WORK))
		return;
	chain = *own;
	chain.env = mg_env_copy(&own->env);
	chain.links = (struct mg_list){ .pool = scan->pool };
	mg_list_extend(&chain.links, mg_items(own->links));
	for (size_t i = 0; i < env->count; i++)
		mg_env_set(&chain.env, env->items[i].name, env->items[i].value, NULL);
	if (scan->block.in_loop)
		mg_chain_doubt(&chain, MG_STOP_LOOP, NULL);
	mg_chain_doubt_input(&chain, scan->chain->dir, NULL);
	for (const char *const *word = words; *word; word++)
		if (mg_list_has(&scan->rank_files, mg_basename(mg_or(mg_after(*word, "="), *word))))
			input = MG_RANK_TEXT;
	if (mg_sh_has_rank(scan, input) || mg_list_has(&scan->rank_files, mg_basename(input)))
		mg_chain_doubt(&chain, MG_STOP_RANK, NULL);
	mg_follow_command(&chain, words);
	starts_mpi = !chain.stop && chain.path && chain.setup->starts_mpi(&chain);
	if (starts_mpi && mg_asks_for_help(chain.arguments)) {
		starts_mpi = false;
		chain.words_read = SIZE_MAX;
		scan->others++;
	}
	/* The result depends on every command, whether or not that is the program. */
	mg_chain_copy_dependencies(own, &chain);
	if (scan->runs == 0 && (starts_mpi || chain.position > 0 || scan->program.position == 0))
		scan->program = chain;
	if (starts_mpi) {
		note_run(scan, &chain, is_exec);
	} else {
		scan->others += scan->block.conditional && chain.position == 0 ? 2 : 1;
		scan->some_leave |= is_exec && scan->block.by_rank;
		own->supplies_files = true;
	}
	if (chain.stop == MG_STOP_LIMIT)
		mg_chain_stop(own, chain.stop, chain.stop_place);
	mg_chain_enter(own, own->dir);
}

static struct mg_scan scan_script(struct mg_chain *chain, const struct mg_script *script)
{
	struct mg_pool *pool = chain->env.pool;
	struct mg_list arguments = { .pool = pool };
	struct mg_scan scan = {
		chain, pool, mg_env_from(pool, NULL), { pool }, script->exports_all
	};

	for (const char *const *word = script->arguments + 1; *word; word++)
		mg_list_add(&arguments, mg_or(*word, MG_UNKNOWN_TEXT));
	mg_env_set(&scan.variables, "@", mg_join(&arguments, FIELD_END), NULL);
	mg_env_set(&scan.variables, "0", *script->arguments, NULL);
	mg_env_set(&scan.variables, "BASH_SOURCE", *script->arguments, NULL);
	chain->place = script->name;
	if (script->is_bash && mg_is_set(mg_chain_variable(chain, "BASH_ENV")))
		mg_sh_source(&scan, mg_chain_variable(chain, "BASH_ENV"));
	mg_sh_read(&scan, script->text, script->name);
	return scan;
}

void mg_read_settings_script(struct mg_chain *chain, struct mg_script script)
{
	script.arguments = MG_WORDS("sh");
	if (script.text && !chain->stop)
		scan_script(chain, &script);
}

void mg_follow_script(struct mg_chain *chain, const struct mg_script *script)
{
	struct mg_scan scan = scan_script(chain, script);
	struct mg_chain *program = &scan.program;
	/* A program of the command line's that this node lacks is still the program. */
	bool is_absent = !program->path && program->position > 0;

	if (!chain->stop && scan.runs == 0 && scan.others != 1 && !is_absent)
		mg_chain_stop(chain, MG_STOP_NO_COMMAND, script->name);
	if (chain->stop) {
		chain->words_read = SIZE_MAX;
		/* The chain ends with the script itself. */
		if (chain->links.count > 0)
			chain->links.items[--chain->links.count] = NULL;
		return;
	}
	if (scan.runs_by_choice || (scan.some_leave && !scan.runs_in_all))
		mg_chain_doubt(program, MG_STOP_COMMANDS, program->place);
	program->may_not_run |= scan.runs == 1 && !scan.runs_in_all;
	mg_chain_copy_dependencies(program, chain);
	*chain = *program;
	mg_chain_enter(chain, chain->dir);
}
