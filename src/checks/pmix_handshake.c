// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A private PMIx server, in a private directory, and one client. Neither has a rank's identity, so
 * Slurm's own server never hears of them. libpmix is opened at run time, and so only its types are
 * used from the headers: the macros there call into the library.
 */
#include "check.h"

#include <dlfcn.h>
#include <ftw.h>
#include <pmix_server.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NAMESPACE "mpiguard"
#define CLIENT_SECONDS 3600
#define OPEN_DIRS 8

/* The words after "server". The client's PMIX_ variables follow them. */
enum {
	SERVER_LIBRARY,
	SERVER_DIR,
	CLIENT_LIBRARY,
	CLIENT_PSEC,
	CLIENT_GDS,
	FIXED_WORDS
};

struct server {
	__typeof__(PMIx_server_init) *init;
	__typeof__(PMIx_server_register_nspace) *register_nspace;
	__typeof__(PMIx_server_register_client) *register_client;
	__typeof__(PMIx_server_setup_fork) *setup_fork;
};

/* Open MPI 4 may give the names of the PMIx inside it a prefix. */
static void *find_function(struct mg_pool *pool, void *library, const char *name)
{
	void *found = dlsym(library, name);

	return found ? found
		     : dlsym(library, mg_format(pool, "%s%s", mg_openmpi.pmix_prefix, name));
}

static const char *run_client(struct mg_pool *pool, const char *path)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
	pmix_status_t (*init)(pmix_proc_t *, pmix_info_t *, size_t);
	pmix_proc_t self = { 0 };
	pmix_status_t status;

	if (!library)
		return mg_strdup(pool, dlerror());
	*(void **)&init = find_function(pool, library, "PMIx_Init");
	if (!init)
		return "the client has no PMIx_Init";
	status = init(&self, NULL, 0);
	return status == PMIX_SUCCESS ? NULL : mg_format(pool, "PMIx_Init failed with %d", status);
}

static pmix_info_t make_info(const char *key, pmix_value_t value)
{
	pmix_info_t info = { .value = value };

	(void)snprintf(info.key, sizeof(info.key), "%s", key);
	return info;
}

static pmix_value_t text(const char *string)
{
	return (pmix_value_t){ .type = PMIX_STRING, .data.string = (char *)string };
}

static void wake(pmix_status_t status, void *semaphore)
{
	(void)status;
	sem_post(semaphore);
}

static bool finished(pmix_status_t status, sem_t *done)
{
	return status == PMIX_SUCCESS ? sem_wait(done) == 0 : status == PMIX_OPERATION_SUCCEEDED;
}

/* Gives the variables by which the client finds the server, or NULL. */
static char **start_server(const struct server *server, const char *dir, const char *host)
{
	static pmix_server_module_t no_callbacks;
	const pmix_proc_t client = { NAMESPACE, 0 };
	const pmix_value_t one = { .type = PMIX_UINT32, .data.uint32 = 1 };
	pmix_info_t places[] = { make_info(PMIX_SERVER_TMPDIR, text(dir)),
				 make_info(PMIX_SYSTEM_TMPDIR, text(dir)) };
	pmix_info_t job[] = {
		make_info(PMIX_JOB_SIZE, one),		make_info(PMIX_UNIV_SIZE, one),
		make_info(PMIX_LOCAL_SIZE, one),	make_info(PMIX_MAX_PROCS, one),
		make_info(PMIX_LOCAL_PEERS, text("0")), make_info(PMIX_NODE_MAP, text(host)),
		make_info(PMIX_PROC_MAP, text("0"))
	};
	char **variables = NULL;
	sem_t done;

	sem_init(&done, 0, 0);
	if (server->init(&no_callbacks, places, MG_COUNT(places)) != PMIX_SUCCESS ||
	    !finished(server->register_nspace(client.nspace, 1, job, MG_COUNT(job), wake, &done),
		      &done) ||
	    !finished(server->register_client(&client, geteuid(), getegid(), NULL, wake, &done),
		      &done) ||
	    server->setup_fork(&client, &variables) != PMIX_SUCCESS)
		return NULL;
	return variables;
}

static const char *last_line(struct mg_pool *pool, const struct mg_child *child)
{
	struct mg_list lines = mg_split(pool, mg_buffer_text(&child->output), "\n");

	if (child->end != MG_CHILD_FAILED || lines.count == 0)
		return mg_child_failure(pool, child);
	return lines.items[lines.count - 1];
}

