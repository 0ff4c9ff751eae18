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
	"-B --bind --env --pwd --cwd -H --home -W --workdir -S --scratch --no-mount"
#define CHARLIECLOUD_FLAGS                                                                         \
	"-w --write -W --write-fake --home -j --join --unsafe -t --private-tmp --no-passwd -q "    \
	"--quiet -v --verbose --env-no-expand"
#define CHARLIECLOUD_VALUES                                                                        \
	"-b --bind -c --cd -u --uid -g --gid --unset-env --join-ct --join-tag -m --mount"

struct container {
	struct mg_list mounts; /* SOURCE[:TARGET[:OPTIONS]] */
	struct mg_list assignments;
	const char *folder;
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
			if (*parts.items[n] == '$')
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

/* These stand for options that change what is run, or what the image holds. */
static bool has_unread_variable(struct mg_chain *chain)
{
	for (const char *const *name = MG_WORDS("_APP", "_APPNAME", "_OVERLAY", "_OVERLAYIMAGE",
						"_ENV_FILE", "_MOUNT");
	     *name; name++)
		if (mg_or(apptainer_variable(chain, *name), NULL))
			return true;
	return false;
}

/* It sets variables and runs no command, or else what the tasks will run is not known. */
static void read_environment_file(struct mg_chain *chain, const char *path)
{
	struct mg_script script =
		mg_read_script(mg_or(read_in_image(chain, path), ""), MG_WORDS("sh"), &chain->env);

	mg_chain_add_file(chain, path);
	for (size_t i = 0; i < script.variables.count; i++)
		mg_chain_variable(chain, script.variables.items[i]);
	if (script.stop != MG_STOP_NO_COMMAND)
		mg_chain_stop(chain, script.stop ? script.stop : MG_STOP_COMMANDS, path);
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
			read_environment_file(chain, files.items[i]);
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

const char *const *mg_follow_apptainer(struct mg_chain *chain, const char *const *command)
{
	struct mg_pool *pool = chain->env.pool;
	struct container container = { { pool }, { pool } };
	struct usual_mounts usual = { apptainer_variable(chain, "_HOME"),
				      mg_split(pool, apptainer_variable(chain, "_NO_MOUNT"), ","),
				      is_set(chain, "_CONTAIN") };
	const char *const *word = command + 1;
	const char *value;
	bool runs;

	if (is_set(chain, "_NO_HOME"))
		mg_list_add(&usual.left_out, "home");
	mg_list_split(&container.mounts, apptainer_variable(chain, "_BIND"), ",");
	mg_list_split(&container.mounts, apptainer_variable(chain, "_BINDPATH"), ",");
	if (is_set(chain, "_CLEANENV"))
		chain->clean_option = "APPTAINER_CLEANENV";
	while (mg_among(*word, "-q --quiet -s --silent -v --verbose -d --debug"))
		word++;
	runs = mg_equal(*word, "run");
	if ((!runs && !mg_equal(*word, "exec")) || has_unread_variable(chain))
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
	/* It passes on neither of the host's. */
	mg_env_drop(&chain->env, "LD_LIBRARY_PATH LD_PRELOAD", NULL);
	mg_env_set(&chain->env, "PATH", DEFAULT_PATH, NULL);
	put_lines(chain, read_in_image(chain, "/etc/environment"));
	return command;
}
