// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads one word of a shell script: quotes, expansions and field splitting. */
#include "shell.h"

struct word {
	struct mg_list *fields; /* NULL if it is not split */
	struct mg_buffer text;
	const char *argument; /* the last one that went into `text` */
	bool quoted;	      /* it is a field even if it is empty */
	bool no_arguments;    /* an empty "$@" is not */
};

static void read_text(struct shell *sh, struct word *word, const char *ends, bool quoted);

static void end_field(struct shell *sh, struct word *word)
{
	const char *text = mg_buffer_text(&word->text);

	if ((*text || word->quoted) && mg_sh_spend(sh, sizeof(text)))
		mg_list_add(word->fields, mg_equal(text, word->argument) ? word->argument : text);
	*word = (struct word){ .fields = word->fields, .text.pool = sh->pool };
}

static void add_bytes(struct shell *sh, struct word *word, const char *text, size_t length,
		      bool quoted)
{
	bool split = word->fields && !quoted;

	for (size_t i = 0; i < length && mg_sh_spend(sh, 1); i++) {
		sh->local_reads += text[i] == MG_LOCAL_RANK_TEXT[0];
		if (split && is_one_of(text[i], " \t\n"))
			end_field(sh, word);
		else if (split && is_one_of(text[i], "*?["))
			mg_append_bytes(&word->text, MG_UNKNOWN_TEXT, 1);
		else
			mg_append_bytes(&word->text, text + i, 1);
	}
}

static void add(struct shell *sh, struct word *word, const char *text, bool quoted)
{
	if (text)
		add_bytes(sh, word, text, strlen(text), quoted);
}

static const char *read_string(struct shell *sh, const char *ends, bool quoted)
{
	struct word word = { .text.pool = sh->pool };

	read_text(sh, &word, ends, quoted);
	return mg_buffer_text(&word.text);
}

static void add_arguments(struct shell *sh, struct word *word, bool quoted, bool joined)
{
	sh->spreads++;
	word->no_arguments = sh->shifted == sh->count && !joined;
	if (joined || sh->shifted == sh->count)
		mg_sh_mark_argument(sh, sh->count + 1);
	for (size_t i = sh->shifted + 1; i <= sh->count && mg_sh_spend(sh, 1); i++) {
		if (!quoted && strpbrk(sh->arguments[i], " \t\n*?["))
			mg_sh_mark_argument(sh, i);
		word->argument = sh->arguments[i];
		word->quoted |= quoted;
		add(sh, word, sh->arguments[i], quoted);
		if (i < sh->count && word->fields && !joined)
			end_field(sh, word);
		else if (i < sh->count)
			add(sh, word, " ", true);
	}
}

static const char *parameter(struct shell *sh, struct word *word, const char *name)
{
	long number = mg_equal(name, "BASH_SOURCE") ? 0 : mg_number(name);
	size_t position = number > 0 ? sh->shifted + (size_t)number : 0;

	if (mg_equal(name, "#")) {
		mg_sh_mark_argument(sh, sh->count + 1);
		return mg_format(sh->pool, "%zu", sh->count - sh->shifted);
	}
	if (number < 0)
		return mg_sh_get(sh, name);
	mg_sh_mark_argument(sh, position);
	if (position > sh->count || !mg_sh_spend(sh, strlen(sh->arguments[position])))
		return NULL;
	sh->local_reads += is_local(sh->arguments[position]);
	return word->argument = sh->arguments[position];
}

static const char *read_name(struct shell *sh, bool braced)
{
	size_t length = mg_sh_name_length(sh->at);
	const char *name;

	if (length == 0 && is_one_of(*sh->at, DIGITS "@*#?$"))
		length = braced && is_one_of(*sh->at, DIGITS) ? strspn(sh->at, DIGITS) : 1;
	name = mg_strndup(sh->pool, sh->at, length);
	mg_sh_advance(sh, length);
	return name;
}

/* The word after -, = or +, which is read even where it is not used. */
static const char *read_alternative(struct shell *sh, enum when when, bool quoted)
{
	enum when outer = sh->when;
	const char *text;

	sh->when = both(outer, when);
	text = read_string(sh, "}", quoted);
	sh->when = outer;
	return text;
}

