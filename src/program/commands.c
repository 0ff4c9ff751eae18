// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands by which a script finds its program, and by which the rank can travel. */
#include "shell.h"

/* These start no program and supply no file. */
#define HARMLESS                                                                                   \
	": true echo printf ulimit umask trap wait sleep date hostname mkdir shopt setopt alias "  \
	"break continue return limit unlimit"
#define DECLARE "export declare typeset local readonly"

static const char *joined(struct mg_scan *scan, const char *const *words, const char *separator)
{
	struct mg_list list = { .pool = scan->pool };

	mg_list_extend(&list, words);
	return mg_join(&list, separator);
}

/* Marks a value with the rank if its branch depends on the rank, or the old value carried it. */
static const char *in_branch(struct mg_scan *scan, const char *value, const char *before)
{
	const char *arguments = mg_or(mg_env_get(&scan->variables, "@"), "");
	/* A branch may put a tool before a command, whose own words then stay unmarked. */
	const char *kept = before && *before && mg_ends(value, before) ? before
			   : mg_ends(value, arguments)		       ? arguments
								       : "";

	if (mg_after(value, MG_RANK_TEXT) ||
	    !(scan->block.by_rank || mg_after(before, MG_RANK_TEXT)))
		return value;
	return mg_format(scan->pool, "%.*s" FIELD_END MG_RANK_TEXT FIELD_END "%s",
			 (int)(strlen(value) - strlen(kept)), value, kept);
}

static void assign(struct mg_scan *scan, const char *name, const char *value, bool exports)
{
	struct mg_env *env = &scan->chain->env;
	const char *before = mg_or(mg_env_get(&scan->variables, name), mg_env_get(env, name));

	exports |= mg_env_get(env, name) || (scan->exports_all && *name != '@');
	scan->chain->unsure |= scan->block.conditional && mg_among(name, MG_SEARCH_VARIABLES);
	value = in_branch(scan, mg_or(value, ""), before);
	/* A branch that may not be taken can add to a value. Otherwise the usual one stays. */
	if (scan->block.conditional && !scan->block.in_loop && *name != '@' && mg_is_set(before) &&
	    !strpbrk(value, MG_MARKS) && !mg_after(value, before))
		value = before;
	mg_env_set(&scan->variables, name, NULL, NULL);
	mg_env_set(exports ? env : &scan->variables, name, value, NULL);
}

/* Makes NAME=VALUE, NAME+=VALUE or NAME[INDEX]=VALUE, and returns the name. Otherwise NULL. */
static const char *take_assignment(struct mg_scan *scan, const char *word, bool exports)
{
	const char *name = mg_strndup(scan->pool, word, mg_sh_name_length(word));
	const char *sign = word + strlen(name);
	bool adds = mg_starts(sign, "+=") || (*sign == '[' && mg_after(sign, "]="));

	if (!*name || (*sign != '=' && !adds))
		return NULL;
	assign(scan, name,
	       mg_format(scan->pool, "%s%s%s%s", adds ? mg_or(mg_sh_value(scan, name), "") : "",
			 mg_after(word, "=(") ? FIELD_END : "",
			 mg_sh_expand(scan, mg_after(word, "=")),
			 *sign == '[' && mg_sh_has_rank(scan, sign) ? MG_RANK_TEXT : ""),
	       exports);
	return name;
}

/* Reads a function's body or a sourced file, with one variable changed for that time. */
static void call(struct mg_scan *scan, const char *text, const char *variable, const char *value)
{
	const char *before = mg_env_get(&scan->variables, variable);

	mg_env_set(&scan->variables, variable, value, NULL);
	mg_sh_read(scan, text, NULL);
	mg_env_set(&scan->variables, variable, before, NULL);
}

void mg_sh_source(struct mg_scan *scan, const char *path)
{
	const char *text = mg_chain_read_script(scan->chain, path);

	if (text)
		call(scan, text, "BASH_SOURCE", path);
	else if (mg_after(path, MG_RANK_TEXT))
		mg_chain_doubt(scan->chain, MG_STOP_VARIABLE, NULL);
	scan->chain->unsure |= !text;
}

