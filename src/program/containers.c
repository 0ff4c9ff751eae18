// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a runtime's command line as far as the image, its mounts and its environment. */
#include "mpiguard/resolve.h"

#include <string.h>

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define ENVIRONMENT_FOLDER "/.singularity.d/env"
#define APPTAINER_FLAGS                                                                            \
	"--nv --rocm --unsquash --userns -u --writable-tmpfs -w --writable --no-home --no-eval "   \
	"--no-init --no-umask --no-privs --sharens -c --contain -i --ipc -p --pid --uts -f "       \
	"--fakeroot"
#define APPTAINER_CLEANING "-e --cleanenv -C --containall --compat"
#define APPTAINER_CONTAINING "-c --contain -C --containall --compat"
#define APPTAINER_VALUES                                                                           \
	"-B --bind --mount --env --env-file --pwd --cwd -H --home -W --workdir -S --scratch "      \
	"--no-mount -o --overlay"
#define HOST_LIBRARIES "/.singularity.d/libs"
#define CHARLIECLOUD_FLAGS                                                                         \
	"-w --write -W --write-fake --home -j --join --unsafe -t --private-tmp --no-passwd -q "    \
	"--quiet -v --verbose --env-no-expand"
#define CHARLIECLOUD_VALUES                                                                        \
	"-b --bind -c --cd -u --uid -g --gid --unset-env --join-ct --join-tag -m --mount"

struct container {
	struct mg_list mounts; /* SOURCE[:TARGET[:OPTIONS]] */
	struct mg_list assignments;
	const char *folder;
	struct mg_script settings; /* the user's file of variables */
};

static void add_mount(struct mg_image *image, const char *text)
{
	struct mg_pool *pool = image->pool;
	const char *source = mg_path_in(pool, mg_current_folder(pool), mg_before(pool, text, ":"));
	const char *target = mg_or(mg_before(pool, mg_or(mg_after(text, ":"), ""), ":"), source);

	if (mg_ends(target, "/"))
		target = mg_strndup(pool, target, strlen(target) - 1);
	if (*target == '/')
		MG_APPEND(pool, &image->mounts, (struct mg_mount){ source, target });
}

/* Never a registry's address: nothing is pulled. */
static bool enter(struct mg_chain *chain, const char *path, const struct container *container)
{
	struct mg_image *image =
		path && !chain->image ? mg_image_open(chain->env.pool, path) : NULL;

	if (!image)
		return mg_chain_stop(chain, MG_STOP_IMAGE, path);
	mg_chain_add_source(chain, path);
	for (size_t i = 0; i < container->mounts.count; i++)
		add_mount(image, container->mounts.items[i]);
	for (size_t i = 0; i < image->mounts.count; i++)
		mg_chain_add_links(chain, image->mounts.items[i].source);
	chain->image = image;
	chain->folder = mg_or(container->folder, "/");
	return true;
}

/* NAME=VALUE lines, which no shell reads. $NAME may stand for a whole element of a path. */
static void put_lines(struct mg_chain *chain, const char *text)
{
	struct mg_pool *pool = chain->env.pool;
	struct mg_list lines = mg_split(pool, text, "\r\n");

	for (size_t i = 0; i < lines.count; i++) {
		struct mg_list parts = mg_split(pool, mg_after(lines.items[i], "="), ":'\"");

		for (size_t n = 0; n < parts.count; n++)
			if (strchr(parts.items[n], '$') && mg_names_rank(pool, parts.items[n]))
				parts.items[n] = MG_RANK_TEXT;
			else if (*parts.items[n] == '$')
				parts.items[n] =
					mg_or(mg_chain_variable(chain, parts.items[n] + 1), "");
		mg_env_set(&chain->env, mg_before(pool, lines.items[i], "="), mg_join(&parts, ":"),
			   NULL);
	}
}

static const char *read_in_image(const struct mg_chain *chain, const char *path)
{
	return mg_chain_read(chain, path, MG_SCRIPT_LIMIT);
}

/* APPTAINER_NAME, or the older SINGULARITY_NAME. */
static const char *apptainer_variable(struct mg_chain *chain, const char *name)
{
	const char *old =
		mg_chain_variable(chain, mg_format(chain->env.pool, "SINGULARITY%s", name));

	return mg_or(mg_chain_variable(chain, mg_format(chain->env.pool, "APPTAINER%s", name)),
		     old);
}

