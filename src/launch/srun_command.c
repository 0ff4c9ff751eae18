// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * srun has to be steered before it has parsed its command line, so this reads it the way
 * getopt_long() will: up to the first word that is no option, with clusters and abbreviations.
 */
#include "mpiguard/read.h"
#include "srun_options.h"

#include <string.h>

#define HIDING_OPTIONS "container* uid gid"
#define HIDING_VARIABLES "SRUN_CONTAINER* SLURM_CONTAINER*"
/* These leave the program and its image as they are. */
#define PYXIS_FLAGS                                                                                \
	"container-mount-home no-container-mount-home container-remap-root "                       \
	"no-container-remap-root "                                                                 \
	"container-writable container-readonly no-container-entrypoint"
#define PYXIS_VALUES "container-image container-mounts container-workdir container-save"
/* With one of these, a step in a job may leave some CPUs of its nodes to others. */
#define PARTIAL_OPTIONS                                                                            \
	"exact exclusive cpus-per-task cpus-per-gpu tres-per-task threads-per-core "               \
	"ntasks-per-core hint "                                                                    \
	"extra-node-info"
#define PARTIAL_VARIABLES                                                                          \
	"SLURM_EXACT SLURM_EXCLUSIVE SLURM_CPUS_PER_* SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK "     \
	"SLURM_THREADS_PER_CORE SLURM_NTASKS_PER_CORE SLURM_HINT"
/* Other plugins that run the tasks in an image, by their options and by their own names. */
#define CONTAINER_OPTIONS "container* image uenv* environment edf singularity-* apptainer-*"
#define CONTAINER_PLUGINS "pyxis_* shifter* singularity* apptainer* uenv* sarus*"
#define SPECIAL_OPTIONS                                                                            \
	"async autocomplete cluster clusters debugger-test help interactive no-allocate "          \
	"test-only usage version"
#define GROUP_OPTIONS "het-group pack-group"
#define NODE_OPTIONS "nodelist nodefile exclude relative distribution constraint " GROUP_OPTIONS
/* These give a node one task if their value is 1. The next ones may give it several in any case. */
#define COUNTING_OPTIONS "ntasks-per-node tasks-per-node"
#define MULTIPLYING_OPTIONS                                                                        \
	"ntasks-per-core ntasks-per-socket ntasks-per-gpu ntasks-per-tres gpus-per-task gpus "     \
	"jobid"
#define MULTIPLYING_VARIABLES                                                                      \
	"SLURM_NTASKS_PER_CORE SLURM_NTASKS_PER_GPU SLURM_NTASKS_PER_TRES SLURM_GPUS_PER_TASK "    \
	"SLURM_HOSTFILE"
#define PLUGIN_OPTIONS "SLURM_SPANK__SLURM_SPANK_OPTION_* _SLURM_SPANK_OPTION_*"

struct reader {
	struct mg_pool *pool;
	struct mg_launch launch;
	struct mg_settings *settings;
	struct mg_buffer node_options;
	const char *const *next;
	const char *ntasks;
	const char *nodes;
	const char *partition; /* of this component */
	const char *groups;    /* likewise */
	bool cpus_per_task;
	bool multi_task;
};

/* In a file's name, %t is the task's number, and %n and %N are its node. */
static bool differs_by_task(const char *file)
{
	while ((file = mg_after(file, "%")))
		if (strspn(file + strspn(file, "0123456789"), "tnN") > 0)
			return true;
	return false;
}