/* Skips `count` arguments. For -1 it skips the script's own options, up to the first program. */
static const char *const *later_arguments(struct mg_scan *scan, long count)
{
	struct mg_list all = mg_split(scan->pool, mg_sh_value(scan, "@"), FIELD_END);
	const char *const *rest = mg_items(all);

	while (*rest &&
	       (count >= 0 ? rest - all.items < count
			   : !strpbrk(*rest, MG_MARKS) && !mg_chain_find(scan->chain, *rest)))
		rest++;
	mg_chain_note_words(scan->chain, rest, count < 0);
	return *rest || count >= 0 ? rest : mg_items(all);
}

static void change_dir(struct mg_scan *scan, const char *name)
{
	const char *before = scan->chain->dir;
	const char *dir = in_branch(scan, mg_path_in(scan->pool, before, name),
				    scan->block.conditional ? before : NULL);

	if (mg_equal(name, "-"))
		dir = mg_or(mg_env_get(&scan->variables, "-"), before);
	else if (scan->block.conditional && !strpbrk(dir, MG_MARKS) &&
		 !mg_chain_has(scan->chain, dir))
		return;
	mg_chain_enter(scan->chain, dir);
	if (!mg_equal(scan->block.opener, "("))
		mg_env_set(&scan->variables, "-", before, NULL);
}

/* Takes one of the shell's own commands that set something. Tells whether it was one. */
static bool take_setting(struct mg_scan *scan, const char *const *words)
{
	const char *const *operands = words + 1;
	const char *operand;

	while (mg_starts(*operands, "-") && (*operands)[1])
		operands += 1 + (mg_ends(*operands, "o") && operands[1]);
	operand = joined(scan, operands, "");
	if (mg_among(*words, "cd pushd popd")) {
		mg_chain_note_words(scan->chain, operands, 1);
		change_dir(scan, mg_equal(*words, "popd") ? "-" : operand);
	} else if (mg_among(*words, "source .")) {
		mg_chain_note_words(scan->chain, operands, 1);
		mg_sh_source(scan,
			     mg_after(operand, MG_RANK_TEXT) ? operand : mg_or(*operands, "/"));
	} else if (mg_equal(*words, "eval")) {
		scan->chain->words_read = SIZE_MAX;
		if (mg_is_only_marks(operand))
			mg_sh_source(scan, operand);
		mg_sh_read(scan, joined(scan, words + 1, " "), NULL);
	} else if (mg_equal(*words, "set")) {
		if (mg_among(words[1], "-a* -ea* +a") ||
		    mg_equal(words[1] ? words[2] : NULL, "allexport"))
			scan->exports_all = mg_starts(words[1], "-");
		if (*operands && **operands != '+')
			assign(scan, "@", joined(scan, operands, FIELD_END), false);
	} else if (mg_equal(*words, "shift")) {
		long count = scan->block.conditional ? -1 : mg_number(mg_or(operand, "1"));

		assign(scan, "@",
		       mg_after(operand, MG_RANK_TEXT)
			       ? operand
			       : joined(scan, later_arguments(scan, count), FIELD_END),
		       false);
	} else if (mg_equal(*words, "getopts")) {
		assign(scan, "OPTARG", *later_arguments(scan, -1), false);
	} else if (mg_equal(*words, "unset")) {
		for (; *operands; operands++) {
			mg_chain_note_unset(scan->chain, *operands, NULL);
			assign(scan, *operands, NULL, false);
		}
	} else if (mg_among(*words, "module ml spack") || mg_equal(words[1], "activate")) {
		scan->chain->unsure = true;
	} else {
		return mg_among(*words, HARMLESS) &&
		       /* Without -p, mkdir is a lock that only one task gets. */
		       (!mg_equal(*words, "mkdir") || operands > words + 1);
	}
	return true;
}

