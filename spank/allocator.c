// SPDX-License-Identifier: GPL-2.0-or-later
/* sbatch and salloc. A batch script's environment is edited on its node, and salloc's here. */
#include "plugin.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

/* What salloc's command is to get. It is complete before salloc forks. */
static struct {
	struct mg_list changes; /* "NAME=" for each variable that is replaced or removed */
	struct mg_list new_entries;
	const char *explanation;
	const char *partitions; /* between spaces, or "*" */
	const char *enclosing_job;
} allocator;

/* salloc forks for other reasons too, before it has its job. */
static bool is_in_new_job_of_listed_partition(void)
{
	const char *job = getenv("SLURM_JOB_ID");

	for (char **entry = environ; *entry; entry++)
		if (mg_starts(*entry, "SLURM_JOB_PARTITION") &&
		    !mg_among(mg_after(*entry, "="), allocator.partitions))
			return false;
	return job && !mg_equal(job, allocator.enclosing_job);
}

static bool is_changed(const char *entry)
{
	MG_EACH (change, &allocator.changes)
		if (mg_starts(entry, *change))
			return true;
	return false;
}

/*
 * salloc has no hook between writing its variables and starting the command, so this runs in the
 * child of its fork. salloc has threads: nothing here may take a lock, as malloc() would.
 */
static void edit_child(void)
{
	size_t count = allocator.new_entries.count;
	const char **entries;

	if (!is_in_new_job_of_listed_partition())
		return;
	for (char **entry = environ; *entry; entry++)
		count++;
	entries = (const char **)mmap(NULL, (count + 1) * sizeof(*entries), PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if ((void *)entries == MAP_FAILED)
		return;
	for (count = 0; count < allocator.new_entries.count; count++)
		entries[count] = allocator.new_entries.items[count];
	for (char **entry = environ; *entry; entry++)
		if (!is_changed(*entry))
			entries[count++] = *entry;
	environ = (char **)entries;
	say(allocator.explanation);
}

static void prepare_salloc(struct mg_env *env)
{
	struct mg_pool *pool = &plugin.pool;
	struct mg_list partitions = mg_split(pool, plugin.settings.value[MG_PARTITIONS], ",");
	struct mg_env sent = mg_job_receive(env);

	mg_settings_receive(&plugin.settings, env);
	mg_env_write(env);
	plugin.settings.elsewhere = false;
	plugin.policy = mg_settings_policy(&plugin.settings);
	if (HAS_EXTERNAL_LAUNCHER)
		mg_predict_injected_variables(env);
	mg_env_settle(env);
	mg_job_edit(env, &sent, &plugin.policy);
	allocator.changes.pool = allocator.new_entries.pool = pool;
	MG_EACH (v, env) {
		if (!plugin.policy.active || !mg_variable_changed(v))
			continue;
		mg_list_add(&allocator.changes, mg_format(pool, "%s=", v->name));
		if (v->value)
			mg_list_add(&allocator.new_entries,
				    mg_format(pool, "%s=%s", v->name, v->value));
	}
	allocator.explanation = mg_explain_changes(env, &plugin.policy);
	allocator.partitions = mg_or(mg_join(&partitions, " "), "*");
	allocator.enclosing_job = mg_env_get(env, "SLURM_JOB_ID");
	if (!plugin.policy.disabled && !pool->failed)
		pthread_atfork(NULL, NULL, edit_child);
}

static void clean_inherited(struct mg_env *env, bool batch)
{
	struct mg_env cleaned = mg_env_copy(env);

	mg_inherit_clean(&cleaned, batch);
	say(mg_explain_changes(&cleaned, &plugin.policy));
	if (plugin.policy.active)
		*env = cleaned;
}

void allocator_after_options(void)
{
	struct mg_env env = mg_env_of_process(&plugin.pool);
	bool is_salloc =
		mg_starts(mg_basename(mg_read_link(&plugin.pool, "/proc/self/exe")), "salloc") ||
		mg_equal(program_invocation_short_name, "salloc");

	/* The new job has no partition yet, so these first steps go by the job that we run in. */
	if (mg_env_get(&env, "SLURM_JOB_PARTITION"))
		mg_settings_place(&plugin.settings, mg_env_get(&env, "SLURM_JOB_PARTITION"));
	mg_settings_read_variables(&plugin.settings, &env);
	options_check(&env, true);
	if (plugin.policy.clean_inherited)
		clean_inherited(&env, !is_salloc);
	mg_settings_send(&plugin.settings, &env);
	mg_job_send(&env, &plugin.policy);
	if (is_salloc)
		prepare_salloc(&env);
	else
		mg_env_write(&env);
}