static void take(struct reader *reader, struct srun_option option, const char *value)
{
	const char *name = mg_strndup(reader->pool, option.name, option.length);
	struct mg_launch *launch = &reader->launch;

	if (!value && option.argument == ARGUMENT_REQUIRED && *reader->next)
		value = *reader->next++;
	if (mg_among(name, HIDING_OPTIONS))
		launch->hidden = MG_SKIP_HIDDEN_PROGRAM;
	if (mg_among(name, SPECIAL_OPTIONS))
		launch->skip = MG_SKIP_SPECIAL_STEP;
	if (mg_among(name, NODE_OPTIONS))
		mg_append(&reader->node_options, "%s=%s ", name, mg_or(value, ""));
	reader->multi_task |= mg_among(name, COUNTING_OPTIONS) && !mg_equal(value, "1");
	reader->multi_task |= mg_among(name, MULTIPLYING_OPTIONS);
	reader->cpus_per_task |= mg_among(name, "cpus-per-task tres-per-task");
	launch->srun.task_epilog |= mg_equal(name, "task-epilog");
	launch->srun.multi_prog |= mg_equal(name, "multi-prog");
	launch->srun.bcast |= mg_equal(name, "bcast");
	launch->srun.overlaps |= mg_among(name, "overlap jobid external-launcher");
	launch->srun.takes_part |= mg_among(name, PARTIAL_OPTIONS);
	launch->srun.other_job |= mg_equal(name, "jobid") &&
				  !mg_equal(value, mg_env_get(&launch->env, "SLURM_JOB_ID"));
	launch->srun.counts_per_node |= mg_among(name, COUNTING_OPTIONS);
	launch->srun.counts_nodes |= mg_equal(name, "nodes");
	launch->srun.exclusive |= mg_equal(name, "exclusive");
	launch->srun.sets_wait |= mg_equal(name, "wait");
	launch->srun.own_export |= mg_equal(name, "export");
	launch->srun.names_groups |= mg_among(name, GROUP_OPTIONS);
	launch->srun.heterogeneous |=
		mg_among(name, GROUP_OPTIONS) && strpbrk(mg_or(value, ""), ",-");
	if (launch->srun.command && mg_among(name, "chdir export task-prolog multi-prog bcast"))
		launch->hidden = MG_SKIP_SEVERAL_PROGRAMS;
	if (mg_equal(name, "input") && differs_by_task(value))
		launch->hidden = MG_SKIP_FARM;
	launch->srun.keeps_going |= mg_equal(name, "no-kill") ||
				    (mg_equal(name, "kill-on-bad-exit") && mg_equal(value, "0"));
	if (mg_among(name, "nodelist nodefile"))
		reader->multi_task |=
			mg_equal(name, "nodefile") || !value || strpbrk(value, ",[ /") != NULL;
	else if (mg_equal(name, "ntasks"))
		reader->ntasks = value;
	else if (mg_equal(name, "nodes"))
		reader->nodes = value;
	else if (mg_equal(name, "mpi"))
		launch->type = value;
	else if (mg_equal(name, "partition"))
		reader->partition = value;
	else if (mg_among(name, GROUP_OPTIONS))
		reader->groups =
			mg_before(reader->pool, mg_or(mg_after(value, "["), mg_or(value, "")), "]");
	else if (mg_equal(name, "task-prolog"))
		launch->srun.task_prolog = value;
	else if (mg_equal(name, "chdir"))
		launch->srun.chdir = value;
	else if (mg_equal(name, "export"))
		launch->srun.export = value;
	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++)
		if (mg_equal(name, mg_setting_table[which].flag))
			mg_settings_offer(reader->settings, which, MG_FROM_FLAG,
					  value ? value : "1");
}

static bool is_program(const struct reader *reader, const char *word)
{
	const struct mg_launch *launch = &reader->launch;

	return word && *word && *word != '-' &&
	       mg_find_program(reader->pool, word, mg_env_get(&launch->env, "PATH"));
}

/* Returns false unless this is an option of pyxis whose effect on the program we know. */
static bool read_pyxis_option(struct mg_launch *launch, const char *name, const char *value)
{
	if (mg_equal(name, "container-image"))
		launch->srun.image = value;
	else if (mg_equal(name, "container-mounts"))
		launch->srun.mounts = value;
	return mg_among(name, PYXIS_FLAGS " " PYXIS_VALUES);
}

/*
 * Another plugin's option, or an abbreviation that is unique only in this release. Nothing says
 * whether it takes a value, so the next word is its value unless that is a program.
 */
static bool read_unknown(struct reader *reader, const char *word)
{
	const char *const *next = reader->next;

	reader->launch.foreign_option = true;
	if (mg_among(mg_before(reader->pool, word, "="), CONTAINER_OPTIONS))
		reader->launch.hidden = MG_SKIP_HIDDEN_PROGRAM;
	if (strchr(word, '=') || !*next || **next == '-')
		return true;
	if (!is_program(reader, *next))
		reader->next++;
	else if (is_program(reader, next[1]))
		reader->launch.skip = MG_SKIP_UNKNOWN_OPTION;
	return reader->launch.skip != MG_SKIP_UNKNOWN_OPTION;
}