static const char *run_server(const char *const *words, struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	void *library = dlopen(words[SERVER_LIBRARY], RTLD_LAZY | RTLD_GLOBAL);
	struct mg_child client = { .argv = MG_WORDS(mg_own_path(pool), "handshake", "client",
						    words[CLIENT_LIBRARY]) };
	struct server server;
	char **variables;

	if (!library)
		return mg_strdup(pool, dlerror());
	*(void **)&server.init = find_function(pool, library, "PMIx_server_init");
	*(void **)&server.register_nspace =
		find_function(pool, library, "PMIx_server_register_nspace");
	*(void **)&server.register_client =
		find_function(pool, library, "PMIx_server_register_client");
	*(void **)&server.setup_fork = find_function(pool, library, "PMIx_server_setup_fork");
	if (!server.init || !server.register_nspace || !server.register_client ||
	    !server.setup_fork ||
	    !(variables = start_server(&server, words[SERVER_DIR], mg_short_host_name(pool))))
		return "the server did not start";
	for (const char *const *word = words + FIXED_WORDS; *word; word++)
		mg_env_put(env, *word);
	for (; *variables; variables++)
		mg_env_put(env, *variables);
	mg_narrow_pmix(env, words[CLIENT_PSEC], words[CLIENT_GDS]);
	client.envp = mg_env_array(env);
	return mg_child_run(pool, &client, mg_now() + CLIENT_SECONDS) ? NULL
								      : last_line(pool, &client);
}

const char *mg_handshake_part(const char *const *words, struct mg_env *env)
{
	struct mg_list all = { .pool = env->pool };

	mg_list_extend(&all, words);
	if (all.count == 2 && mg_equal(words[0], "client"))
		return run_client(env->pool, words[1]);
	if (all.count > FIXED_WORDS && mg_equal(words[0], "server"))
		return run_server(words + 1, env);
	return "this command is for mpiguard's own use";
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	(void)remove(path);
	return 0;
}

/* Connects the program's PMIx client, or else Slurm's own, to a server from Slurm's libpmix. */
static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_env *env = scene->step_env;
	struct mg_pool *pool = env->pool;
	char dir[] = "/tmp/mpiguard-pmix-XXXXXX";
	struct mg_env clean = mg_env_copy(env);
	struct mg_list argv = { .pool = pool };
	struct mg_child server = { .kill_if_late = true };

	if (!scene->request->deep || facts->pmix != MG_GOOD)
		return;
	if (!mkdtemp(dir)) {
		facts->handshake = MG_UNSURE;
		facts->handshake_error = "cannot make a directory in /tmp";
		return;
	}
	mg_list_extend(&argv,
		       MG_WORDS(mg_own_path(pool), "handshake", "server", facts->pmix_path, dir,
				mg_or(facts->client_path, facts->pmix_path),
				mg_or(facts->client_psec, ""), mg_or(facts->client_gds, "")));
	/* The user's settings reach a job's clients, but not Slurm's server. */
	MG_EACH_TEXT (setting, mg_env_names(env, "PMIX_MCA_* PMIX_INSTALL_PREFIX"))
		mg_list_add(&argv, mg_format(pool, "%s=%s", setting, mg_env_get(env, setting)));
	mg_env_drop(&clean, "PMIX_* PMI_*", NULL);
	mg_env_set(&clean, "TMPDIR", dir, NULL);
	server.argv = mg_items(argv);
	server.envp = mg_env_array(&clean);
	if (mg_child_run(pool, &server, mg_now() + scene->seconds)) {
		facts->handshake = MG_GOOD;
	} else {
		facts->handshake = server.end == MG_CHILD_LATE ? MG_UNSURE : MG_BAD;
		facts->handshake_error = last_line(pool, &server);
	}
	nftw(dir, remove_entry, OPEN_DIRS, FTW_DEPTH | FTW_PHYS);
}

static struct mg_fault pmix_handshake(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;

	if (node->handshake < MG_BAD)
		return HEALTHY;
	return FAULT(TEXT("no PMIx connection from %s to Slurm's %s: %s",
			  mg_or(node->client_path, "a client"), mg_or(node->pmix_path, "libpmix"),
			  mg_or(node->handshake_error, "it failed")),
		     node->handshake == MG_BAD,
		     TEXT("unset PMIX_MCA_psec and PMIX_MCA_gds, or use a PMIx that shares a "
			  "security mode and a data store with Slurm's (this one has: %s; %s)",
			  mg_or(node->client_psec, "unknown"), mg_or(node->client_gds, "unknown")));
}

MG_CHECK(pmix_handshake, MG_PMIX_HANDSHAKE, MG_ABOUT_TASK, .probe_node = probe);
