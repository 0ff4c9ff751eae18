// SPDX-License-Identifier: GPL-2.0-or-later
/* Command substitutions: those that find a path are evaluated, and queries give unknown text. */
#include "shell.h"

#define PATH_TOOLS "dirname basename readlink realpath pwd"
#define QUERY_TOOLS "nproc uname expr echo nvidia-smi lscpu wc cut tr grep awk sed head tail"

static const char *physical(struct shell *sh, const char *path)
{
	path = mg_path_in(sh->pool, sh->result.folder, path);
	if (is_known(path) && !mg_list_has(&sh->result.paths, path))
		mg_list_add(&sh->result.paths, path);
	return mg_or(mg_realpath(sh->pool, path), MG_UNKNOWN_TEXT);
}

/* The shell resolves ".." in the text, without following links. */
const char *mg_sh_folder(struct shell *sh, const char *path)
{
	const char *full = mg_path_in(sh->pool, sh->result.folder, mg_or(path, "."));
	struct mg_list parts;
	size_t kept = 0;

	if (*full != '/')
		full = mg_path_in(sh->pool, mg_current_folder(sh->pool), full);
	if (*full != '/' || !mg_sh_spend(sh, strlen(full)))
		return MG_UNKNOWN_TEXT;
	parts = mg_split(sh->pool, full, "/");
	for (size_t i = 0; i < parts.count; i++) {
		if (mg_equal(parts.items[i], ".."))
			kept -= kept > 0;
		else if (!mg_equal(parts.items[i], "."))
			parts.items[kept++] = parts.items[i];
	}
	parts.count = kept;
	return mg_format(sh->pool, "/%s", mg_join(&parts, "/"));
}

/* The one word after the name and any of these options, or NULL. */
static const char *operand(const struct mg_list *words, const char *options)
{
	size_t i = 1;

	while (i < words->count && mg_among(words->items[i], options))
		i++;
	if (i + 1 != words->count || !*words->items[i] || *words->items[i] == '-')
		return NULL;
	return words->items[i];
}

const char *mg_sh_cd_target(struct shell *sh, const struct mg_list *words)
{
	const char *path = operand(words, "-- -P -L");

	if (!path || !is_known(path) ||
	    (!is_one_of(*path, "/.") && mg_is_set(mg_sh_get(sh, "CDPATH"))))
		return NULL;
	path = mg_list_has(words, "-P") ? physical(sh, path) : path;
	return is_known(path) ? path : NULL;
}

static const char *pwd(struct shell *sh, const struct mg_list *words, const char *path)
{
	const char *folder = mg_sh_folder(sh, path);
	const char *real = physical(sh, folder);

	return mg_list_has(words, "-P") || !is_known(real) ? real : folder;
}

static const char *without_end_slashes(struct shell *sh, const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	return mg_strndup(sh->pool, path, length);
}

/* NULL if it cannot be told. */
static const char *evaluate(struct shell *sh, const struct mg_list *words)
{
	const char *name = mg_list_array(words)[0];
	const char *path = operand(words, mg_among(name, "readlink realpath") ? "-- -f -e" : "--");

	if (mg_equal(name, "pwd"))
		return pwd(sh, words, NULL);
	if (!path || !is_known(path))
		return NULL;
	if (mg_equal(name, "realpath") ||
	    (mg_equal(name, "readlink") && (mg_list_has(words, "-f") || mg_list_has(words, "-e"))))
		return physical(sh, path);
	path = without_end_slashes(sh, path);
	if (mg_equal(name, "dirname"))
		return without_end_slashes(sh, mg_dirname(sh->pool, path));
	return mg_equal(name, "basename") ? mg_or(mg_basename(path), "/") : NULL;
}

static void check_query(struct shell *sh, const struct mg_list *words)
{
	const char *name = mg_list_array(words)[0];

	if (!mg_among(name, PATH_TOOLS " " QUERY_TOOLS))
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	for (size_t i = 1; i < words->count; i++) {
		const char *word = words->items[i];

		if (mg_equal(name, "uname") &&
		    (mg_starts(word, "--") ? mg_among(word, "--a* --n*") : !!strpbrk(word, "an")))
			mg_sh_stop(sh, MG_STOP_RANK);
		if ((mg_equal(name, "sed") && mg_among(word, "-i* --in*")) ||
		    (mg_equal(name, "awk") && (strstr(word, "system") || strstr(word, "getline"))))
			mg_sh_stop(sh, MG_STOP_SYNTAX);
		sh->local_reads += mg_starts(word, "/proc/self");
	}
}

/* Adds the words to `all` too. */
static struct mg_list read_command(struct shell *sh, struct mg_list *all)
{
	struct shell_words words;

	mg_sh_skip(sh, true);
	words = mg_sh_words(sh);
	if (words.writes_file)
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	mg_list_extend(all, mg_list_array(&words.list));
	return words.list;
}

static const char *read_commands(struct shell *sh, struct mg_list *all)
{
	struct mg_list words = read_command(sh, all);
	const char *text;

	if (mg_equal(mg_list_array(&words)[0], "cd")) {
		text = mg_sh_cd_target(sh, &words);
		if (!mg_sh_take(sh, "&&"))
			mg_sh_expect(sh, ";");
		words = read_command(sh, all);
		if (!mg_equal(mg_list_array(&words)[0], "pwd"))
			mg_sh_stop(sh, MG_STOP_SYNTAX);
		return text ? pwd(sh, &words, text) : NULL;
	}
	check_query(sh, &words);
	text = evaluate(sh, &words);
	while (mg_sh_take(sh, "|")) {
		words = read_command(sh, all);
		check_query(sh, &words);
		text = NULL;
	}
	return text;
}

const char *mg_sh_substitute(struct shell *sh, const char *end)
{
	struct mg_list all = { .pool = sh->pool };
	size_t local_reads = sh->local_reads;
	bool outer = sh->in_backquotes;
	const char *text;

	/* Between backquotes the shell removes backslashes before it parses. */
	if (*end == '`' && sh->at[strcspn(sh->at, "`\\")] != '`')
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	sh->in_backquotes |= *end == '`';
	text = read_commands(sh, &all);
	sh->in_backquotes = outer;
	mg_sh_take(sh, ";");
	mg_sh_skip(sh, true);
	mg_sh_expect(sh, end);
	sh->queries += !text || !is_known(text);
	return text ? text : mg_sh_unknown(sh, local_reads, mg_join(&all, " "));
}
