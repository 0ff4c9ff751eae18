// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

#include <string.h>

#define OLD "OMPI_MCA_"
#define NEW "PRTE_MCA_"

#define YES "1 true t yes y enabled"
#define NO "0 false f no n disabled"
#define OBJECTS "hwthread core l1cache l2cache l3cache numa socket package"

/* Each gives the value for Open MPI 5, or NULL for one that it would reject. */
typedef const char *converter(struct mg_pool *pool, const char *value);

static const char *any_text(struct mg_pool *pool, const char *value)
{
	(void)pool;
	return value;
}

static const char *number(struct mg_pool *pool, const char *value)
{
	value = mg_trim(pool, value);
	return mg_number(value) >= 0 ? value : NULL;
}

static const char *positive(struct mg_pool *pool, const char *value)
{
	return mg_number(number(pool, value)) > 0 ? number(pool, value) : NULL;
}

static const char *boolean(struct mg_pool *pool, const char *value)
{
	value = mg_lower(pool, mg_trim(pool, value));
	if (mg_among(value, YES) || mg_number(value) > 0)
		return "1";
	return mg_among(value, NO) ? "0" : NULL;
}

static const char *slots(struct mg_pool *pool, const char *value)
{
	return mg_among(value, "cores sockets hwthreads") ? value : positive(pool, value);
}

/* Naming a component that is absent is fatal, and excluding one is harmless. */
static const char *components(struct mg_pool *pool, const char *value, const char *present)
{
	bool excluded = value[0] == '^';
	struct mg_list names = mg_split(pool, value + excluded, ",");

	for (size_t i = 0; i < names.count; i++) {
		if (!excluded && !mg_among(names.items[i], present))
			return NULL;
		if (mg_equal(names.items[i], "rsh"))
			names.items[i] = "ssh";
	}
	return names.count ? mg_format(pool, "%s%s", excluded ? "^" : "", mg_join(&names, ","))
			   : NULL;
}

static const char *launchers(struct mg_pool *pool, const char *value)
{
	return components(pool, value, "rsh ssh slurm");
}

static const char *allocators(struct mg_pool *pool, const char *value)
{
	return components(pool, value, "slurm");
}

/* Open MPI 4 writes object:modifier,modifier. Open MPI 5 wants colons, and "package". */
static const char *policy(struct mg_pool *pool, const char *value, const char *objects,
			  const char *modifiers)
{
	struct mg_list words = mg_split(pool, mg_lower(pool, value), ":, ");
	size_t object = 0;

	if (words.count > 2 && mg_equal(words.items[0], "ppr") && mg_among("ppr", objects) &&
	    mg_number(words.items[1]) > 0) {
		object = 2;
		objects = "node " OBJECTS;
	}
	if (words.count == 0 || mg_equal(words.items[object], "ppr"))
		return NULL;
	for (size_t i = object; i < words.count; i++) {
		if (i == object && value[0] != ':' ? !mg_among(words.items[i], objects)
						   : !mg_among(words.items[i], modifiers))
			return NULL;
		if (mg_equal(words.items[i], "socket"))
			words.items[i] = "package";
	}
	return mg_format(pool, "%s%s", value[0] == ':' ? ":" : "", mg_join(&words, ":"));
}

static const char *mapping(struct mg_pool *pool, const char *value)
{
	return policy(pool, value, "slot node seq ppr " OBJECTS,
		      "span oversubscribe nooversubscribe nolocal");
}

static const char *ranking(struct mg_pool *pool, const char *value)
{
	return policy(pool, value, "slot node span fill", "");
}

static const char *binding(struct mg_pool *pool, const char *value)
{
	return value[0] == ':'
		       ? NULL
		       : policy(pool, value, "none " OBJECTS, "overload-allowed if-supported");
}

