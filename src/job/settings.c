// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/job.h"

#include <stdlib.h>
#include <string.h>

/* Slurm's own copies of our flags. An inner srun would take them for flags on its command line. */
#define FORWARDED_FLAGS "SLURM_SPANK__SLURM_SPANK_OPTION_mpiguard_* _SLURM_SPANK_OPTION_mpiguard_*"

const struct mg_setting_info mg_setting_table[MG_SETTING_COUNT] = {
	[MG_BOOTSTRAP] = { "MPIGUARD_BOOTSTRAP", "bootstrap", MG_VALUE_CHOICE, "auto",
			   "auto|slurm|ssh|rsh|fork", "mpi-bootstrap",
			   "How mpirun starts its daemons on other nodes." },
	[MG_CHECK] = { "MPIGUARD_CHECK", "check", MG_VALUE_CHOICE, "enforce",
		       "enforce|warn|off|local|strict", "mpi-check",
		       "What to do about a node that cannot run an MPI launch." },
	[MG_LIBRARY] = { "MPIGUARD_LIBRARY", NULL, MG_VALUE_PATH, "", "PATH", "mpi-library",
			 "The MPI library of a program that does not show it, such as a script." },
	[MG_EXPLAIN] = { "MPIGUARD_EXPLAIN", NULL, MG_VALUE_SWITCH, "0", NULL, "mpi-explain",
			 "Print each change that mpiguard makes, with its reason." },
	[MG_DISABLE] = { "MPIGUARD_DISABLE", NULL, MG_VALUE_SWITCH, "0" },
	[MG_PMI] = { "MPIGUARD_PMI", "pmi", MG_VALUE_CHOICE, "verify", "verify|auto|guess|off",
		     "mpi-pmi",
		     "With no --mpi type, verify refuses an MPI program and auto chooses the type; "
		     "task farms then need --mpi=none." },
	[MG_TRANSLATE] = { "MPIGUARD_TRANSLATE", "translate", MG_VALUE_CHOICE, "on", "on|off" },
	[MG_INHERIT] = { "MPIGUARD_INHERIT", "inherit", MG_VALUE_CHOICE, "clean", "clean|keep" },
	[MG_MODE] = { "MPIGUARD_MODE", "mode", MG_VALUE_CHOICE, "active", "active|observe" },
	[MG_TIMEOUT] = { "MPIGUARD_TIMEOUT", "timeout", MG_VALUE_SECONDS, "10", "SECONDS" },
	[MG_INTERCEPT] = { "MPIGUARD_INTERCEPT", "intercept", MG_VALUE_CHOICE, "off",
			   "off|mpirun" },
	[MG_RECOVER] = { "MPIGUARD_RECOVER", "recover", MG_VALUE_CHOICE, "off", "off|requeue",
			 "mpi-recover", "Requeue a refused batch job without its broken nodes." },
	[MG_NOTIFY] = { NULL, "notify", MG_VALUE_PROGRAM, "" },
	[MG_PARTITIONS] = { NULL, "partitions", MG_VALUE_TEXT, "" },
	[MG_HELP] = { NULL, "help", MG_VALUE_TEXT, "" },
	[MG_LOCK] = { NULL, "lock", MG_VALUE_SETTINGS, "" },
};

/* lock= names a setting as its variable does. */
static const char *lock_name(struct mg_pool *pool, const struct mg_setting_info *info)
{
	return info->variable ? mg_lower(pool, mg_after(info->variable, "_")) : NULL;
}

static const char *setting_names(struct mg_pool *pool, const char *text, const char **valid)
{
	struct mg_list given = mg_split(pool, text, ",");
	struct mg_list known = { .pool = pool };

	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++)
		mg_list_split(&known, lock_name(pool, &mg_setting_table[which]), "");
	*valid = mg_format(pool, "some of %s", mg_join(&known, ","));
	MG_EACH_TEXT (item, given)
		if (!mg_list_has(&known, item))
			return NULL;
	return mg_or(mg_join(&given, ","), NULL);
}

