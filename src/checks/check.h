// SPDX-License-Identifier: GPL-2.0-or-later
/* What the checks share. */
#pragma once

#include "mpiguard/checks.h"

/* Defines the check of that rule. It compiles only if MG_CHECKS lists it. */
#define MG_CHECK(rule, ...) __typeof__(mg_check_##rule) mg_check_##rule = { rule, __VA_ARGS__ }

#define TEXT(...) mg_format(c->pool, __VA_ARGS__)
#define SURE(certain) ((certain) ? MG_CERTAIN_FAULT : MG_DOUBTFUL)
#define HEALTHY ((struct mg_fault){ 0 })
#define FAULT(cause, certain, fix) ((struct mg_fault){ cause, SURE(certain), fix })
#define CURABLE(cause, certain, fix, path)                                                         \
	((struct mg_fault){ cause, SURE(certain), fix, .file = (path), .task_may_cure = true })

/* The program, as the user wrote it. */
const char *mg_case_name(const struct mg_case *c);
const char *mg_case_mpi(const struct mg_case *c);
/* "PROGRAM uses MPI", or "may use". */
const char *mg_case_uses(const struct mg_case *c);
/* The --mpi type that the program needs, of those that this Slurm has. NULL if there is none. */
const char *mg_working_type(const struct mg_case *c);
/* No job is being submitted, so --exclude is no fix. */
bool mg_case_by_hand(const struct mg_case *c);
/* The fix, and in a job how to do without the nodes, if that would help. */
const char *mg_or_exclude(const struct mg_case *c, const char *fix);
/* The fix for a file of the system's that is missing. */
const char *mg_restore_it(const struct mg_case *c);
/* The first of the loader's complaints, if it is only the name of a file that is absent. */
const char *mg_absent_file(const struct mg_case *c, const char *complaints);
/* Has the error about Slurm's plugin or mpirun's daemon named this library already? */
bool mg_already_named(const struct mg_case *c, const char *library);
/* Does srun's --export keep this variable from the tasks? */
bool mg_leaves_behind(const struct mg_launch *launch, const char *name);
/* Does Slurm's mpi.conf have this setting? Give its name in lower case. */
bool mg_site_sets_for_pmix(const struct mg_scene *scene, const char *name);
