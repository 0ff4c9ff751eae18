// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * slurmstepd. remote_task() runs in each task, as the user, just before exec: it edits the
 * environment, or ends a refused task. The other two run as root.
 */
#include "plugin.h"

#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <syslog.h>

#define VALUE_LIMIT 128
#define PAUSE_SECONDS 2
#define HELPER_SECONDS 5

static struct {
	uint32_t job, step;
	bool from_srun;
	bool is_gate;
	struct gate gate;
	double started;
	int reported_status;
	uint32_t tasks_left; /* on this node */
	char thread_name[16];
} remote = { .reported_status = -1 };

/* One of our own short values from the job's environment, or NULL. */
static const char *job_value(spank_t spank, const char *name)
{
	char value[VALUE_LIMIT];

	return spank_getenv(spank, name, value, sizeof(value)) ? NULL
							       : mg_strdup(&plugin.pool, value);
}

static void take_other_name(void)
{
	prctl(PR_GET_NAME, remote.thread_name);
	prctl(PR_SET_NAME, "mpiguard");
}

static void take_own_name(void)
{
	prctl(PR_SET_NAME, remote.thread_name);
}

void remote_init(spank_t spank)
{
	remote.started = mg_now();
	spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &remote.tasks_left);
	remote.from_srun = !spank_get_item(spank, S_JOB_ID, &remote.job) &&
			   !spank_get_item(spank, S_JOB_STEPID, &remote.step) &&
			   is_ordinary_step(remote.step);
	remote.is_gate = remote.from_srun && mg_equal(job_value(spank, MG_STEP_ROLE), "gate");
	if (remote.is_gate)
		remote.gate = gate_init(spank);
	/*
	 * An srun that was cancelled during the gate launches the step and kills it at once.
	 * proctrack/linuxproc signals no task that still has slurmstepd's name.
	 */
	if (remote.from_srun && job_value(spank, MG_STEP_PAUSE))
		pthread_atfork(take_other_name, take_own_name, NULL);
}

/* `address` and `port` are numbers, so nothing is looked up. It gives up after a second. */
static void send_to_supervisor(const char *address, const char *port, const char *text)
{
	const struct addrinfo hints = { AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	const struct timeval second = { 1 };
	struct addrinfo *host;
	int fd;

	if (!address || getaddrinfo(address, port, &hints, &host) != 0)
		return;
	fd = socket(host->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &second, sizeof(second)) == 0 &&
	    connect(fd, host->ai_addr, host->ai_addrlen) == 0)
		send(fd, text, strlen(text), MSG_NOSIGNAL);
	close(fd);
	freeaddrinfo(host);
}

/* Slurm kills a batch script's cgroup as soon as this hook returns. Only the job's owner counts. */
static void await_requeue(spank_t spank)
{
	struct sockaddr_un address = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct ucred helper;
	uid_t owner;

	(void)snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, MG_REQUEUE_SOCKET,
		       remote.job);
	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &helper, &(socklen_t){ sizeof(helper) }) == 0 &&
	    !spank_get_item(spank, S_JOB_UID, &owner) && helper.uid == owner)
		poll(&(struct pollfd){ fd }, 1, MG_REQUEUE_SECONDS * 1000);
	close(fd);
}

/*
 * Reports the first task with each status, and the node's last. In a step of srun's, Slurm sets the
 * address to where the launch came from. slurmstepd connects there for the step's output too, on
 * ports that srun names. In a batch step it is the user's word.
 */
void remote_task_exit(spank_t spank)
{
	struct mg_pool *pool = &plugin.pool;
	const char *watch, *token;
	uint32_t task = 0;
	int status = 0;

	if (remote.step == SLURM_BATCH_SCRIPT)
		await_requeue(spank);
	if (!remote.from_srun || mg_now() - remote.started >= MG_STARTUP_SECONDS ||
	    spank_get_item(spank, S_TASK_EXIT_STATUS, &status) ||
	    (--remote.tasks_left > 0 && status == remote.reported_status) ||
	    !(watch = job_value(spank, MG_STEP_WATCH)))
		return;
	remote.reported_status = status;
	spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
	token = mg_after(watch, ":");
	if (!token || token[strspn(token, "0123456789abcdef")])
		return;
	send_to_supervisor(job_value(spank, "SLURM_LAUNCH_NODE_IPADDR"),
			   mg_before(pool, watch, ":"),
			   mg_format(pool, "%s %u %d %u %s", token, task, status, remote.tasks_left,
				     mg_or(job_value(spank, "SLURMD_NODENAME"), "")));
}

static void apply(spank_t spank, struct mg_env *env)
{
	MG_EACH (variable, env)
		if (mg_variable_changed(variable) && !plugin.pool.failed)
			variable->value ? spank_setenv(spank, variable->name, variable->value, 1)
					: spank_unsetenv(spank, variable->name);
	mg_env_settle(env);
}

