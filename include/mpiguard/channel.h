// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All that the plugin in srun and its supervisor say to each other, on a socket pair that is the
 * supervisor's standard input and output. Each word is NAME=VALUE and ends with a NUL byte.
 *
 * The plugin sends events, each a few words and then MG_END_OF_EVENT: one as srun starts, one when
 * the step has been made, and one in answer to each question. It shuts its side as srun exits.
 * The supervisor sends the commands below.
 */
#pragma once

#define MG_END_OF_EVENT "end="

/* Follows the seconds of MG_DO_END if a task has failed, and so has given srun its status. */
#define MG_TASK_FAILED " failed"

#define MG_INTERRUPTED "mpiguard: interrupted; no rank was started\n"

/* The status of a helper that has no supervise command. */
#define MG_WRONG_USAGE 2

/* For any deadline of the supervisor's, the plugin waits this much longer. */
#define MG_SPARE_SECONDS 1.0

#define MG_COMMANDS(X)                                                                             \
	X(RELEASE, "release")	    /* The first command: the supervisor's own release. */         \
	X(DONE, "done")		    /* srun may go on. */                                          \
	X(WAIT, "wait")		    /* The next command may take so many seconds. */               \
	X(PRINT, "print")	    /* Print this text on srun's stderr. */                        \
	X(SET, "set")		    /* Set NAME=VALUE, or unset NAME. */                           \
	X(SET_LATER, "later")	    /* The same, once srun has read its options. */                \
	X(PLACE, "place")	    /* The step will be in one of these partitions. */             \
	X(ROLE, "role")		    /* This step is a "gate", or starts "daemon"s. */              \
	X(LEAVE, "leave")	    /* Exit once the options are read, before there is a step. */  \
	X(REFUSE, "refuse")	    /* Make the tasks of this job's step exit before exec. */      \
	X(DROP_TYPE, "drop-type")   /* Launch the refused step with --mpi=none. */                 \
	X(END, "end")		    /* "JOB SECONDS": kill the step after that time, and again. */ \
	X(END_PARENT, "end-parent") /* As srun exits, end the mpirun that waits for it. */         \
	X(ASK_NODES, "nodes")	    /* Which nodes has the step in this job? */                    \
	X(ASK_PLUGINS, "plugins")   /* Can another plugin change a task? */                        \
	X(ASK_UNREAD, "unread")	    /* Has srun been sent a message that it has not read? */

#define MG_COMMAND_ENUM(name, word) MG_DO_##name,
#define MG_COMMAND_WORD(name, word) word "=",

enum mg_command {
	MG_COMMANDS(MG_COMMAND_ENUM) MG_NO_COMMAND
};

static const char *const mg_command_words[] = { MG_COMMANDS(MG_COMMAND_WORD) "" };