static bool is_set(struct mg_chain *chain, const char *name)
{
	return mg_among(apptainer_variable(chain, name), "1 t* T*");
}

/* Makes SOURCE:TARGET of type=bind,source=SOURCE,destination=TARGET. */
static void add_named_mount(struct container *container, const char *text)
{
	struct mg_list fields = mg_split(container->mounts.pool, text, ",");
	struct mg_env named = mg_env_from(fields.pool, mg_list_array(&fields));
	const char *source = mg_env_first(&named, "source src");
	const char *target = mg_env_first(&named, "destination dst target");

	if (source && target)
		mg_list_add(&container->mounts, mg_format(fields.pool, "%s:%s", source, target));
}

static void read_settings_file(struct mg_chain *chain, struct container *container,
			       const char *path)
{
	if (!mg_is_set(path))
		return;
	container->settings =
		(struct mg_script){ path, mg_chain_read_script(chain, path), .exports_all = true };
	if (!container->settings.text)
		mg_chain_stop(chain, MG_STOP_UNKNOWN_VALUE, path);
}

static void take_settings(struct mg_chain *chain, struct mg_script script)
{
	script.arguments = MG_WORDS("sh");
	if (script.text && !chain->stop)
		mg_read_settings_script(chain, &script);
}

/* The files from 94 on are the runtime's own. */
static void set_apptainer_environment(struct mg_chain *chain, struct container *container)
{
	struct mg_pool *pool = chain->env.pool;
	struct mg_list files = mg_chain_glob(chain, ENVIRONMENT_FOLDER, "*.sh");
	struct mg_list passed = mg_env_names(&chain->env, "SINGULARITYENV_* APPTAINERENV_*");

	mg_list_add(&chain->variables, "SINGULARITYENV_* APPTAINERENV_*");
	mg_chain_add_file(chain, ENVIRONMENT_FOLDER);
	mg_env_drop(&chain->env, "LD_LIBRARY_PATH", NULL);
	mg_env_set(&chain->env, "PATH", DEFAULT_PATH, NULL);
	for (size_t i = 0; i < files.count && !chain->stop; i++)
		if (!mg_among(mg_basename(files.items[i]), "94-* 95-* 99-*"))
			take_settings(chain, (struct mg_script){
						     files.items[i],
						     mg_chain_read_script(chain, files.items[i]) });
	take_settings(chain, container->settings);
	for (size_t i = 0; i < passed.count; i++)
		mg_list_add(&container->assignments,
			    mg_format(pool, "%s=%s", mg_after(passed.items[i], "ENV_"),
				      mg_env_get(&chain->env, passed.items[i])));
	for (size_t i = 0; i < container->assignments.count; i++) {
		const char *assignment = container->assignments.items[i];

		put_lines(chain, assignment);
		chain->unsure |= mg_among(assignment, "PREPEND_PATH=* APPEND_PATH=*");
		/* The user passes the launcher's variables by hand. */
		if (mg_starts(assignment, "PMI"))
			chain->clean_option = NULL;
	}
	mg_env_set(&chain->env, "LD_LIBRARY_PATH",
		   mg_format(pool, "%s:" HOST_LIBRARIES,
			     mg_or(mg_env_get(&chain->env, "LD_LIBRARY_PATH"), HOST_LIBRARIES)),
		   NULL);
}

/* Returns the option's name, and moves to its last word. NULL if its value is missing. */
static const char *next_option(struct mg_pool *pool, const char *const **word,
			       const char *with_value, const char **value)
{
	const char *name =
		(**word)[1] == '-' ? mg_before(pool, **word, "=") : mg_strndup(pool, **word, 2);
	const char *rest = **word + strlen(name);

	*value = mg_or(rest + (*rest == '='), NULL);
	if (!mg_among(name, with_value))
		return name[1] == '-' ? name : **word;
	if (!*value && (*word)[1])
		*value = *++*word;
	return *value ? name : NULL;
}

/* What the options say of the folders that Apptainer mounts without being asked. */
struct usual_mounts {
	const char *own_home; /* SOURCE[:TARGET] */
	struct mg_list left_out;
	bool contained;
};

