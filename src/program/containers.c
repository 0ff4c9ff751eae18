// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a runtime's command line as far as the image, its mounts and its environment. */
#include "mpiguard/resolve.h"

#include <string.h>

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define ENVIRONMENT_DIR "/.singularity.d/env"
#define APPTAINER_FLAGS                                                                            \
	"--nv --rocm --unsquash --userns -u --writable-tmpfs -w --writable --no-home --no-eval "   \
	"--no-init --no-umask --no-privs --sharens -c --contain -i --ipc -p --pid --uts -f "       \
	"--fakeroot -e --cleanenv -C --containall --compat"
#define APPTAINER_VALUES                                                                           \
	"-B --bind --mount --env --env-file --pwd --cwd -H --home -W --workdir -S --scratch "      \
	"--no-mount -o --overlay"
/* These follow APPTAINER_, or the older SINGULARITY_, in a variable that stands for an option. */
#define FLAG_VARIABLES "CONTAIN NO_HOME CLEANENV CONTAINALL COMPAT"
#define VALUE_VARIABLES                                                                            \
	"BIND BINDPATH MOUNT CONTAINLIBS HOME NO_MOUNT ENV_FILE OVERLAY OVERLAYIMAGE APP APPNAME"
#define ISOLATING "-C --containall CONTAINALL --compat COMPAT"
#define HOST_LIBRARIES "/.singularity.d/libs"
#define CHARLIECLOUD_FLAGS                                                                         \
	"-w --write -W --write-fake --home -j --join --unsafe -t --private-tmp --no-passwd -q "    \
	"--quiet -v --verbose --env-no-expand"
#define CHARLIECLOUD_VALUES                                                                        \
	"-b --bind -c --cd -u --uid -g --gid --unset-env --join-ct --join-tag -m --mount"

struct container {
	struct mg_list mounts; /* SOURCE[:TARGET[:OPTIONS]] */
	struct mg_list assignments;
	const char *dir;

	/* The rest is Apptainer's. */
	struct mg_script env_file;
	const char *home;	    /* SOURCE[:TARGET], if the user names one */
	struct mg_list not_mounted; /* of the default mounts: home, tmp and cwd */
	bool contained;		    /* it leaves out the default mounts */
	bool names_app;
};

static void add_mount(struct mg_chain *chain, struct mg_image *image, const char *text)
{
	struct mg_pool *pool = image->pool;
	const char *source = mg_path_in(pool, mg_current_dir(pool), mg_before(pool, text, ":"));
	const char *target = mg_or(mg_before(pool, mg_or(mg_after(text, ":"), ""), ":"), source);

	if (mg_ends(target, "/"))
		target = mg_strndup(pool, target, strlen(target) - 1);
	if (*target != '/')
		return;
	MG_APPEND(pool, &image->mounts, (struct mg_mount){ source, target });
	mg_chain_add_links(chain, source);
}

/* Only a local image is opened. A registry's address ends the chain, since nothing is pulled. */
static bool enter(struct mg_chain *chain, const char *path, const struct container *container)
{
	struct mg_image *image =
		path && !chain->image ? mg_image_open(chain->env.pool, path) : NULL;

	if (!image)
		return mg_chain_stop(chain, MG_STOP_IMAGE, path);
	mg_chain_add_file(chain, path);
	MG_EACH_TEXT (mount, container->mounts)
		add_mount(chain, image, mount);
	chain->image = image;
	chain->dir = mg_or(container->dir, "/");
	return true;
}

/* Sets variables from NAME=VALUE lines. $NAME is expanded only as a whole element of a path. */
static void put_lines(struct mg_chain *chain, const char *text)
{
	struct mg_pool *pool = chain->env.pool;

	MG_EACH_TEXT (line, mg_split(pool, text, "\r\n")) {
		struct mg_list parts = mg_split(pool, mg_after(line, "="), ":'\"");

		for (size_t n = 0; n < parts.count; n++)
			if (strchr(parts.items[n], '$') && mg_names_rank(pool, parts.items[n]))
				parts.items[n] = MG_RANK_TEXT;
			else if (*parts.items[n] == '$')
				parts.items[n] =
					mg_or(mg_chain_variable(chain, parts.items[n] + 1), "");
		mg_env_set(&chain->env, mg_before(pool, line, "="), mg_join(&parts, ":"), NULL);
	}
}

