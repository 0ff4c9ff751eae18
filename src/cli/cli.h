// SPDX-License-Identifier: GPL-2.0-or-later
/* The mpiguard command: one file for each subcommand, and what they share. */
#pragma once

#include "mpiguard/admin.h"
#include "mpiguard/pipeline.h"
#include "mpiguard/report.h"

enum {
	EXIT_FINE,
	EXIT_PROBLEM,
	EXIT_USAGE
};

struct cli_option {
	const char *name;  /* without dashes */
	const char *value; /* its placeholder in the help, or NULL for a switch */
	const char *help;  /* NULL for one that only mpiguard itself uses */
};

struct cli {
	struct mg_pool *pool;
	struct mg_env env;
	const struct cli_command *command;
	struct mg_env options; /* by name; a switch has the value "" */
	struct mg_list operands;
	struct mg_findings findings;
	struct mg_slurm slurm; /* cli_prepare() sets these two */
	double timeout;
};

struct cli_command {
	const char *name;
	const char *operands;
	const char *summary; /* NULL keeps it out of the help */
	int (*run)(struct cli *cli);
	const struct cli_option *options; /* ends with a NULL name; may be NULL */
	bool takes_command;		  /* options end at the first operand */
};

extern const struct cli_command cli_check, cli_inspect, cli_run, cli_wait, cli_why, cli_explain;
extern const struct cli_command cli_doctor, cli_enable, cli_set, cli_disable, cli_log_report;
extern const struct cli_command cli_probe, cli_gate, cli_canary, cli_canary_rank, cli_supervise,
	cli_recall, cli_watch_script;

/* output.c */

/* The value of an option, or NULL if it was not given. */
const char *cli_option(const struct cli *cli, const char *name);
/* Prints the complaint and where to find help. Returns EXIT_USAGE. */
int cli_usage_error(const struct cli *cli, const char *format, ...) MG_PRINTF(2, 3);
/* One line on stdout, made safe for a terminal. */
void cli_print(const struct cli *cli, const char *format, ...) MG_PRINTF(2, 3);
/* One line on stdout: a JSON object with these members, and then the findings. */
#define cli_print_json(cli, ...)                                                                   \
	cli_print(cli, "%s",                                                                       \
		  MG_JSON((cli)->pool, __VA_ARGS__,                                                \
			  { "findings", .json = mg_findings_json(&(cli)->findings) }))
/* One line on stderr that starts with "mpiguard:". */
void cli_say(const struct cli *cli, const char *format, ...) MG_PRINTF(2, 3);
/* The same for a problem that ends the command. Gives EXIT_PROBLEM. */
#define cli_fail(...) (cli_say(__VA_ARGS__), EXIT_PROBLEM)
/* Prints the findings so far on stderr, and forgets them. Returns the exit status they call for. */
int cli_report(struct cli *cli);

/* deep.c: tests the MPI of the survey's program, and adds findings. Gives JSON, or NULL. */
const char *cli_test_mpi(struct cli *cli, const struct mg_pipeline *pipeline,
			 const struct mg_survey *survey, double start);

/* shared.c */

/* From --timeout, else MPIGUARD_TIMEOUT, else the default. Negative after a usage error. */
double cli_timeout(const struct cli *cli);
/*
 * Reads the timeout, becomes --user, and looks for Slurm. Root must name a user to have a program
 * looked at. Returns false after a usage error.
 */
bool cli_prepare(struct cli *cli, bool has_program);
/* A pipeline for the operands' program, with what this Slurm would do for it. */
struct mg_pipeline cli_pipeline(const struct cli *cli, enum mg_origin origin,
				const struct mg_slurm *slurm, double timeout);
/* Shows on a terminal how a wait for hosts is going. */
void cli_show_progress(size_t ready, size_t count, double seconds_left);
/* Were Slurm and its configuration found? Says why if not. */
bool cli_has_slurm(const struct cli *cli);