static const struct pair {
	const char *old;
	const char *new;
	converter *convert;
	const char *unless; /* other names under which the user may have made the same choice */
} pairs[] = {
	{ "orte_default_hostfile", "prte_default_hostfile", any_text },
	{ "orte_default_dash_host", "prte_default_dash_host", any_text },
	{ "orte_set_default_slots", "prte_set_default_slots", slots },
	{ "orte_tmpdir_base", "prte_tmpdir_base", any_text,
	  "prte_local_tmpdir_base prte_remote_tmpdir_base" },
	{ "orte_local_tmpdir_base", "prte_local_tmpdir_base", any_text, "prte_tmpdir_base" },
	{ "orte_remote_tmpdir_base", "prte_remote_tmpdir_base", any_text, "prte_tmpdir_base" },
	{ "orte_allowed_exit_without_sync", "prte_allowed_exit_without_sync", boolean },
	{ "orte_max_vm_size", "prte_max_vm_size", positive },
	{ "plm", "plm", launchers },
	{ "ras", "ras", allocators },
	{ "plm_rsh_agent", "plm_ssh_agent", any_text, "plm_rsh_agent prte_ssh_agent" },
	{ "orte_rsh_agent", "plm_ssh_agent", any_text, "plm_rsh_agent prte_ssh_agent" },
	{ "plm_rsh_args", "plm_ssh_args", any_text, "plm_rsh_args" },
	{ "plm_rsh_no_tree_spawn", "plm_ssh_no_tree_spawn", boolean },
	{ "plm_rsh_assume_same_shell", "plm_ssh_assume_same_shell", boolean },
	{ "plm_rsh_pass_environ_mca_params", "plm_ssh_pass_environ_mca_params", boolean },
	{ "plm_rsh_pass_libpath", "plm_ssh_pass_libpath", any_text },
	{ "plm_rsh_chdir", "plm_ssh_chdir", any_text },
	{ "plm_rsh_force_rsh", "plm_ssh_force_ssh", boolean },
	{ "oob_tcp_if_include", "prte_if_include", any_text, "prte_if_exclude" },
	{ "oob_tcp_if_exclude", "prte_if_exclude", any_text, "prte_if_include" },
	/* PRRTE 3 kept these names, and PRRTE 4.1 changed them. */
	{ "oob_tcp_static_ipv4_ports", "oob_tcp_static_ipv4_ports", any_text },
	{ "oob_tcp_static_ipv4_ports", "prte_static_ipv4_ports", any_text },
	{ "oob_tcp_dynamic_ipv4_ports", "oob_tcp_dynamic_ipv4_ports", any_text },
	{ "oob_tcp_dynamic_ipv4_ports", "prte_dynamic_ipv4_ports", any_text },
	{ "oob_tcp_keepalive_time", "oob_tcp_keepalive_time", number },
	{ "oob_tcp_keepalive_time", "prte_keepalive_time", number },
	{ "oob_tcp_keepalive_intvl", "oob_tcp_keepalive_intvl", number },
	{ "oob_tcp_keepalive_intvl", "prte_keepalive_intvl", number },
	{ "oob_tcp_keepalive_probes", "oob_tcp_keepalive_probes", number },
	{ "oob_tcp_keepalive_probes", "prte_keepalive_probes", number },
	{ "rmaps_base_mapping_policy", "rmaps_default_mapping_policy", mapping, "mapby map_by" },
	{ "rmaps_base_ranking_policy", "rmaps_default_ranking_policy", ranking, "rankby rank_by" },
	{ "hwloc_base_binding_policy", "hwloc_default_binding_policy", binding, "bindto bind_to" },
};

/* Switches that Open MPI 5 has only as modifiers of the mapping policy. */
static const struct {
	const char *old;
	const char *modifier;
	const char *conflicts;
} switches[] = {
	{ "rmaps_base_no_oversubscribe", "nooversubscribe", "oversubscribe nooversubscribe" },
	{ "rmaps_base_oversubscribe", "oversubscribe", "oversubscribe nooversubscribe" },
	{ "rmaps_base_no_schedule_local", "nolocal", "nolocal" },
};

#define MAPPING NEW "rmaps_default_mapping_policy"
#define BINDING NEW "hwloc_default_binding_policy"

/*
 * The launch settings. One without a row above has no equivalent that is safe: with
 * orte_keep_fqdn_hostnames mpirun takes its own pod.service name for a remote host, and with
 * plm_rsh_num_concurrent it waits for ever for an ssh that now lasts as long as the job.
 */
#define LAUNCH_SETTINGS                                                                            \
	OLD "orte_* " OLD "plm_* " OLD "ras_* " OLD "rmaps* " OLD "oob_* " OLD "hwloc_base_* " OLD \
	    "ess* " OLD "routed* " OLD "odls_*"
#define SLURMS_OWN OLD "plm_slurm_args " OLD "orte_precondition_transports"

static void remark(struct mg_env *env, const char *name, const char *why)
{
	const char *line = mg_format(env->pool, "%s is not translated: %s", name, why);

	if (!mg_list_has(&env->remarks, line))
		mg_list_add(&env->remarks, line);
}

/* The first of the space-separated PRRTE names that is set, or NULL. */
static const char *taken(const struct mg_env *env, const char *names)
{
	struct mg_list list = mg_split(env->pool, names, " ");

	for (size_t i = 0; i < list.count; i++) {
		const char *name = mg_format(env->pool, NEW "%s", list.items[i]);

		if (mg_env_get(env, name))
			return name;
	}
	return NULL;
}

/* Open MPI 5 stops at a name or a subnet that matches nothing. */
static bool has_interfaces(struct mg_pool *pool, const char *interfaces, const char *value)
{
	struct mg_list wanted = mg_split(pool, value, ",");
	struct mg_list present = mg_split(pool, interfaces, " ");

	for (size_t i = 0; i < wanted.count; i++) {
		bool found = mg_list_has(&present, wanted.items[i]);

		for (size_t n = 0; n < present.count; n++)
			found |= mg_in_subnet(pool, present.items[n], wanted.items[i]);
		if (!found)
			return false;
	}
	return true;
}

