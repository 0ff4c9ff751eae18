// SPDX-License-Identifier: GPL-2.0-or-later
#include "check.h"

#define CONFIG_LIMIT 65536
#define ADDRESS_OF(name) &mg_check_##name,

const struct mg_checker *const mg_checks[] = { MG_CHECKS(ADDRESS_OF) NULL };

const char *mg_case_name(const struct mg_case *c)
{
	return mg_or(c->node->name, mg_or(c->node->program, "the program"));
}

const char *mg_case_mpi(const struct mg_case *c)
{
	return mg_facts_mpi(c->pool, c->node);
}

const char *mg_case_uses(const struct mg_case *c)
{
	return TEXT("%s %s %s", mg_case_name(c), mg_facts_surely_mpi(c->node) ? "uses" : "may use",
		    mg_case_mpi(c));
}

bool mg_case_by_hand(const struct mg_case *c)
{
	return c->launch->origin == MG_COMMAND_RUN || c->launch->origin >= MG_COMMAND_LOCAL;
}

const char *mg_or_exclude(const struct mg_case *c, const char *fix)
{
	return mg_case_by_hand(c) || !c->others_will_do
		       ? fix
		       : TEXT("%s, or submit with --exclude=%s", fix, c->range);
}

const char *mg_restore_it(const struct mg_case *c)
{
	return mg_or_exclude(c, mg_case_by_hand(c) ? "install it there"
						   : "ask your administrator to restore it");
}

bool mg_leaves_behind(const struct mg_launch *launch, const char *name)
{
	struct mg_list items = mg_split(launch->env.pool, launch->srun.export, ",");

	MG_EACH_TEXT (item, items)
		if (mg_equal(mg_lower(items.pool, item), "all") ||
		    mg_equal(mg_before(items.pool, item, "="), name))
			return false;
	return items.count > 0 && mg_env_first(&launch->env, name);
}

const char *mg_working_type(const struct mg_case *c)
{
	struct mg_facts repaired = *c->node;

	repaired.pmix = MG_UNCHECKED;
	return mg_choose_type(c->pool, &repaired, "none");
}

const char *mg_absent_file(const struct mg_case *c, const char *complaints)
{
	const char *first = mg_before(c->pool, mg_or(complaints, ""), ",");

	return mg_after(first, " ") ? NULL : mg_or(first, NULL);
}

bool mg_already_named(const struct mg_case *c, const char *library)
{
	return (c->node->pmix == MG_BAD && mg_among(library, c->node->pmix_lacks)) ||
	       (c->launch->launcher && mg_among(library, c->node->daemon_lacks));
}

const char *mg_own_program(const struct mg_launch *launch, const struct mg_facts *node)
{
	return launch->step.components.count > 0 && launch->programs.count > 1
		       ? mg_or(node->name, "")
		       : "";
}

bool mg_site_sets_for_pmix(const struct mg_scene *scene, const char *name)
{
	const struct mg_env *env = scene->env;
	struct mg_pool *pool = env->pool;
	const char *configuration =
		mg_or(mg_env_get(env, "SLURM_CONF"), scene->request->slurm_conf);
	const char *path =
		mg_path_in(pool, mg_dirname(pool, mg_or(configuration, "/etc/slurm/")), "mpi.conf");
	struct mg_list lines =
		mg_split(pool, mg_image_read(NULL, pool, path, CONFIG_LIMIT, NULL), "\n");

	MG_EACH_TEXT (line, lines)
		if (mg_after(mg_lower(pool, mg_before(pool, line, "#")), name))
			return true;
	return false;
}