/* The value in its one spelling, or NULL with the valid ones in `valid`. */
static const char *normalise(struct mg_pool *pool, const struct mg_setting_info *info,
			     const char *text, const char **valid)
{
	const char *word = mg_lower(pool, mg_trim(pool, text));
	struct mg_list choices = mg_split(pool, info->values, "|");

	switch (info->kind) {
	case MG_VALUE_CHOICE:
		*valid = mg_format(pool, "one of %s", mg_join(&choices, ", "));
		return mg_list_has(&choices, word) ? word : NULL;
	case MG_VALUE_SWITCH:
		*valid = "1 or 0";
		if (mg_among(word, "1 yes true on"))
			return "1";
		return mg_among(word, "0 no false off") ? "0" : NULL;
	case MG_VALUE_SECONDS:
		*valid = mg_format(pool, "seconds, above 0 and at most %d", MG_LONGEST_TIMEOUT);
		return mg_parse_seconds(word) > 0 ? word : NULL;
	case MG_VALUE_SETTINGS:
		return setting_names(pool, word, valid);
	case MG_VALUE_PROGRAM:
	case MG_VALUE_TEXT:
		/* plugstack.conf has no quoting. */
		*valid = info->kind == MG_VALUE_TEXT ? "one word without #"
						     : "a full path without spaces or #";
		word = mg_trim(pool, text);
		return *word && !strpbrk(word, " \t\r\n#") &&
				       (info->kind == MG_VALUE_TEXT || *word == '/')
			       ? word
			       : NULL;
	default:
		*valid = "the path of an MPI library";
		/* Tasks may run in another directory. */
		return *word ? mg_path_in(pool, mg_current_dir(pool), mg_trim(pool, text)) : NULL;
	}
}

static const char *spelling(struct mg_pool *pool, const struct mg_setting_info *info,
			    enum mg_source source)
{
	if (source == MG_FROM_FLAG && info->flag)
		return mg_format(pool, "--%s", info->flag);
	return source == MG_FROM_SITE ? info->site_key : info->variable;
}

void mg_settings_offer(struct mg_settings *settings, enum mg_setting which, enum mg_source source,
		       const char *text)
{
	const struct mg_setting_info *info = &mg_setting_table[which];
	struct mg_pool *pool = settings->pool;
	const char *valid;
	const char *value = normalise(pool, info, text, &valid);
	struct mg_list locked = mg_split(pool, settings->value[MG_LOCK], ",");

	if (!value) {
		mg_list_add(source == MG_FROM_SITE ? &settings->site_errors
						   : &settings->user_errors,
			    mg_format(pool, "%s=%s is not valid; use %s",
				      spelling(pool, info, source), text, valid));
	} else if (source > MG_FROM_SITE && mg_list_has(&locked, lock_name(pool, info))) {
		const char *line = mg_format(pool, "%s is ignored: this site has locked it",
					     spelling(pool, info, source));

		if (!mg_equal(value, settings->value[which]))
			mg_list_add_once(&settings->overruled, line);
	} else if (source >= settings->source[which]) {
		settings->value[which] = value;
		settings->source[which] = source;
	}
}

static void read_site_argument(struct mg_settings *settings, const char *arg)
{
	struct mg_pool *pool = settings->pool;
	const char *key = mg_lower(pool, mg_before(pool, arg, "="));
	struct mg_list keys = { .pool = pool };

	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++) {
		if (mg_equal(key, mg_setting_table[which].site_key)) {
			mg_settings_offer(settings, which, MG_FROM_SITE,
					  mg_or(mg_after(arg, "="), ""));
			return;
		}
		if (mg_setting_table[which].site_key)
			mg_list_add(&keys, mg_setting_table[which].site_key);
	}
	mg_list_add(&settings->site_errors,
		    mg_format(pool, "%s is not an argument; use %s=", arg, mg_join(&keys, "=, ")));
}

struct mg_settings mg_settings_of_site(struct mg_pool *pool, const char *const *args, size_t count)
{
	struct mg_settings settings = { .pool = pool,
					.site_arguments.pool = pool,
					.overruled.pool = pool,
					.site_errors.pool = pool,
					.user_errors.pool = pool };

	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++)
		settings.value[which] = mg_setting_table[which].initial;
	for (size_t i = 0; i < count; i++)
		read_site_argument(&settings, args[i]);
	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++)
		if (settings.source[which] == MG_FROM_SITE)
			mg_list_add(&settings.site_arguments,
				    mg_format(pool, "%s=%s", mg_setting_table[which].site_key,
					      settings.value[which]));
	return settings;
}

static void read_prefixed(struct mg_settings *settings, const struct mg_env *env,
			  const char *prefix, enum mg_source source)
{
	for (enum mg_setting which = 0; mg_setting_table[which].variable; which++) {
		const char *text = mg_env_get(env, mg_format(settings->pool, "%s%s", prefix,
							     mg_setting_table[which].variable));

		if (text && *mg_trim(settings->pool, text))
			mg_settings_offer(settings, which, source, text);
	}
}

