// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/read.h"

#include <string.h>

#define WITHIN_NODE "slot hwthread core l1cache l2cache l3cache numa socket package"
#define OTHER_SCHEDULERS "PBS_JOBID LSB_JOBID PE_HOSTFILE"

struct reader {
	struct mg_pool *pool;
	struct mg_launch *launch;
	struct mg_program program;
	bool sets_paths;
	const char *last[MG_OPTION_MEANINGS]; /* the last value of each meaning */
};

static const struct mg_option *find_in(const struct mg_option *table, const char *name)
{
	for (; table && table->names; table++)
		if (mg_among(name, table->names))
			return table;
	return NULL;
}

static const struct mg_option *find_option(struct mg_pool *pool, const struct mg_launcher *launcher,
					   const char *word)
{
	const char *name = mg_before(pool, word, "=");
	const struct mg_option *option;

	while (*name == '-')
		name++;
	option = find_in(launcher->options[0], name);
	return option ? option : find_in(launcher->options[1], name);
}

static enum mg_meaning setting_meaning(const struct mg_launcher *launcher, const char *name)
{
	const struct mg_option *setting = find_in(launcher->settings, name);

	return setting ? setting->meaning : MG_OPTION_OTHER;
}

static void take(struct reader *reader, enum mg_meaning meaning, const char *value)
{
	struct mg_mpirun *mpirun = &reader->launch->mpirun;

	reader->last[meaning] = value;
	reader->sets_paths |=
		meaning == MG_OPTION_ASSIGNS &&
		mg_among(mg_before(reader->pool, value, "="), mg_loading_variables(reader->pool));
	if (meaning == MG_OPTION_RANKS && mg_number(value) > 0)
		reader->program.ranks = mg_number(value);
	else if (meaning == MG_OPTION_DIR)
		reader->program.dir = value;
	else if (meaning == MG_OPTION_ASSIGNS)
		mg_list_add(&reader->program.assignments, value);
	else if (meaning == MG_OPTION_TMPDIR)
		mg_list_add(&reader->program.assignments,
			    mg_format(reader->pool, "OMPI_MCA_orte_tmpdir_base=%s", value));
	else if (meaning == MG_OPTION_HOSTS)
		mg_list_add(&mpirun->hosts, value);
	else if (meaning == MG_OPTION_HOSTFILE)
		mg_list_add(&mpirun->hostfiles, value);
}

/* Reads the option at `word`. Returns the words after it, or NULL if it is not known. */
static const char *const *read_option(struct reader *reader, const char *const *word)
{
	const struct mg_launcher *launcher = reader->launch->launcher;
	const struct mg_option *option = find_option(reader->pool, launcher, *word);
	const char *first = mg_after(*word, "=");
	const char *digits = *word + strcspn(*word, "0123456789");

	/* A count may follow its option without a space: -n4. */
	if (!option && mg_number(digits) >= 0) {
		option = find_option(reader->pool, launcher,
				     mg_before(reader->pool, *word, "0123456789"));
		first = digits;
	}
	word++;
	if (!option || (option->values > 0 && !first && !(first = *word++)))
		return NULL;
	/* Hydra takes "-genv NAME VALUE" and "-genv NAME=VALUE". */
	if (option->values < 2 || (option->meaning != MG_OPTION_SETTING && mg_after(first, "="))) {
		take(reader, option->meaning, mg_or(first, ""));
		return word;
	}
	if (!*word)
		return NULL;
	if (option->meaning == MG_OPTION_SETTING &&
	    setting_meaning(launcher, first) == MG_OPTION_PASSED)
		take(reader, MG_OPTION_ASSIGNS,
		     mg_format(reader->pool, "OMPI_MCA_%s=%s", first, *word));
	else if (option->meaning == MG_OPTION_SETTING)
		take(reader, setting_meaning(launcher, first), *word);
	else
		take(reader, option->meaning, mg_format(reader->pool, "%s=%s", first, *word));
	return word + 1;
}

/* Reads one program and its options. Returns the words after its ":", or NULL. */
static const char *const *read_program(struct reader *reader, const char *const *word)
{
	struct mg_list words;

	reader->program = (struct mg_program){ .assignments.pool = reader->pool };
	while (word && *word && **word == '-' && !mg_equal(*word, "--"))
		word = read_option(reader, word);
	reader->launch->mpirun.ranks += reader->program.ranks;
	if (word && mg_equal(*word, "--"))
		word++;
	words = mg_program_words(reader->pool, &word);
	reader->program.words = words.items;
	if (words.count > 0)
		MG_APPEND(reader->pool, &reader->launch->programs, reader->program);
	else
		reader->launch->hidden = MG_SKIP_UNKNOWN_OPTION;
	return word && *word ? word + 1 : NULL;
}

