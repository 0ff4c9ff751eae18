// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The gate's step, in slurmstepd. Its task never reaches exec, so the site's TaskProlog does not
 * run. Any user can mark a step as a gate, so whatever its command, it runs our helper and nothing
 * else.
 */
#include "plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* The words after "mpiguard probe". */
static const char *const *request_words(spank_t spank)
{
	char **argv = NULL;
	int argc = 0;

	if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) || argc < 2)
		return mg_items((struct mg_list){ 0 });
	return (const char *const *)argv + 2;
}

/* As root. */
struct gate gate_init(spank_t spank)
{
	struct gate gate = { mg_strdup(&plugin.pool, mg_or(getenv("LD_LIBRARY_PATH"), "")) };
	bool may_use_pmix = false;

	slurm_skip_task_epilog();
	(void)stat("/", &gate.root);
	for (const char *const *word = request_words(spank); *word; word++)
		may_use_pmix |= mg_among(*word, "type=pmix* choosing=true");
	gate.slurmd_stale = may_use_pmix &&
			    mg_slurmd_pmix(&plugin.pool, mg_slurmd_process(&plugin.pool)) == MG_BAD;
	return gate;
}

/* Tells whether it ran to its end. A signal that would end the real task ends the wait. */
static bool run_helper(const char *const *argv, const char *const *envp, int *status)
{
	sigset_t awaited;
	sigset_t blocked;
	pid_t pid;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGHUP);
	sigaddset(&awaited, SIGQUIT);
	sigaddset(&awaited, SIGCHLD);
	sigfillset(&blocked);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	(void)signal(SIGCHLD, SIG_DFL);
	/* proctrack/linuxproc signals no process that still has slurmstepd's name. */
	prctl(PR_SET_NAME, "mpiguard");
	pid = fork();
	if (pid == 0) {
		/* What is sent to a job to warn it of its end is not for the helper. */
		sigemptyset(&blocked);
		sigaddset(&blocked, SIGUSR1);
		sigaddset(&blocked, SIGUSR2);
		sigprocmask(SIG_SETMASK, &blocked, NULL);
		execve(argv[0], (char *const *)argv, (char *const *)envp);
		_exit(MG_NOT_FOUND);
	}
	while (pid > 0 && waitpid(pid, status, WNOHANG) == 0) {
		int number = sigwaitinfo(&awaited, NULL);

		if (number > 0 && number != SIGCHLD)
			return false;
	}
	/* scancel kills the helper first, and this task in a moment. */
	if (WIFSIGNALED(*status) && WTERMSIG(*status) == SIGKILL)
		sleep(1);
	return !WIFSIGNALED(*status) || !sigismember(&awaited, WTERMSIG(*status));
}

/* The report that the helper has not given. SLURM_PROCID counts the tasks of all components. */
static void report_failure(const struct mg_env *env, const char *failure, const char *text)
{
	long task = mg_number(mg_env_get(env, "SLURM_PROCID"));
	const char *tag = mg_format(env->pool, "\n" MG_REPORT_TAG "%ld", task);

	(void)dprintf(STDOUT_FILENO,
		      "%1$s node %2$s%1$s has_plugin true%1$s failure %3$s%1$s failure_text "
		      "%4$s%1$s complete true\n",
		      tag, mg_or(mg_env_get(env, "SLURMD_NODENAME"), ""), failure, text);
}

/* As the user. It always exits with 0, since any failed step raises the job's DerivedExitCode. */
void gate_task(spank_t spank, const struct gate *gate, struct mg_env *env)
{
	const slurm_conf_t *conf = slurm_config();
	struct mg_list argv = { .pool = env->pool };
	int status = W_EXITCODE(MG_NOT_FOUND, 0);
	const char *const *envp;
	struct stat root;
	bool moved = stat("/", &root) == 0 &&
		     (root.st_dev != gate->root.st_dev || root.st_ino != gate->root.st_ino);

	mg_env_set(env, MG_NODE_PLUGIN_DIR, mg_or(conf ? conf->plugindir : NULL, ""), NULL);
	mg_env_set(env, MG_NODE_LIBRARY_PATH, gate->library_path, NULL);
	mg_env_set(env, MG_NODE_STALE, gate->slurmd_stale ? "1" : NULL, NULL);
	mg_env_set(env, MG_NODE_OTHER_ROOT, moved ? "1" : NULL, NULL);
	mg_list_extend(&argv, MG_WORDS(HELPER, "gate", "--"));
	mg_list_extend(&argv, request_words(spank));
	envp = mg_env_pack(env);
	if (env->pool->failed)
		_exit(0);
	if (!run_helper(mg_items(argv), envp, &status))
		report_failure(env, "cancelled", "the step was cancelled");
	else if (status != 0)
		report_failure(env, "no-helper", mg_status_text(env->pool, HELPER, status));
	_exit(0);
}