void mg_settings_read_variables(struct mg_settings *settings, const struct mg_env *env)
{
	read_prefixed(settings, env, "", MG_FROM_VARIABLE);
}

void mg_settings_send(const struct mg_settings *settings, struct mg_env *env)
{
	mg_env_drop(env, MG_SENT_FLAG "* " MG_SENT_VARIABLE "*", NULL);
	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++) {
		const char *prefix =
			settings->source[which] == MG_FROM_FLAG ? MG_SENT_FLAG : MG_SENT_VARIABLE;
		const char *name = mg_setting_table[which].variable;

		if (settings->source[which] >= MG_FROM_VARIABLE)
			mg_env_set(env, mg_format(env->pool, "%s%s", prefix, name),
				   settings->value[which], NULL);
	}
}

void mg_settings_receive(struct mg_settings *settings, struct mg_env *env)
{
	/* A variable given in --export is nearer to the job than the one the client saw. */
	read_prefixed(settings, env, MG_SENT_VARIABLE, MG_FROM_VARIABLE);
	mg_settings_read_variables(settings, env);
	read_prefixed(settings, env, MG_SENT_FLAG, MG_FROM_FLAG);
	mg_env_drop(env, MG_SENT_FLAG "* " MG_SENT_VARIABLE "* " FORWARDED_FLAGS, NULL);
	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++)
		if (settings->source[which] >= MG_FROM_VARIABLE)
			mg_env_set(env, mg_setting_table[which].variable, settings->value[which],
				   NULL);
}

/* The value's place among the choices, of which `last` is the last. */
static unsigned choice(const struct mg_settings *settings, enum mg_setting which, unsigned last)
{
	struct mg_list choices = mg_split(settings->pool, mg_setting_table[which].values, "|");

	for (unsigned i = 0; i < choices.count && i <= last; i++)
		if (mg_equal(choices.items[i], settings->value[which]))
			return i;
	return 0;
}

void mg_settings_place(struct mg_settings *settings, const char *partitions)
{
	struct mg_list listed = mg_split(settings->pool, settings->value[MG_PARTITIONS], ",");
	struct mg_list own = mg_split(settings->pool, partitions, ",");

	/* A job that names several may run in any of them. */
	settings->elsewhere = listed.count > 0 && own.count == 0;
	for (size_t i = 0; listed.count > 0 && i < own.count; i++)
		settings->elsewhere |= !mg_list_has(&listed, own.items[i]);
}

struct mg_policy mg_settings_policy(const struct mg_settings *settings)
{
	const char *const *value = settings->value;
	bool disabled = mg_equal(value[MG_DISABLE], "1") || settings->elsewhere;
	bool observe = mg_equal(value[MG_MODE], "observe");

	return (struct mg_policy){
		.disabled = disabled,
		.observe = observe,
		.active = !disabled && !observe,
		.explain = !disabled && mg_equal(value[MG_EXPLAIN], "1"),
		.intercept = mg_equal(value[MG_INTERCEPT], "mpirun"),
		.recover = mg_equal(value[MG_RECOVER], "requeue"),
		.notify = mg_or(value[MG_NOTIFY], NULL),
		.help = mg_or(value[MG_HELP], NULL),
		.site_arguments = mg_join(&settings->site_arguments, " "),
		.translate = mg_equal(value[MG_TRANSLATE], "on"),
		.clean_inherited = !disabled && mg_equal(value[MG_INHERIT], "clean"),
		.bootstrap = choice(settings, MG_BOOTSTRAP, MG_BOOTSTRAP_FORK),
		.bootstrap_name = value[MG_BOOTSTRAP],
		.bootstrap_by_site = settings->source[MG_BOOTSTRAP] == MG_FROM_SITE,
		.check = disabled ? MG_CHECK_OFF : choice(settings, MG_CHECK, MG_CHECK_STRICT),
		.pmi = disabled ? MG_PMI_OFF : choice(settings, MG_PMI, MG_PMI_OFF),
		.library = mg_or(value[MG_LIBRARY], NULL),
		.timeout = mg_parse_seconds(value[MG_TIMEOUT]),
	};
}

double mg_parse_seconds(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || text[strspn(text, "0123456789.")] || seconds <= 0 ||
	    seconds > MG_LONGEST_TIMEOUT)
		return -1;
	return seconds;
}