/* Slurm gives a batch job with an arbitrary distribution no counts, and mpirun needs them. */
static void count_arbitrary_tasks(struct mg_env *env)
{
	void *nodes = slurm_hostlist_create(mg_env_get(env, "SLURM_JOB_NODELIST"));
	void *tasks = slurm_hostlist_create(mg_env_get(env, "SLURM_ARBITRARY_NODELIST"));
	int count = slurm_hostlist_count(nodes);
	unsigned *counts = count > 0 ? mg_alloc(env->pool, (size_t)count, sizeof(*counts)) : NULL;
	struct mg_list texts = { .pool = env->pool };

	for (char *name; counts && (name = slurm_hostlist_shift(tasks)); free(name))
		if (slurm_hostlist_find(nodes, name) >= 0)
			counts[slurm_hostlist_find(nodes, name)]++;
	for (int i = 0; counts && i < count; i++)
		mg_list_add(&texts, mg_format(env->pool, "%u", counts[i]));
	mg_env_make(env, "SLURM_TASKS_PER_NODE", mg_or(mg_join(&texts, ","), NULL),
		    "mpirun needs it");
	slurm_hostlist_destroy(nodes);
	slurm_hostlist_destroy(tasks);
}

static void edit_job(spank_t spank, struct mg_env *env, const struct mg_env *sent)
{
	uint32_t task = 0;

	mg_job_edit(env, sent, &plugin.policy);
	if (mg_env_get(env, "SLURM_ARBITRARY_NODELIST") && !mg_env_get(env, "SLURM_TASKS_PER_NODE"))
		count_arbitrary_tasks(env);
	mg_inherit_record(env, sent);
	spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
	if (task == 0)
		say(mg_explain_changes(env, &plugin.policy));
	if (plugin.policy.active)
		apply(spank, env);
}

/* In a heterogeneous job, the variable names the leader. */
static bool is_refused(const struct mg_env *sent)
{
	return mg_among(mg_env_get(sent, MG_STEP_REFUSED),
			mg_format(&plugin.pool, "%u.%u %s.%u", remote.job, remote.step,
				  mg_or(mg_env_get(sent, "SLURM_JOB_ID"), ""), remote.step));
}

/* A broken node's own log is where its administrator looks. */
static _Noreturn void end_refused_task(const struct mg_env *sent)
{
	const char *line = mg_env_get(sent, MG_STEP_LOG);
	void *broken = slurm_hostlist_create(NULL);

	for (const char *rest = line; (rest = mg_after(rest, " broken="));)
		slurm_hostlist_push(broken, mg_before(&plugin.pool, rest, " "));
	if (mg_equal(mg_env_get(sent, "SLURM_LOCALID"), "0") &&
	    slurm_hostlist_find(broken, mg_env_get(sent, "SLURMD_NODENAME")) >= 0)
		mg_syslog(&plugin.pool, LOG_ERR, mg_format(&plugin.pool, "event=node %s", line));
	_exit(1);
}

/* The helper says why a job was requeued, or leaves a process that watches for a wrong mpirun. */
static void help_batch_script(const struct mg_env *env, const char *command)
{
	double deadline = mg_now() + HELPER_SECONDS;
	const char *const *envp = mg_env_pack(env);
	pid_t helper = fork();

	if (helper == 0)
		mg_become(MG_WORDS(HELPER, command), envp, (int[]){ -1, STDERR_FILENO, -1, -1 });
	while (helper > 0 && waitpid(helper, NULL, WNOHANG) == 0) {
		if (mg_now() > deadline) {
			kill(helper, SIGKILL);
			return;
		}
		poll(NULL, 0, 5);
	}
}

void remote_task(spank_t spank)
{
	char **entries = NULL;
	struct mg_env env, sent;

	if (spank_get_item(spank, S_JOB_ENV, &entries) || remote.step == SLURM_EXTERN_CONT)
		return;
	env = mg_env_from(&plugin.pool, (const char *const *)entries);
	if (remote.is_gate)
		gate_task(spank, &remote.gate, &env);
	sent = mg_job_receive(&env);
	mg_settings_receive(&plugin.settings, &env);
	mg_settings_place(&plugin.settings, mg_env_get(&env, "SLURM_JOB_PARTITION"));
	plugin.policy = mg_settings_policy(&plugin.settings);
	/* srun has said why. Every task of the step ends here, so none is left waiting. */
	if (is_refused(&sent))
		end_refused_task(&sent);
	if (mg_env_get(&sent, MG_STEP_PAUSE))
		sleep(PAUSE_SECONDS);
	apply(spank, &env);
	if (!plugin.policy.disabled)
		edit_job(spank, &env, &sent);
	if (remote.step != SLURM_BATCH_SCRIPT || !plugin.policy.active)
		return;
	if (plugin.policy.recover && mg_env_get(&env, "SLURM_RESTART_COUNT"))
		help_batch_script(&env, "recall");
	if (plugin.policy.intercept && plugin.policy.check != MG_CHECK_OFF)
		help_batch_script(&env, "watch-script");
}