/* An option beats a variable. */
static const char *value_of(const struct reader *reader, enum mg_meaning meaning,
			    const struct mg_env *env)
{
	return mg_or(reader->last[meaning],
		     mg_env_first(env, reader->launch->launcher->variables[meaning]));
}

/* Finds out which hosts the launcher will use, and how it will reach them. */
static void read_route(const struct reader *reader, const struct mg_env *env)
{
	const struct mg_launcher *launcher = reader->launch->launcher;
	struct mg_mpirun *mpirun = &reader->launch->mpirun;
	const char *bootstrap = value_of(reader, MG_OPTION_BOOTSTRAP, env);
	bool in_job = mg_env_get(env, "SLURM_JOBID");

	if (!bootstrap && !in_job)
		bootstrap = mg_env_first(env, OTHER_SCHEDULERS) ? "other" : "ssh";
	mpirun->bootstrap =
		mg_among(bootstrap, launcher->ssh_names) ? "ssh" : mg_or(bootstrap, "slurm");
	/* Open MPI takes a list of agents, "ssh : rsh", and uses the first that exists. */
	mg_list_split(&mpirun->shell,
		      mg_before(reader->pool,
				mg_or(value_of(reader, MG_OPTION_AGENT, env), mpirun->bootstrap),
				":"),
		      " \t");
	mg_list_split(&mpirun->shell, value_of(reader, MG_OPTION_AGENT_ARGS, env), " \t");
	mpirun->names_hosts = mpirun->hosts.count + mpirun->hostfiles.count > 0;
	if (mpirun->names_hosts)
		return;
	/* In a job, Open MPI reads no default hostfile. */
	if (!in_job || !launcher->daemon_everywhere) {
		mg_list_split(&mpirun->hostfiles, value_of(reader, MG_OPTION_HOSTFILE, env), "");
		mg_list_split(&mpirun->hosts, value_of(reader, MG_OPTION_HOSTS, env), "");
	}
	if (in_job && mpirun->hostfiles.count == 0)
		mg_list_split(&mpirun->hosts, mg_env_get(env, "SLURM_JOB_NODELIST"), "");
}

/* A launcher's own configuration file can give the ranks other variables. */
static bool has_config_file(const struct mg_launcher *launcher, const struct mg_env *env)
{
	MG_EACH_TEXT (file, mg_split(env->pool, launcher->config_files, " ")) {
		if (*file == '$'
			    ? mg_env_get(env, file + 1) != NULL
			    : mg_exists(*file == '~' ? mg_path_in(env->pool,
								  mg_env_get(env, "HOME"), file + 2)
						     : file))
			return true;
	}
	return false;
}

/* Open MPI fills each node's slots in turn, unless it maps by node or has a count for each. */
static void read_mapping(struct mg_mpirun *mpirun, struct mg_pool *pool, const char *policy)
{
	struct mg_list words = mg_split(pool, mg_lower(pool, policy), ":,");
	bool counted = words.count >= 3 && mg_equal(words.items[0], "ppr");
	const char *object = mg_items(words)[counted ? 2 : 0];

	if (mg_equal(object, "node"))
		mpirun->ranks_per_host = counted ? mg_number(words.items[1]) : 1;
	else
		mpirun->placed |= !mg_among(object, WITHIN_NODE) || (counted && mpirun->ranks > 0);
	for (size_t i = counted ? 3 : 1; i < words.count; i++)
		mpirun->placed |=
			!mg_among(words.items[i], "oversubscribe nooversubscribe") &&
			!(mg_starts(words.items[i], "pe=") && (counted || mpirun->ranks == 0));
}