/* These return false where the words that follow can no longer be told apart. */
static bool read_long(struct reader *reader, const char *word)
{
	struct srun_option option = mg_srun_option('\0', word, strcspn(word, "="));
	const char *name = mg_before(reader->pool, word, "=");
	const char *value = mg_after(word, "=");

	if (!value && mg_among(name, PYXIS_VALUES) && *reader->next)
		value = *reader->next++;
	if (read_pyxis_option(&reader->launch, name, value))
		return true;
	if (!option.name)
		return read_unknown(reader, word);
	take(reader, option, value);
	return true;
}

static bool read_letters(struct reader *reader, const char *letters)
{
	for (; *letters; letters++) {
		struct srun_option option = mg_srun_option(*letters, NULL, 0);

		if (!option.name) {
			reader->launch.skip = MG_SKIP_UNKNOWN_OPTION;
			return false;
		}
		take(reader, option,
		     option.argument == ARGUMENT_NONE ? NULL : mg_or(letters + 1, NULL));
		if (option.argument != ARGUMENT_NONE)
			break;
	}
	return true;
}

static void read_plugin_variable(struct mg_launch *launch, const char *name)
{
	launch->foreign_option |= !mg_starts(name, "mpiguard_");
	if (mg_among(name, CONTAINER_PLUGINS) || mg_after(name, "container"))
		launch->hidden = MG_SKIP_HIDDEN_PROGRAM;
}

/* PYXIS_CONTAINER_IMAGE is --container-image. */
static void read_pyxis_variables(struct mg_launch *launch, const struct mg_env *env)
{
	MG_EACH_TEXT (name, mg_env_names(env, "PYXIS_CONTAINER_*")) {
		struct mg_list words =
			mg_split(env->pool, mg_lower(env->pool, mg_after(name, "_")), "_");

		if (!read_pyxis_option(launch, mg_join(&words, "-"), mg_env_get(env, name)))
			launch->hidden = MG_SKIP_HIDDEN_PROGRAM;
	}
}

static void read_variables(struct reader *reader, const struct mg_env *env)
{
	struct mg_launch *launch = &reader->launch;

	if (mg_env_names(env, HIDING_VARIABLES).count > 0)
		launch->hidden = MG_SKIP_HIDDEN_PROGRAM;
	if (mg_env_get(env, "SLURM_CLUSTERS") && !mg_env_get(env, "SLURM_JOB_ID"))
		launch->skip = MG_SKIP_SPECIAL_STEP;
	launch->srun.chdir = mg_env_first(env, "SLURM_WORKING_DIR SLURM_REMOTE_CWD");
	launch->srun.export = mg_env_first(env, "SRUN_EXPORT_ENV SLURM_EXPORT_ENV");
	launch->srun.own_export =
		mg_env_names(env, "SRUN_EXPORT_ENV* SLURM_EXPORT_ENV_*").count > 0 ||
		mg_equal(mg_env_get(env, "SLURM_EXPORT_ENV"), "");
	MG_EACH_TEXT (name, mg_env_names(env, PLUGIN_OPTIONS))
		read_plugin_variable(launch, mg_after(name, "_SPANK_OPTION_"));
	read_pyxis_variables(launch, env);
	launch->srun.task_prolog = mg_env_first(env, "SLURM_TASK_PROLOG");
	launch->srun.multi_prog = mg_env_get(env, "SLURM_SRUN_MULTI");
	launch->srun.bcast = mg_env_get(env, "SLURM_BCAST");
	launch->srun.overlaps = mg_env_first(env, "SLURM_OVERLAP SLURM_EXTERNAL_LAUNCHER");
	launch->srun.takes_part = mg_env_names(env, PARTIAL_VARIABLES).count > 0;
	launch->srun.exclusive = mg_env_get(env, "SLURM_EXCLUSIVE");
	launch->srun.task_epilog = mg_env_get(env, "SLURM_TASK_EPILOG");
	launch->srun.keeps_going = mg_equal(mg_env_get(env, "SLURM_KILL_BAD_EXIT"), "0") ||
				   mg_env_get(env, "SLURM_NO_KILL");
	launch->srun.sets_wait = mg_env_get(env, "SLURM_WAIT");
	launch->may_change = mg_env_first(env, "LD_AUDIT");
	if (differs_by_task(mg_env_get(env, "SLURM_STDINMODE")))
		launch->hidden = MG_SKIP_FARM;
}

static bool read_options(struct reader *reader)
{
	while (*reader->next && (*reader->next)[0] == '-' && (*reader->next)[1]) {
		const char *word = *reader->next++;

		if (mg_equal(word, "--"))
			break;
		if (!(word[1] == '-' ? read_long(reader, word + 2)
				     : read_letters(reader, word + 1)))
			return false;
	}
	return *reader->next != NULL;
}

