// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A script is read once, from top to bottom. No condition is worked out and no loop is repeated.
 * Every branch is read, and what is set in one that depends on the rank carries the rank.
 */
#pragma once

#include "mpiguard/resolve.h"

#include <string.h>

/* Separates the fields of an expanded word, and the elements of an array. */
#define FIELD_END "\037"
#define DEPTH_LIMIT 32

/* The branch, loop, function or subshell that encloses a command. */
struct mg_sh_block {
	const char *opener;
	bool conditional;
	bool by_rank;
	bool by_command; /* as with a lock, only some tasks may get here */
	bool in_loop;
	const char *function; /* the function that it defines, whose body does not run now */
	size_t runs;	      /* how often the program had run when the block started */
	bool has_rank;	      /* one of its commands so far names the rank */
	const char *dir;      /* the working directory when the block started */
};

struct mg_scan {
	struct mg_chain *chain; /* its environment holds the exported variables */
	struct mg_pool *pool;
	struct mg_env variables; /* the others; "@" holds the arguments, and "NAME()" a function */
	struct mg_list rank_files; /* the names of files into which the rank was written */
	bool exports_all;
	unsigned depth;
	struct mg_sh_block block;
	struct mg_sh_block closed; /* the block that a redirection or a pipe would apply to */

	struct mg_chain program; /* the first command that starts MPI, or else the likeliest */
	size_t runs;		 /* how many commands start MPI */
	size_t others;		 /* how many do not; one that may not run counts twice */
	bool runs_by_choice;	 /* the only run is in a branch that some tasks may not take */
	bool runs_in_all;	 /* a run is outside every branch */
	bool goes_on;		 /* the last run was not an exec */
	bool some_leave;	 /* some tasks end the script without an error, and without a run */
};

/* words.c */

/* Counts work against the limit, and tells whether reading goes on. */
bool mg_sh_spend(struct mg_scan *scan, size_t work);
size_t mg_sh_name_length(const char *text);
/* The first of `ends` that is outside all quotes and brackets, or the end of the text. */
const char *mg_sh_find(const char *at, const char *ends, unsigned depth);
/* NULL if it is not set. */
const char *mg_sh_value(struct mg_scan *scan, const char *name);
/* Does the text, as it is written, name anything that carries the rank? */
bool mg_sh_has_rank(struct mg_scan *scan, const char *text);
const char *mg_sh_expand(struct mg_scan *scan, const char *word);

/* lines.c: takes each command of the text in turn. A name makes its lines the chain's place. */
void mg_sh_read(struct mg_scan *scan, const char *text, const char *name);

/* commands.c */

void mg_sh_source(struct mg_scan *scan, const char *path);
/* Takes a command's words and input as they are written. Returns whether it is a mere setting. */
bool mg_sh_command(struct mg_scan *scan, const char *const *written, const char *input);

/* script.c: follows a command that is not the shell's own, and notes whether it starts MPI. */
void mg_sh_try(struct mg_scan *scan, const char *const *words, const struct mg_env *env,
	       const char *input, bool is_exec);