static void take_mount_option(struct usual_mounts *usual, const char *name, const char *value)
{
	if (mg_among(name, "-H --home"))
		usual->own_home = value;
	else if (mg_equal(name, "--no-mount"))
		mg_list_split(&usual->left_out, value, ",");
	else if (mg_equal(name, "--no-home") && !mg_equal(value, "false"))
		mg_list_add(&usual->left_out, "home");
	else if (mg_among(name, APPTAINER_CONTAINING) && !mg_equal(value, "false"))
		usual->contained = true;
}

/* They come last, as the first of two mounts at one place counts. */
static void add_usual_mounts(struct mg_chain *chain, struct container *container,
			     const struct usual_mounts *usual)
{
	const char *home = mg_or(usual->own_home, mg_chain_variable(chain, "HOME"));
	const char *here = mg_current_folder(chain->env.pool);
	struct mg_list *mounts = &container->mounts;

	if ((!usual->contained || usual->own_home) && !mg_list_has(&usual->left_out, "home"))
		mg_list_split(mounts, home, "");
	if (!usual->contained && !mg_list_has(&usual->left_out, "tmp"))
		mg_list_extend(mounts, MG_WORDS("/tmp", "/var/tmp"));
	if (!usual->contained && !mg_list_has(&usual->left_out, "cwd"))
		mg_list_split(mounts, here, "");
	home = mg_or(mg_after(home, ":"), home);
	mg_env_set(&chain->env, "HOME", home, NULL);
	container->folder = mg_or(container->folder, usual->contained ? home : here);
}

/* Each of Apptainer's options has a variable too. */
static struct usual_mounts take_variables(struct mg_chain *chain, struct container *container)
{
	struct mg_pool *pool = chain->env.pool;
	struct mg_list libraries = mg_split(pool, apptainer_variable(chain, "_CONTAINLIBS"), ",");
	struct usual_mounts usual = { apptainer_variable(chain, "_HOME"),
				      mg_split(pool, apptainer_variable(chain, "_NO_MOUNT"), ","),
				      is_set(chain, "_CONTAIN") };

	if (is_set(chain, "_NO_HOME"))
		mg_list_add(&usual.left_out, "home");
	mg_list_split(&container->mounts, apptainer_variable(chain, "_BIND"), ",");
	mg_list_split(&container->mounts, apptainer_variable(chain, "_BINDPATH"), ",");
	add_named_mount(container, apptainer_variable(chain, "_MOUNT"));
	for (size_t i = 0; i < libraries.count; i++)
		mg_list_add(&container->mounts,
			    mg_format(pool, "%s:" HOST_LIBRARIES "/%s", libraries.items[i],
				      mg_basename(libraries.items[i])));
	read_settings_file(chain, container, apptainer_variable(chain, "_ENV_FILE"));
	chain->unsure |= libraries.count > 0 || mg_is_set(apptainer_variable(chain, "_OVERLAY")) ||
			 mg_is_set(apptainer_variable(chain, "_OVERLAYIMAGE"));
	for (const char *const *name = MG_WORDS("_CLEANENV", "_CONTAINALL", "_COMPAT"); *name;
	     name++) {
		if (is_set(chain, *name)) {
			chain->clean_option = mg_format(pool, "APPTAINER%s", *name);
			usual.contained |= !mg_equal(*name, "_CLEANENV");
		}
	}
	return usual;
}

