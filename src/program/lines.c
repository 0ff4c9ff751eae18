// SPDX-License-Identifier: GPL-2.0-or-later
/* Splits a script into commands, and knows the branches and loops that each stands in. */
#include "shell.h"

#define WORD_ENDS " \t\n;&|()<>"
#define LOOPS "for select while until"

struct reader {
	struct mg_scan *scan;
	const char *at;
	const char *after_documents; /* where the next line starts, after a here-document */
	struct mg_sh_block blocks[DEPTH_LIMIT]; /* the open ones; the first is the caller's */
	const char *starts[DEPTH_LIMIT];
	size_t top;
	bool in_condition;
	const char *function; /* whose body comes next */
};

/* A word as it is written, or an operator, or NULL at the end. */
static const char *next_token(struct reader *reader)
{
	const char *start = reader->at + strspn(reader->at, " \t");
	const char *end;

	while (mg_starts(start, "\\\n"))
		start += 2 + strspn(start + 2, " \t");
	start = *start == '#' ? strchrnul(start, '\n') : start;
	end = start + strspn(start, "0123456789") + (*start == '&');
	if (*start && strchr("(<>", *start) && start[1] == '(')
		end = mg_or(mg_after(mg_sh_find(strchr(start, '(') + 1, ")", 0), ")"),
			    strchr(start, '\0'));
	else if (mg_starts(start, "[[ "))
		end = mg_or(mg_after(start, " ]]"), start + 2);
	else if (*end == '<' || *end == '>')
		end += strspn(end, "<>&|") + mg_starts(end, "<<-");
	else if (*start && strchr(WORD_ENDS, *start))
		end = start + 1 + (strchr("&|", *start) && start[1] == *start) +
		      mg_starts(start, "|&");
	else
		end = mg_sh_find(start, WORD_ENDS, 0);
	reader->at = *start == '\n' && reader->after_documents ? reader->after_documents : end;
	if (*start == '\n')
		reader->after_documents = NULL;
	return *start ? mg_strndup(reader->scan->pool, start, (size_t)(end - start)) : NULL;
}

static const char *here_document(struct reader *reader, const char *delimiter)
{
	const char *start = mg_or(reader->after_documents, strchrnul(reader->at, '\n'));
	const char *end = start;

	for (const char *line = NULL; *end && !mg_equal(line, delimiter);) {
		end += strspn(end, "\n\t");
		line = mg_before(reader->scan->pool, end, "\n");
		end += strlen(line);
	}
	reader->after_documents = end;
	return mg_strndup(reader->scan->pool, start, (size_t)(end - start));
}

static void open_block(struct reader *reader, const char *opener)
{
	struct mg_sh_block *block = &reader->scan->block;

	if (reader->top + 1 == DEPTH_LIMIT) {
		mg_chain_stop(reader->scan->chain, MG_STOP_LIMIT, NULL);
		return;
	}
	reader->in_condition = !mg_among(opener, "( {");
	block->opener = opener;
	block->conditional |= reader->in_condition;
	block->in_loop |= mg_among(opener, LOOPS);
	block->function = mg_or(block->function, reader->function);
	block->dir = reader->scan->chain->dir;
	block->runs = reader->scan->runs;
	block->has_rank = false;
	reader->function = NULL;
	reader->blocks[++reader->top] = *block;
	reader->starts[reader->top] = reader->at - strlen(opener);
}

static void close_block(struct reader *reader)
{
	struct mg_scan *scan = reader->scan;
	const struct mg_sh_block *block = &reader->blocks[reader->top];
	const char *start = reader->starts[reader->top];

	if (reader->top == 0) {
		mg_chain_stop(scan->chain, MG_STOP_SYNTAX, NULL);
		return;
	}
	scan->closed = *block;
	reader->blocks[--reader->top].has_rank |= block->has_rank;
	scan->block = reader->blocks[reader->top];
	if (block->function && !scan->block.function)
		mg_env_set(&scan->variables, mg_format(scan->pool, "%s()", block->function),
			   mg_strndup(scan->pool, start, (size_t)(reader->at - start)), NULL);
	if (mg_equal(block->opener, "("))
		mg_chain_enter(scan->chain, block->dir);
}

/* Tells whether a command's first word is a keyword that only gives the script its shape. */
static bool take_keyword(struct reader *reader, const char *word)
{
	if (mg_among(word, "( { if case " LOOPS))
		open_block(reader, word);
	else if (mg_among(word, "} fi esac done"))
		close_block(reader);
	else if (mg_among(word, "then do elif"))
		reader->in_condition = mg_equal(word, "elif");
	else if (mg_equal(word, "function"))
		reader->function = next_token(reader);
	else
		return mg_among(word, "else ! time");
	return !mg_among(word, "case for select");
}

struct command {
	struct mg_list words;
	const char *input;
	const char *output;
	const char *end; /* the operator after it */
};

static struct command next_command(struct reader *reader)
{
	struct mg_scan *scan = reader->scan;
	struct command command = { .words.pool = scan->pool };
	const char *token;

