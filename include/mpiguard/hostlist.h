// SPDX-License-Identifier: GPL-2.0-or-later
/* Node names as Slurm writes them: n[1,3-6]. */
#ifndef MPIGUARD_HOSTLIST_H
#define MPIGUARD_HOSTLIST_H

#include "mpiguard/text.h"

/* The most names that a range, a hostfile or a command line may hold. */
#define MG_HOST_LIMIT 200000

/* The names as ranges, sorted and without repeats. */
const char *mg_hostlist_fold(struct mg_pool *pool, const struct mg_list *names);
/* The names in order, or none if the text is not understood or holds too many. */
struct mg_list mg_hostlist_expand(struct mg_pool *pool, const char *text);
/* This machine's name up to the first dot. */
const char *mg_short_host_name(struct mg_pool *pool);

#endif