/* Takes a command such as read or let, which sets variables to values that are not computed. */
static bool take_result(struct mg_scan *scan, const char *const *written, const char *input)
{
	bool computes = mg_among(*written, "let ((*");
	const char *value =
		mg_sh_has_rank(scan, joined(scan, written, " ")) || mg_sh_has_rank(scan, input)
			? MG_RANK_TEXT
		: computes ? MG_UNKNOWN_TEXT
			   : MG_OUTPUT_TEXT;

	if (!computes && !mg_among(*written, "read mapfile readarray for select") &&
	    !(mg_equal(*written, "printf") && mg_equal(written[1], "-v")))
		return false;
	for (const char *const *word = written + (**written != '(');
	     *word && !mg_equal(*word, "in"); word++) {
		const char *name = *word + strspn(*word, "(\"' ");
		const char *sign = name + mg_sh_name_length(name);

		sign += strspn(sign, " +-*/");
		if (sign > name && *name != '-' &&
		    (!computes || (sign[0] == '=' && sign[1] != '=')))
			assign(scan, mg_strndup(scan->pool, name, mg_sh_name_length(name)), value,
			       false);
	}
	return true;
}

static bool take_words(struct mg_scan *scan, const char *const *words, struct mg_env *env,
		       const char *input, bool is_exec)
{
	const char *function = mg_env_get(&scan->variables, mg_format(scan->pool, "%s()", *words));

	if ((function || mg_equal(*words, "eval")) && mg_sh_has_rank(scan, input))
		mg_chain_doubt(scan->chain, MG_STOP_RANK, NULL);
	mg_env_set(&scan->variables, "_", strrchr(joined(scan, words, FIELD_END), *FIELD_END),
		   NULL);
	if (take_setting(scan, words))
		return true;
	if (function)
		call(scan, function, "@", joined(scan, words + 1, FIELD_END));
	else if (!mg_among(*words, "[ [[* test false type which command exit mkdir"))
		mg_sh_try(scan, words, env, input, is_exec);
	/* A task that leaves with an error, as for a wrong usage, is no sign of a farm. */
	if (mg_equal(*words, "exit")) {
		scan->some_leave |=
			!scan->runs &&
			(scan->block.by_rank ? mg_number(words[1]) <= 0
					     : scan->block.by_command && mg_equal(words[1], "0"));
		scan->goes_on &= scan->runs_in_all;
	}
	return function || mg_among(*words, "rm cp ln touch chmod");
}

bool mg_sh_command(struct mg_scan *scan, const char *const *written, const char *input)
{
	struct mg_env env = mg_env_from(scan->pool, NULL);
	struct mg_list words = { .pool = scan->pool };
	bool declares = mg_among(*written, DECLARE);
	bool exports = declares && (mg_equal(*written, "export") || mg_equal(written[1], "-x"));
	bool is_exec = false;

	if (take_result(scan, written + mg_starts(*written, "IFS="), input))
		return false;
	for (written += declares; *written; written++) {
		const char *name =
			words.count == 0 ? take_assignment(scan, *written, exports) : NULL;
		bool has_arguments = mg_after(*written, "@") || mg_after(*written, "$*");

		/* Arguments that are passed on whole matter only if the next program reads them. */
		if (has_arguments && (*written)[strspn(*written, "\"${@*}1+")])
			scan->chain->words_read = SIZE_MAX;
		if (name)
			mg_env_set(&env, name, mg_sh_value(scan, name), NULL);
		else if (exports && **written != '-')
			assign(scan, *written, mg_sh_value(scan, *written), true);
		else if (words.count == 0 && mg_among(*written, "exec command env") &&
			 !mg_starts(written[1], "-"))
			is_exec |= mg_equal(*written, "exec");
		else if (strchr("<>", **written))
			mg_list_add(&words, mg_sh_has_rank(scan, *written) ? MG_RANK_TEXT
									   : MG_UNKNOWN_TEXT);
		else if (!declares)
			mg_list_split(&words, mg_sh_expand(scan, *written), FIELD_END);
	}
	/* A word that is not known is taken for a tool, or for nothing, as $PROFILER often is. */
	for (written = mg_items(words); mg_is_only_marks(*written);)
		written++;
	if (*written)
		return take_words(scan, written, &env, input, is_exec);
	/* This is the input of a whole block, or of the rest of the script. */
	if (mg_sh_has_rank(scan, input) &&
	    (is_exec || (scan->closed.opener && scan->runs > scan->closed.runs)))
		mg_chain_doubt(is_exec ? scan->chain : &scan->program, MG_STOP_RANK, NULL);
	return true;
}