const char *const *mg_follow_apptainer(struct mg_chain *chain, const char *const *command)
{
	struct mg_pool *pool = chain->env.pool;
	struct container container = { { pool }, { pool } };
	struct usual_mounts usual = take_variables(chain, &container);
	const char *const *word = command + 1;
	const char *value;
	bool runs;

	while (mg_among(*word, "-q --quiet -s --silent -v --verbose -d --debug"))
		word++;
	runs = mg_equal(*word, "run");
	if ((!runs && !mg_equal(*word, "exec")) || mg_is_set(apptainer_variable(chain, "_APP")) ||
	    mg_is_set(apptainer_variable(chain, "_APPNAME")))
		return mg_chain_stop(chain, MG_STOP_OPTION, *command);
	for (word++; mg_starts(*word, "-"); word++) {
		const char *name = next_option(pool, &word, APPTAINER_VALUES, &value);

		if (!mg_among(name, APPTAINER_FLAGS " " APPTAINER_CLEANING " " APPTAINER_VALUES))
			return mg_chain_stop(chain, MG_STOP_OPTION, *word);
		take_mount_option(&usual, name, value);
		if (mg_among(name, APPTAINER_CLEANING) && !mg_equal(value, "false"))
			chain->clean_option = name;
		else if (mg_among(name, "-B --bind"))
			mg_list_split(&container.mounts, value, ",");
		else if (mg_equal(name, "--mount"))
			add_named_mount(&container, value);
		else if (mg_among(name, "-o --overlay"))
			chain->unsure = true;
		else if (mg_equal(name, "--env-file"))
			read_settings_file(chain, &container, value);
		else if (mg_equal(name, "--env"))
			mg_list_split(&container.assignments, value, ",");
		else if (mg_among(name, "--pwd --cwd"))
			container.folder = value;
	}
	add_usual_mounts(chain, &container, &usual);
	if (!enter(chain, *word && (runs || word[1]) ? *word : NULL, &container))
		return NULL;
	chain->runscript = runs ? "/.singularity.d/runscript" : NULL;
	set_apptainer_environment(chain, &container);
	return chain->stop ? NULL : word + 1;
}

/* Its options may stand before and after the image. */
const char *const *mg_follow_charliecloud(struct mg_chain *chain, const char *const *command)
{
	struct mg_pool *pool = chain->env.pool;
	struct container container = { mg_split(pool, "/tmp", ""), { pool } };
	const char *const *word = command + 1;
	const char *path = NULL;
	const char *value = NULL;

	for (; *word && !mg_equal(*word, "--") && (**word == '-' || !path); word++) {
		const char *name =
			**word == '-' ? next_option(pool, &word, CHARLIECLOUD_VALUES, &value) : "";

		if (mg_equal(name, ""))
			path = *word;
		else if (!mg_among(name, CHARLIECLOUD_FLAGS " " CHARLIECLOUD_VALUES " --set-env"))
			return mg_chain_stop(chain, MG_STOP_OPTION, *word);
		else if (mg_among(name, "-b --bind"))
			mg_list_add(&container.mounts, value);
		else if (mg_among(name, "-c --cd"))
			container.folder = value;
		else if (mg_equal(name, "--home"))
			mg_list_add(&container.mounts,
				    mg_format(pool, "%s:/home/%s",
					      mg_or(mg_chain_variable(chain, "HOME"), "/"),
					      mg_or(mg_chain_variable(chain, "USER"), "")));
		else if (mg_equal(name, "--set-env"))
			mg_list_add(&container.assignments, mg_or(value, ""));
		else if (mg_equal(name, "--unset-env") &&
			 (mg_equal(value, "*") || mg_equal(value, "PMI*")))
			chain->clean_option = mg_format(pool, "--unset-env='%s'", value);
	}
	word += mg_equal(*word, "--");
	if (!enter(chain, *word ? path : NULL, &container))
		return NULL;
	for (size_t i = 0; i < container.assignments.count; i++) {
		value = container.assignments.items[i];
		if (*value && !strchr(value, '='))
			mg_chain_add_source(chain, value);
		put_lines(chain, !*value ? read_in_image(chain, "/ch/environment")
				 : strchr(value, '=')
					 ? value
					 : mg_image_read(NULL, pool, value, MG_SCRIPT_LIMIT, NULL));
	}
	mg_env_set(&chain->env, "PATH",
		   mg_format(pool, "%s:/bin", mg_or(mg_env_get(&chain->env, "PATH"), "")), NULL);
	return word;
}

const char *const *mg_follow_pyxis(struct mg_chain *chain, const char *const *command,
				   const struct mg_setup *setup)
{
	struct mg_pool *pool = chain->env.pool;
	struct container container = { mg_split(pool, setup->mounts, ",") };

	if (!enter(chain, setup->image, &container))
		return NULL;
	mg_list_add(&chain->links, setup->image);
	/* The host's LD_LIBRARY_PATH stays, unless the image sets its own. */
	mg_env_drop(&chain->env, "LD_PRELOAD", NULL);
	mg_env_set(&chain->env, "PATH", DEFAULT_PATH, NULL);
	put_lines(chain, read_in_image(chain, "/etc/environment"));
	return command;
}