/* The slash is the one that mg_sh_unknown() puts in a choice of files. */
static bool may_be_empty(const char *value)
{
	return !is_known(value) && !value[strspn(value, MG_UNKNOWN_TEXT MG_LOCAL_RANK_TEXT "/")];
}

static void add_default(struct shell *sh, struct word *word, const char *name, const char *value,
			bool quoted)
{
	bool present = mg_sh_take(sh, ":") ? mg_is_set(value) : value != NULL;
	bool unsure = value && may_be_empty(value);
	size_t local_reads = sh->local_reads;
	char sign = *sh->at;
	const char *text;

	if (!is_one_of(sign, present && !unsure ? "-=+?" : "-=+") ||
	    (sign == '=' && mg_sh_name_length(name) == 0))
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	mg_sh_advance(sh, 1);
	if (unsure) {
		text = read_alternative(sh, is_local(value) ? BY_LOCAL_RANK : MAYBE, quoted);
		sh->local_reads += is_local(value);
		text = mg_sh_unknown(sh, local_reads,
				     sign != '+' && strchr(value, '/') ? value : text);
	} else if (present == (sign != '+')) {
		read_alternative(sh, NEVER, quoted);
		add(sh, word, value, quoted);
		return;
	} else if (sign == '=') {
		text = read_alternative(sh, ALWAYS, quoted);
	} else {
		read_text(sh, word, "}", quoted);
		return;
	}
	if (sign == '=')
		mg_sh_set(sh, name, text);
	add(sh, word, text, quoted);
}

/* The forms of ${...} other than defaults. */
static const char *edited(struct shell *sh, const char *value, size_t local_reads)
{
	const char *slash = value ? strrchr(value, '/') : NULL;

	if (mg_sh_take(sh, "[")) {
		mg_sh_read_names(sh, read_string(sh, "]", true));
		mg_sh_expect(sh, "]");
	} else if (mg_sh_take(sh, "%/*")) {
		if (is_known(value))
			return slash ? mg_strndup(sh->pool, value, (size_t)(slash - value)) : value;
	} else if (mg_sh_take(sh, "##*/")) {
		if (is_known(value))
			return slash ? slash + 1 : value;
	} else {
		return value;
	}
	return mg_sh_unknown(sh, local_reads, value);
}

static void add_parameter(struct shell *sh, struct word *word, bool braced, bool quoted)
{
	size_t local_reads = sh->local_reads;
	const char *name = read_name(sh, braced);
	const char *value;

	if (!*name) {
		mg_sh_stop(sh, MG_STOP_SYNTAX);
		return;
	}
	if (is_one_of(*name, "@*")) {
		add_arguments(sh, word, quoted, quoted && *name == '*');
		return;
	}
	if (braced && mg_equal(name, "BASH_SOURCE"))
		mg_sh_take(sh, "[0]");
	value = parameter(sh, word, name);
	if (braced && is_one_of(*sh->at, ":-=+"))
		add_default(sh, word, name, value, quoted);
	else
		add(sh, word, braced ? edited(sh, value, local_reads) : value, quoted);
}

void mg_sh_arithmetic(struct shell *sh)
{
	struct word word = { .text.pool = sh->pool };
	const char *text;

	for (size_t open = 1; open > 0;) {
		read_text(sh, &word, "()", true);
		add(sh, &word, " ", true);
		if (mg_sh_take(sh, "(")) {
			open++;
		} else {
			mg_sh_expect(sh, ")");
			open--;
		}
	}
	mg_sh_expect(sh, ")");
	text = mg_buffer_text(&word.text);
	/* An assignment in here would change a variable unseen. */
	for (const char *at = text; *at; at++)
		if (mg_starts(at, "++") || mg_starts(at, "--") || mg_starts(at, "<<=") ||
		    mg_starts(at, ">>=") ||
		    (at[1] == '=' && at[2] != '=' && !is_one_of(*at, "=!<>")))
			mg_sh_stop(sh, MG_STOP_SYNTAX);
	mg_sh_read_names(sh, text);
}