/* A ":" anywhere starts another component, with options of its own. */
static bool read_programs(struct reader *reader)
{
	struct mg_launch *launch = &reader->launch;
	struct mg_list groups = { .pool = reader->pool };

	for (size_t component = 0;; component++) {
		bool has_more = read_options(reader);
		struct mg_list words;

		mg_list_add(&launch->srun.partitions, mg_or(reader->partition, ""));
		if (!has_more)
			return false;
		mg_list_add(&groups,
			    mg_or(reader->groups, mg_format(reader->pool, "%zu", component)));
		reader->partition = reader->groups = NULL;
		if (!launch->srun.command)
			launch->srun.command = reader->next;
		words = mg_program_words(reader->pool, &reader->next);
		/* A component without a command runs the next one's. */
		if (words.count > 0) {
			MG_APPEND(reader->pool, &launch->programs,
				  (struct mg_program){ words.items, .dir = launch->srun.chdir,
						       .groups = mg_join(&groups, ",") });
			groups = (struct mg_list){ .pool = reader->pool };
		}
		if (!*reader->next++)
			return true;
		launch->srun.heterogeneous = true;
	}
}

/* srun prefers NAME_HET_GROUP_N to NAME. */
static struct mg_env variables_of_group(const struct mg_env *env, const char *group)
{
	const char *suffix = mg_format(env->pool, "_HET_GROUP_%s", group);
	struct mg_env own = mg_env_copy(env);

	for (size_t i = 0; i < env->count; i++) {
		const char *name = env->items[i].name;

		if (mg_ends(name, suffix))
			mg_env_set(&own, mg_strndup(env->pool, name, strlen(name) - strlen(suffix)),
				   env->items[i].value, NULL);
	}
	return own;
}

static bool has_several_tasks(const struct reader *reader)
{
	const struct mg_launch *launch = &reader->launch;
	struct mg_env env = launch->env;

	if (launch->srun.heterogeneous || launch->programs.count > 1)
		return true;
	if (reader->ntasks)
		return mg_number(reader->ntasks) != 1;
	if (mg_env_get(&env, "SLURM_HET_SIZE") && launch->programs.count > 0)
		env = variables_of_group(&env, mg_or(launch->programs.items->groups, "0"));
	/* In a job, srun makes as many tasks as fit the CPUs that each is to have. */
	if ((reader->cpus_per_task ||
	     mg_env_first(&env, "SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK")) &&
	    mg_env_get(&env, "SLURM_JOB_ID") && !mg_env_get(&env, "SLURM_NTASKS"))
		return true;
	return reader->multi_task || mg_env_names(&env, MULTIPLYING_VARIABLES).count > 0 ||
	       !mg_equal(mg_or(mg_env_get(&env, "SLURM_NTASKS_PER_NODE"), "1"), "1") ||
	       !mg_equal(mg_or(reader->nodes, mg_or(mg_env_get(&env, "SLURM_JOB_NUM_NODES"), "1")),
			 "1") ||
	       mg_number(mg_env_first(&env, "SLURM_NTASKS SLURM_NPROCS")) > 1;
}

struct mg_launch mg_read_srun(const char *const *argv, const struct mg_env *env,
			      struct mg_settings *settings)
{
	struct reader reader = { env->pool, mg_launch_new(MG_SRUN_TASKS, env), settings,
				 .node_options.pool = env->pool, .next = argv + (*argv != NULL) };
	struct mg_launch *launch = &reader.launch;

	launch->srun.partitions.pool = env->pool;
	read_variables(&reader, env);
	if (!read_programs(&reader) && !launch->skip)
		launch->skip = MG_SKIP_SPECIAL_STEP;
	if (launch->srun.heterogeneous && (launch->srun.image || launch->srun.multi_prog))
		launch->hidden = MG_SKIP_SEVERAL_PROGRAMS;
	if (launch->srun.multi_prog && launch->srun.command && !launch->hidden)
		mg_read_multi_prog(launch);
	launch->may_change |= launch->srun.task_prolog != NULL;
	launch->srun.node_options = mg_buffer_text(&reader.node_options);
	launch->type_source = launch->type ? MG_TYPE_FLAG : MG_TYPE_DEFAULT;
	launch->multi_rank = has_several_tasks(&reader);
	return *launch;
}
