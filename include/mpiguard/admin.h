// SPDX-License-Identifier: GPL-2.0-or-later
/* The Slurm installed on this machine, and mpiguard's line in its plugstack.conf. */
#pragma once

#include "mpiguard/decision.h"
#include "mpiguard/facts.h"

#define MG_PLUGIN_FILE "spank_mpiguard.so"
#define MG_CONFIG_LIMIT ((size_t)64 << 20)

/* slurm.c: from files alone, so it works while the controller is down. */

struct mg_slurm {
	const struct mg_env *env; /* in which it was found */
	const char *srun; /* NULL if there is no Slurm here, and then so is all that follows */
	const char *conf; /* NULL if there is none to read */
	const char *plugin_dir;
	const char *default_type;
	const char *plugstack;
	const char *spool;
	const char *tmp_fs;
	struct mg_list partitions; /* without those that scontrol has made */
	bool serves_configs;	   /* a configless cluster */
	bool conf_is_a_copy;	   /* fetched from the controller, which will overwrite it */
};

struct mg_slurm mg_slurm_find(const struct mg_env *env);
/* The file that Slurm opens for a plugin with this name in plugstack.conf. It may not exist. */
const char *mg_slurm_plugin(const struct mg_slurm *slurm, const char *name);

/* The LD_LIBRARY_PATH of slurmd, or without one of srun. NULL if we may not read it. */
const char *mg_slurm_library_path(const struct mg_env *env);

/* plugstack.c */

enum mg_line_kind {
	MG_LINE_BLANK,
	MG_LINE_PLUGIN,
	MG_LINE_INCLUDE,
	MG_LINE_INVALID
};

struct mg_stack_line {
	enum mg_line_kind kind;
	const char *text; /* exactly as in the file, with its line end if it has one */
	bool required;
	const char *path; /* the plugin as written, or the include's pattern made absolute */
	struct mg_list args;
};

struct mg_stack_file {
	const char *path;
	const char *text; /* NULL if the file does not exist */
	struct mg_stack_line *items;
	size_t count;
	size_t capacity;
	size_t times_read; /* more than once if several includes match it */
	size_t our_lines;  /* how many of its lines list mpiguard */
};

/* plugstack.conf first, then what it includes. */
struct mg_stack {
	struct mg_stack_file *items;
	size_t count;
	size_t capacity;
	const struct mg_stack_line *ours; /* the first line that lists mpiguard, or NULL */
	const char *error;		  /* why a file could not be read, or NULL */
};

struct mg_stack_file mg_stack_parse(struct mg_pool *pool, const char *path, const char *text);
struct mg_stack mg_stack_read(struct mg_pool *pool, const char *path);
bool mg_line_is_ours(const struct mg_stack_line *line);

/* Adds a finding for each file in which Slurm trips on a line end or a byte-order mark. */
void mg_check_encoding(struct mg_findings *findings, const struct mg_stack *stack,
		       enum mg_verdict verdict);

/* rewrite.c: pure. */

/* A NULL text is a file that does not exist. */
struct mg_rewrite {
	const char *path;
	const char *before;
	const char *after;
};

/* In the order to be made, which never leaves the plugin listed more often than before. */
struct mg_rewrites {
	struct mg_pool *pool;
	struct mg_rewrite *items;
	size_t count;
	size_t capacity;
};

/* What makes `line` mpiguard's only line, or with NULL removes it. `one_file` forbids a drop-in. */
struct mg_rewrites mg_stack_rewrite(struct mg_pool *pool, const struct mg_stack *stack,
				    const char *line, bool one_file);

/* replace.c */

/*
 * Gives a file new text in one step, keeping its mode and owner; NULL removes it. The text is
 * staged under a hidden name, which an include's glob does not match. Returns an errno, or 0.
 */
int mg_replace_file(struct mg_pool *pool, const char *path, const char *text);

/* access.c */

/*
 * For root: adds a finding for each file or directory that keeps other users from the plugin,
 * once the rewrites are made.
 */
void mg_check_access(struct mg_findings *findings, const struct mg_stack *stack,
		     const struct mg_rewrites *rewrites, const char *plugin);

/* nodes.c */

/* Those of the nodes on which a step can start now. Adds a finding for each of the others. */
struct mg_list mg_nodes_up(struct mg_findings *findings, const struct mg_slurm *slurm,
			   const struct mg_list *names, double deadline);

/* health.c */

/* How long srun may take to print its version or its help. */
#define MG_SRUN_SECONDS 30

/* Is the plugin of this name there, and built for this Slurm? Adds a finding if not. */
bool mg_check_build(struct mg_findings *findings, const struct mg_slurm *slurm, const char *name,
		    double deadline);
/* Adds an error for a partition or a notify= program that the settings name and that is absent. */
void mg_check_arguments(struct mg_findings *findings, const struct mg_slurm *slurm,
			const struct mg_settings *settings);
/* Why srun does not load mpiguard now, or NULL if it does. */
const char *mg_why_not_loaded(const struct mg_slurm *slurm);
/*
 * All of doctor's checks of this machine. Adds a line to `passed` for each that finds nothing, and
 * returns the facts that can be compared with other nodes'.
 */
struct mg_facts mg_check_health(struct mg_findings *findings, struct mg_list *passed,
				const struct mg_slurm *slurm, const struct mg_stack *stack);