static void add_expansion(struct shell *sh, struct word *word, bool quoted)
{
	size_t local_reads = sh->local_reads;

	mg_sh_enter(sh);
	if (mg_sh_take(sh, "${1+\"$@\"}")) {
		add_arguments(sh, word, true, false);
	} else if (mg_sh_take(sh, "$((")) {
		mg_sh_arithmetic(sh);
		add(sh, word, mg_sh_unknown(sh, local_reads, NULL), true);
	} else if (mg_sh_take(sh, "$(")) {
		add(sh, word, mg_sh_substitute(sh, ")"), quoted);
	} else if (mg_sh_take(sh, "`")) {
		add(sh, word, mg_sh_substitute(sh, "`"), quoted);
	} else if (mg_sh_take(sh, "${")) {
		/* The length of a value or of an array. */
		if (*sh->at == '#' && mg_sh_name_length(sh->at + 1) > 0) {
			mg_sh_advance(sh, 1);
			edited(sh, mg_sh_get(sh, read_name(sh, true)), local_reads);
			add(sh, word, mg_sh_unknown(sh, local_reads, NULL), true);
		} else {
			add_parameter(sh, word, true, quoted);
		}
		mg_sh_expect(sh, "}");
	} else if (mg_sh_take(sh, "$")) {
		if (strchr(quoted ? " \t\n\"/" : " \t\n/", *sh->at))
			add(sh, word, "$", true);
		else
			add_parameter(sh, word, false, quoted);
	}
	sh->depth--;
}

static void add_quoted(struct shell *sh, struct word *word)
{
	if (mg_sh_take(sh, "'")) {
		size_t length = strcspn(sh->at, "'\r");

		add_bytes(sh, word, sh->at, length, true);
		mg_sh_advance(sh, length);
		mg_sh_expect(sh, "'");
	} else if (mg_sh_take(sh, "\"")) {
		read_text(sh, word, "\"", true);
		mg_sh_expect(sh, "\"");
	}
	word->quoted |= !word->no_arguments;
	word->no_arguments = false;
}

static void add_character(struct shell *sh, struct word *word, bool quoted)
{
	const char *at = sh->at;
	bool escape = *at == '\\' && at[1] && (!quoted || is_one_of(at[1], "$`\"\\"));

	mg_sh_advance(sh, escape ? 2 : 1);
	if (at[escape] == '\r')
		mg_sh_stop(sh, MG_STOP_LINE_ENDS);
	else if (*at == '{' && at[1] != '}' && word->fields && !quoted)
		add(sh, word, MG_UNKNOWN_TEXT, true); /* bash's {a,b} */
	else
		add_bytes(sh, word, at + escape, 1, quoted || escape);
}

static void read_text(struct shell *sh, struct word *word, const char *ends, bool quoted)
{
	const char *start = sh->at;

	while (!strchr(ends, *sh->at) && !(*sh->at == '`' && sh->in_backquotes)) {
		const char *at = sh->at;

		if (mg_sh_take(sh, "\\\n"))
			continue;
		if (*ends == '}' && mg_sh_take(sh, "\\}")) {
			add(sh, word, "}", true);
		} else if (*at == '"' || (*at == '\'' && !quoted)) {
			add_quoted(sh, word);
		} else if (*at == '$' || *at == '`') {
			add_expansion(sh, word, quoted);
		} else if (*at == '~' && !quoted &&
			   (at == start || (!word->fields && at[-1] == ':'))) {
			const char *home =
				strchr(WORD_ENDS "/:}", at[1]) ? mg_sh_get(sh, "HOME") : NULL;

			mg_sh_advance(sh, 1);
			add(sh, word, mg_or(home, MG_UNKNOWN_TEXT), true);
		} else {
			add_character(sh, word, quoted);
		}
	}
}

/* A rank in single quotes counts too: it is meant for another shell, or for awk. */
static void read_word(struct shell *sh, struct word *word)
{
	const char *start = sh->at;
	const char *written;

	read_text(sh, word, WORD_ENDS, false);
	if (sh->result.stop != MG_FOLLOWED)
		return;
	written = mg_strndup(sh->pool, start, (size_t)(sh->at - start));
	if (mg_mentions_rank(written))
		mg_sh_stop(sh, MG_STOP_RANK);
	sh->local_reads += mg_mentions_local_rank(written);
}

void mg_sh_fields(struct shell *sh, struct mg_list *fields)
{
	struct word word = { .fields = fields, .text.pool = sh->pool };

	read_word(sh, &word);
	end_field(sh, &word);
}

const char *mg_sh_value(struct shell *sh)
{
	struct word word = { .text.pool = sh->pool };

	read_word(sh, &word);
	return mg_buffer_text(&word.text);
}