static void translate_pair(struct mg_env *env, const struct pair *pair, const char *interfaces)
{
	struct mg_pool *pool = env->pool;
	const char *old = mg_format(pool, OLD "%s", pair->old);
	const char *value = mg_env_get(env, old);
	const char *conflict;

	if (!mg_is_set(value))
		return;
	conflict = mg_or(taken(env, pair->new), taken(env, pair->unless));
	if (conflict)
		remark(env, old, mg_format(pool, "%s is set", conflict));
	else if (mg_among(old, MG_INTERFACE_SETTINGS) && !has_interfaces(pool, interfaces, value))
		remark(env, old, mg_format(pool, "this node lacks part of \"%s\"", value));
	else if (!pair->convert(pool, value))
		remark(env, old, mg_format(pool, "Open MPI 5 would reject \"%s\"", value));
	else
		mg_env_make(env, mg_format(pool, NEW "%s", pair->new), pair->convert(pool, value),
			    mg_format(pool, "Open MPI 5 ignores %s", old));
}

static bool has_modifier(struct mg_pool *pool, const char *text, const char *modifiers)
{
	struct mg_list words = mg_split(pool, text, ":");

	for (size_t i = 0; i < words.count; i++)
		if (mg_among(words.items[i], modifiers))
			return true;
	return false;
}

static void add_switches(struct mg_env *env, const char *users_policy)
{
	struct mg_pool *pool = env->pool;

	for (size_t i = 0; i < MG_COUNT(switches); i++) {
		const char *old = mg_format(pool, OLD "%s", switches[i].old);
		const char *value = mg_or(mg_env_get(env, old), "0");
		const char *so_far = mg_or(mg_env_get(env, MAPPING), "");

		if (!boolean(pool, value))
			remark(env, old,
			       mg_format(pool, "\"%s\" is neither true nor false", value));
		else if (mg_equal(boolean(pool, value), "0"))
			continue;
		else if (users_policy)
			remark(env, old, mg_format(pool, "%s is set", users_policy));
		else if (!has_modifier(pool, so_far, switches[i].conflicts))
			mg_env_make(env, MAPPING,
				    mg_format(pool, "%s:%s", so_far, switches[i].modifier),
				    mg_format(pool, "Open MPI 5 ignores %s%s", old,
					      *so_far ? " and the other mapping settings" : ""));
	}
}

/* The size of the first object that a policy names, as its place in OBJECTS; 0 for none. */
static size_t level(struct mg_pool *pool, const char *text)
{
	struct mg_list objects = mg_split(pool, OBJECTS, " ");

	for (size_t i = 0; i < objects.count; i++)
		if (has_modifier(pool, mg_lower(pool, text), objects.items[i]))
			return i + 1;
	return 0;
}

/* Open MPI 5 maps by core unless told otherwise, and refuses to bind to more than it maps by. */
static void reconcile_binding(struct mg_env *env, const char *users_policy)
{
	struct mg_pool *pool = env->pool;
	const char *bound = mg_or(mg_env_get(env, BINDING), "");
	const char *mapped = mg_or(mg_env_get(env, mg_or(users_policy, MAPPING)), "");
	bool by_default = !*mapped || *mapped == ':';
	size_t widest = level(pool, by_default ? "core" : mapped);

	if (widest == 0 || level(pool, bound) <= widest)
		return;
	if (by_default && !users_policy) {
		mg_env_make(env, MAPPING,
			    mg_format(pool, "%s%s", mg_before(pool, bound, ":"), mapped),
			    "Open MPI 5 binds only within what it maps by");
		return;
	}
	mg_env_retract(env, BINDING);
	remark(env, OLD "hwloc_base_binding_policy",
	       "Open MPI 5 would reject a binding that is wider than the mapping");
}

static bool has_row(const char *name)
{
	for (size_t i = 0; i < MG_COUNT(pairs); i++)
		if (mg_equal(name + strlen(OLD), pairs[i].old))
			return true;
	for (size_t i = 0; i < MG_COUNT(switches); i++)
		if (mg_equal(name + strlen(OLD), switches[i].old))
			return true;
	return false;
}

void mg_translate(struct mg_env *env, const char *interfaces)
{
	const char *users_policy = taken(env, "rmaps_default_mapping_policy mapby map_by");
	const char *users_binding = taken(env, "hwloc_default_binding_policy bindto bind_to");
	struct mg_list names = mg_env_names(env, LAUNCH_SETTINGS);

	for (size_t i = 0; i < MG_COUNT(pairs); i++)
		translate_pair(env, &pairs[i], interfaces);
	add_switches(env, users_policy);
	if (!users_binding)
		reconcile_binding(env, users_policy);
	for (size_t i = 0; i < names.count; i++)
		if (!has_row(names.items[i]) && !mg_among(names.items[i], SLURMS_OWN))
			remark(env, names.items[i], "it has no safe equivalent in Open MPI 5");
}