void mg_read_mpirun(struct mg_launch *launch, const char *const *argv, const struct mg_env *env)
{
	const struct mg_launcher *launcher = launch->launcher;
	struct mg_list settings = mg_env_names(env, launcher->setting_prefixes);
	struct reader reader = { env->pool, launch };
	struct mg_mpirun *mpirun = &launch->mpirun;

	launch->programs.count = 0;
	for (const char *const *word = argv + (*argv != NULL); word;)
		word = read_program(&reader, word);
	MG_EACH_TEXT (setting, settings)
		if (setting_meaning(launcher, mg_after(setting, "_MCA_")) == MG_OPTION_HIDES)
			reader.last[MG_OPTION_HIDES] = setting;
	launch->foreign_option |= reader.last[MG_OPTION_CHANGES] != NULL;
	/* Launchers differ in which programs a directory or a variable is for. */
	launch->foreign_option |=
		launch->programs.count > 1 && (reader.last[MG_OPTION_DIR] || reader.sets_paths);
	/* A foreign option makes findings uncertain, and `run` is gone before they prove true. */
	if (reader.last[MG_OPTION_HIDES] ||
	    (launch->foreign_option && launch->origin == MG_COMMAND_RUN))
		launch->hidden = MG_SKIP_HIDDEN_PROGRAM;
	if (reader.last[MG_OPTION_PER_HOST])
		mpirun->ranks_per_host = mg_number(mg_or(reader.last[MG_OPTION_PER_HOST], "1"));
	mpirun->own_address = value_of(&reader, MG_OPTION_ADDRESS, env);
	mpirun->placed = reader.last[MG_OPTION_PLACES] || mpirun->ranks_per_host < 0 ||
			 (launch->programs.count > 1 && launcher->daemon_everywhere &&
			  mpirun->ranks_per_host > 0);
	if (reader.last[MG_OPTION_MAPPING])
		read_mapping(mpirun, env->pool, reader.last[MG_OPTION_MAPPING]);
	mpirun->placed_by_variable =
		mg_env_names(env, launcher->variables[MG_OPTION_PLACES]).count > 0;
	mpirun->by_path = mg_starts(*argv, "/");
	mpirun->prefix = reader.last[MG_OPTION_PREFIX];
	launch->may_change |= has_config_file(launcher, env);
	read_route(&reader, env);
}

const char *const *mg_rejoin_hosts(const struct mg_launcher *launcher, const char *const *argv,
				   const struct mg_list *nodes)
{
	struct mg_pool *pool = nodes->pool;
	struct mg_list words = { .pool = pool };

	for (bool is_list = false; *argv; argv++) {
		const struct mg_option *option = find_option(pool, launcher, *argv);
		struct mg_buffer word = { .pool = pool };

		mg_append(&word, "%s", *argv);
		is_list |= **argv == '-' && option && option->meaning == MG_OPTION_HOSTS &&
			   strchr(*argv, '=');
		for (;
		     is_list && argv[1] &&
		     (mg_number(argv[1]) >= 0 || mg_list_has(nodes, mg_before(pool, argv[1], ".")));
		     argv++)
			mg_append(&word, "%c%s", mg_number(argv[1]) >= 0 ? ':' : ',', argv[1]);
		mg_list_add(&words, mg_buffer_text(&word));
		is_list = !is_list && **argv == '-' && option && option->meaning == MG_OPTION_HOSTS;
	}
	return mg_items(words);
}

/* Hydra's "--control-port HOST:PORT" and "--upstream-port PORT"; Open MPI's ";tcp://A,B:PORT". */
static void read_contact(struct mg_launch *launch, const char *const *word)
{
	struct mg_pool *pool = launch->env.pool;
	const char *uri = mg_after(*word, ";tcp://");

	if (launch->contact_port > 0)
		return;
	if (uri) {
		launch->contact = mg_before(pool, uri, ":");
		launch->contact_port =
			mg_number(mg_before(pool, mg_or(mg_after(uri, ":"), ""), ":;,\""));
	} else if (mg_among(*word, "--control-port --upstream-port")) {
		launch->contact_port = mg_number(mg_or(mg_after(word[1], ":"), word[1]));
	}
}

void mg_read_daemons(struct mg_launch *launch, const char *const *command)
{
	const char *option = launch->launcher->callback_option;

	/* Intel's first proxy is told the path of its second. */
	for (const char *const *word = command; *word; word++) {
		const char *port = word[1] ? strrchr(word[1], ':') : NULL;

		if (word == command || (option && mg_launcher_of_daemon(*word)))
			mg_list_add(&launch->daemons, *word);
		if (!launch->callback && mg_among(*word, option) && word[1] &&
		    !strchr(word[1], ','))
			launch->callback = port && mg_ends(*word, "port")
						   ? mg_strndup(launch->env.pool, word[1],
								(size_t)(port - word[1]))
						   : word[1];
		read_contact(launch, word);
	}
	launch->contact = mg_or(launch->contact, launch->callback);
}

bool mg_starts_whole_job(struct mg_pool *pool, const char *const *command)
{
	struct mg_env none = mg_env_from(pool, NULL);

	if (!mg_is_launcher_command(command[0]) ||
	    mg_among(command[1], "--version -version -V --help -help -h"))
		return false;
	for (size_t i = 0; mg_launcher_at(i); i++) {
		struct mg_launch launch = mg_launch_new(MG_COMMAND_RUN, &none);

		launch.launcher = mg_launcher_at(i);
		mg_read_mpirun(&launch, command, &none);
		if (launch.mpirun.names_hosts)
			return false;
	}
	return true;
}