/* Turns type=bind,source=SOURCE,destination=TARGET into SOURCE:TARGET. */
static void add_named_mount(struct container *container, const char *text)
{
	struct mg_list fields = mg_split(container->mounts.pool, text, ",");
	struct mg_env named = mg_env_from(fields.pool, mg_items(fields));
	const char *source = mg_env_first(&named, "source src");
	const char *target = mg_env_first(&named, "destination dst target");

	if (source && target)
		mg_list_add(&container->mounts, mg_format(fields.pool, "%s:%s", source, target));
}

/* Applies the image's environment files, then the user's file, then single variables. */
static void set_apptainer_environment(struct mg_chain *chain, struct container *container)
{
	struct mg_pool *pool = chain->env.pool;
	struct mg_list files = mg_chain_glob(chain, ENVIRONMENT_DIR, "*.sh");
	struct mg_list passed = mg_env_names(&chain->env, "SINGULARITYENV_* APPTAINERENV_*");

	mg_list_add(&chain->variables, "SINGULARITYENV_* APPTAINERENV_*");
	mg_chain_add_file(chain, ENVIRONMENT_DIR);
	mg_env_drop(&chain->env, "LD_LIBRARY_PATH", NULL);
	mg_env_set(&chain->env, "PATH", DEFAULT_PATH, NULL);
	/* The files from 94 on are the runtime's own. */
	for (size_t i = 0; i < files.count && !chain->stop; i++)
		if (!mg_among(mg_basename(files.items[i]), "94-* 95-* 99-*"))
			mg_read_settings_script(
				chain,
				(struct mg_script){ files.items[i],
						    mg_chain_read_script(chain, files.items[i]) });
	mg_read_settings_script(chain, container->env_file);
	MG_EACH_TEXT (name, passed)
		mg_list_add(&container->assignments,
			    mg_format(pool, "%s=%s", mg_after(name, "ENV_"),
				      mg_env_get(&chain->env, name)));
	MG_EACH_TEXT (assignment, container->assignments) {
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

/* `name` is one of Apptainer's options, or one of its variables without the prefix. */
static void take_option(struct mg_chain *chain, struct container *container, const char *name,
			const char *value)
{
	struct mg_pool *pool = chain->env.pool;

	container->contained |= mg_among(name, "-c --contain CONTAIN " ISOLATING);
	container->names_app |= mg_among(name, "APP APPNAME");
	chain->unsure |= mg_among(name, "-o --overlay OVERLAY OVERLAYIMAGE CONTAINLIBS");
	if (mg_among(name, "-e --cleanenv CLEANENV " ISOLATING)) {
		chain->clean_option = *name == '-' ? name : mg_format(pool, "APPTAINER_%s", name);
	} else if (mg_among(name, "-B --bind BIND BINDPATH")) {
		mg_list_split(&container->mounts, value, ",");
	} else if (mg_among(name, "--mount MOUNT")) {
		add_named_mount(container, value);
	} else if (mg_equal(name, "CONTAINLIBS")) {
		MG_EACH_TEXT (path, mg_split(pool, value, ","))
			mg_list_add(&container->mounts, mg_format(pool, "%s:" HOST_LIBRARIES "/%s",
								  path, mg_basename(path)));
	} else if (mg_among(name, "-H --home HOME")) {
		container->home = value;
	} else if (mg_among(name, "--no-mount NO_MOUNT")) {
		mg_list_split(&container->not_mounted, value, ",");
	} else if (mg_among(name, "--no-home NO_HOME")) {
		mg_list_add(&container->not_mounted, "home");
	} else if (mg_among(name, "--env-file ENV_FILE") && mg_is_set(value)) {
		container->env_file = (struct mg_script){ value, mg_chain_read_script(chain, value),
							  .exports_all = true };
		if (!container->env_file.text)
			mg_chain_stop(chain, MG_STOP_UNKNOWN_VALUE, value);
	} else if (mg_equal(name, "--env")) {
		mg_list_split(&container->assignments, value, ",");
	} else if (mg_among(name, "--pwd --cwd")) {
		container->dir = value;
	}
}

static void take_variables(struct mg_chain *chain, struct container *container)
{
	struct mg_pool *pool = chain->env.pool;

	MG_EACH_TEXT (name, mg_split(pool, VALUE_VARIABLES " " FLAG_VARIABLES, " ")) {
		const char *old = mg_chain_variable(chain, mg_format(pool, "SINGULARITY_%s", name));
		const char *value =
			mg_or(mg_chain_variable(chain, mg_format(pool, "APPTAINER_%s", name)), old);

		if (mg_among(name, FLAG_VARIABLES) ? mg_among(value, "1 t* T*") : mg_is_set(value))
			take_option(chain, container, name, value);
	}
}

/* The default mounts come last, because the first of two mounts at one place wins. */
static void add_default_mounts(struct mg_chain *chain, struct container *container)
{
	const char *home = mg_or(container->home, mg_chain_variable(chain, "HOME"));
	const char *here = mg_current_dir(chain->env.pool);
	const struct mg_list *not_mounted = &container->not_mounted;

	if ((!container->contained || container->home) && !mg_list_has(not_mounted, "home"))
		mg_list_split(&container->mounts, home, "");
	if (!container->contained && !mg_list_has(not_mounted, "tmp"))
		mg_list_extend(&container->mounts, MG_WORDS("/tmp", "/var/tmp"));
	if (!container->contained && !mg_list_has(not_mounted, "cwd"))
		mg_list_split(&container->mounts, here, "");
	home = mg_or(mg_after(home, ":"), home);
	mg_env_set(&chain->env, "HOME", home, NULL);
	container->dir = mg_or(container->dir, container->contained ? home : here);
}

const char *const *mg_follow_apptainer(struct mg_chain *chain, const char *const *command)
{
	struct mg_pool *pool = chain->env.pool;
	struct container container = { { pool }, { pool }, .not_mounted.pool = pool };
	const char *const *word = command + 1;
	const char *value;
	bool runs;

	take_variables(chain, &container);
	while (mg_among(*word, "-q --quiet -s --silent -v --verbose -d --debug"))
		word++;
	runs = mg_equal(*word, "run");
	if (!mg_among(*word, "run exec") || container.names_app)
		return mg_chain_stop(chain, MG_STOP_OPTION, *command);
	for (word++; mg_starts(*word, "-"); word++) {
		const char *name = mg_read_option(pool, &word, APPTAINER_VALUES, &value);

		if (!mg_among(name, APPTAINER_FLAGS " " APPTAINER_VALUES))
			return mg_chain_stop(chain, MG_STOP_OPTION, *word);
		if (mg_among(name, APPTAINER_VALUES) || !mg_equal(value, "false"))
			take_option(chain, &container, name, value);
	}
	add_default_mounts(chain, &container);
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
			**word == '-' ? mg_read_option(pool, &word, CHARLIECLOUD_VALUES, &value)
				      : "";

		if (mg_equal(name, ""))
			path = *word;
		else if (!mg_among(name, CHARLIECLOUD_FLAGS " " CHARLIECLOUD_VALUES " --set-env"))
			return mg_chain_stop(chain, MG_STOP_OPTION, *word);
		else if (mg_among(name, "-b --bind"))
			mg_list_add(&container.mounts, value);
		else if (mg_among(name, "-c --cd"))
			container.dir = value;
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
	MG_EACH_TEXT (text, container.assignments) {
		if (!*text) {
			text = mg_chain_read(chain, "/ch/environment", MG_SCRIPT_LIMIT);
		} else if (!strchr(text, '=')) {
			mg_chain_add_source(chain, text);
			text = mg_image_read(NULL, pool, text, MG_SCRIPT_LIMIT, NULL);
		}
		put_lines(chain, text);
	}
	mg_env_set(&chain->env, "PATH",
		   mg_format(pool, "%s:/bin", mg_or(mg_env_get(&chain->env, "PATH"), "")), NULL);
	return word;
}

void mg_enter_pyxis(struct mg_chain *chain)
{
	struct container container = { mg_split(chain->env.pool, chain->setup->mounts, ",") };

	if (!enter(chain, chain->setup->image, &container))
		return;
	mg_list_add(&chain->links, chain->setup->image);
	/* The host's LD_LIBRARY_PATH stays, unless the image sets its own. */
	mg_env_drop(&chain->env, "LD_PRELOAD", NULL);
	mg_env_set(&chain->env, "PATH", DEFAULT_PATH, NULL);
	put_lines(chain, mg_chain_read(chain, "/etc/environment", MG_SCRIPT_LIMIT));
}
