// SPDX-License-Identifier: GPL-2.0-or-later
/* The little JSON that the command writes. */
#ifndef MPIGUARD_JSON_H
#define MPIGUARD_JSON_H

#include "mpiguard/text.h"

/* A quoted string, or null for NULL. A byte that is not UTF-8 is taken for Latin-1. */
const char *mg_json_string(struct mg_pool *pool, const char *text);
const char *mg_json_strings(struct mg_pool *pool, const struct mg_list *list);

#endif