	while ((token = next_token(reader)) && mg_sh_spend(scan, strlen(token))) {
		const char *sign = token + strspn(token, "0123456789&");
		bool in_case = mg_equal(scan->block.opener, "case");

		if (mg_ends(token, "\r")) {
			mg_chain_stop(scan->chain, MG_STOP_LINE_ENDS, NULL);
		} else if (mg_among(sign, "<< <<-")) {
			command.input = here_document(
				reader, mg_sh_expand(scan, mg_or(next_token(reader), "")));
		} else if ((*sign == '<' || *sign == '>') && sign[1] != '(') {
			*(*sign == '<' ? &command.input : &command.output) = next_token(reader);
		} else if (mg_equal(token, "(") && reader->at[strspn(reader->at, " ")] == ')') {
			next_token(reader);
			reader->function = mg_or(*mg_items(command.words), reader->function);
			command.words = (struct mg_list){ .pool = scan->pool };
		} else if (in_case && mg_equal(token, "(") &&
			   mg_ends(mg_before(scan->pool, reader->at, " \t\n"), ")")) {
			continue;
		} else if (command.words.count > 0 || !take_keyword(reader, token)) {
			if (mg_among(token, "\n ; & && || | |& ( )"))
				break;
			mg_list_add(&command.words, token);
		}
	}
	command.end = token;
	return command;
}

/* Notes the file that a command writes the rank into, if all tasks give it the same name. */
static void note_written_file(struct mg_scan *scan, const struct command *command)
{
	const char *const *words = mg_items(command->words);
	const char *name = mg_basename(*words);
	bool writes_last = mg_among(name, "cp ln rsync tee") ||
			   (mg_equal(name, "sed") && mg_starts(words[1], "-i"));
	const char *file = writes_last ? words[command->words.count - 1] : command->output;

	file = file ? mg_sh_expand(scan, file) : NULL;
	if (!file || mg_starts(file, "/dev/") || mg_number(file) >= 0 ||
	    mg_after(file, MG_RANK_TEXT))
		return;
	mg_list_add(&scan->rank_files, mg_basename(file));
	/* These make input files, which the program may read without being given their names. */
	if (mg_among(name, "cp ln rsync sed awk envsubst"))
		mg_chain_doubt(scan->chain, MG_STOP_RANK, NULL);
}

/* Returns what the command passes down a pipe, as it is written. */
static const char *take_command(struct reader *reader, const struct command *command,
				const char *piped)
{
	struct mg_scan *scan = reader->scan;
	const char *const *words = mg_items(command->words);
	const char *input = mg_or(command->input, piped);
	const char *text =
		mg_format(scan->pool, "%s %s", mg_join(&command->words, " "), mg_or(input, ""));
	bool is_case = mg_equal(*words, "case");
	bool is_pattern = mg_equal(scan->block.opener, "case") && mg_equal(command->end, ")");
	bool has_rank = mg_sh_has_rank(scan, text) || (!*words && scan->closed.has_rank);
	bool is_setting = !is_case && (is_pattern || mg_sh_command(scan, words, input));
	/* Every task has a rank, so asking whether it is set tells no task from another. */
	bool is_test = mg_among(mg_before(scan->pool, text, " "), "[ [[ test case for select ((*");
	struct mg_list tested = mg_split(scan->pool, text, "[] \"${}!");

	if (is_test && tested.count == 2 && mg_among(tested.items[0], "-n -z") &&
	    mg_is_rank_variable(mg_before(scan->pool, tested.items[1], "+:-")))
		has_rank = false;
	if (has_rank)
		note_written_file(scan, command);
	reader->blocks[reader->top].has_rank = scan->block.has_rank |= has_rank;
	scan->closed = (struct mg_sh_block){ 0 };
	if (reader->in_condition || (mg_among(command->end, "&& ||") && !is_setting)) {
		scan->block.by_rank |= has_rank;
		scan->block.by_command |= !is_test && !is_setting;
	}
	scan->block.conditional |=
		mg_equal(command->end, "||") || (mg_equal(command->end, "&&") && !is_setting);
	if (reader->in_condition)
		reader->blocks[reader->top] = scan->block;
	reader->in_condition &= !is_case;
	return mg_among(command->end, "| |&") && has_rank ? MG_RANK_TEXT : NULL;
}

void mg_sh_read(struct mg_scan *scan, const char *text, const char *name)
{
	struct reader *reader = mg_alloc(scan->pool, 1, sizeof(*reader));
	struct command command = { .end = "" };
	const char *counted = text;
	const char *piped = NULL;
	size_t line = 1;

	if (!reader || strlen(text) > MG_SCRIPT_LIMIT) {
		mg_chain_stop(scan->chain, MG_STOP_LIMIT, name);
		return;
	}
	scan->depth++;
	*reader = (struct reader){ scan, text, .blocks[0] = scan->block };
	while (command.end && mg_sh_spend(scan, sizeof(*reader) / 8)) {
		bool continues = mg_among(command.end, "&& || | |&");

		for (; counted < reader->at; counted++)
			line += *counted == '\n';
		if (name)
			scan->chain->place = mg_format(scan->pool, "%s:%zu", name, line);
		command = next_command(reader);
		if (continues && command.words.count == 0 && mg_equal(command.end, "\n")) {
			command.end = "|";
			continue;
		}
		if (!scan->block.function && !scan->chain->stop)
			piped = take_command(reader, &command, piped);
		if (mg_equal(command.end, ")") && !mg_equal(scan->block.opener, "case"))
			close_block(reader);
		else if (!mg_among(command.end, "&& || | |&"))
			scan->block = reader->blocks[reader->top];
	}
	if (reader->top > 0 && !scan->chain->stop)
		mg_chain_stop(scan->chain, MG_STOP_SYNTAX, NULL);
	scan->block = reader->blocks[0];
	scan->depth--;
}
