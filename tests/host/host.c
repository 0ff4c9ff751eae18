// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Loads the plugin, and plays the program that it is named after: srun, salloc, sbatch or
 * slurmstepd. Its arguments are options, each in one word, and then a command.
 *
 * It reads one action at a time from the pipe "actions" in the current directory, and announces the
 * end of each on the pipe "events". So a test can do what it likes between any two hooks.
 */
#include "host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LINE_LIMIT 512
#define MOST_SITE_ARGUMENTS 8
#define BROKEN 99

struct spank_handle host;

static void *plugin;
static const char *helper;
static char **options;
static char *site_arguments[MOST_SITE_ARGUMENTS];
static int site_argument_count;
static sigset_t blocked;
static atomic_long signal_thread;

static _Noreturn void give_up(const char *why)
{
	(void)fprintf(stderr, "host: %s\n", why);
	_exit(BROKEN);
}

/* The pipe is opened each time, since the plugin closes all descriptors before exec. */
void announce(const char *format, ...)
{
	char line[LINE_LIMIT];
	int fd = open("events", O_WRONLY | O_CLOEXEC | O_NONBLOCK);
	va_list values;
	int length;

	va_start(values, format);
	length = vsnprintf(line, sizeof(line), format, values);
	va_end(values);
	if (fd < 0 || length < 0 || length >= LINE_LIMIT)
		give_up("cannot announce an event");
	line[length] = '\n';
	if (write(fd, line, (size_t)length + 1) < 0)
		give_up("cannot announce an event");
	close(fd);
}

/* The plugin gets this in place of the C library's, and so runs $HOST_HELPER as its command. */
int execve(const char *path, char *const argv[], char *const envp[])
{
	if (strcmp(path, MG_BINDIR "/mpiguard") != 0)
		give_up("the plugin runs another program than mpiguard");
	announce("helper %ld", (long)getpid());
	/* As on a file system that hangs. */
	while (getenv("HOST_HANGS_IN_EXEC"))
		pause();
	*(const char **)argv = helper;
	return (int)syscall(SYS_execve, helper, argv, envp);
}

static void call(const char *name)
{
	spank_f *hook = (spank_f *)dlsym(plugin, name);

	if (!hook || hook(&host, site_argument_count, site_arguments) != ESPANK_SUCCESS)
		give_up(name);
}

static void *take_signals(void *unused)
{
	signal_thread = syscall(SYS_gettid);
	for (int number; sigwait(&blocked, &number) == 0;)
		announce("the host got signal %d", number);
	return unused;
}

/* The kernel shows the signals as unblocked while a thread is in sigwait(). */
static bool signal_thread_waits(void)
{
	char line[LINE_LIMIT];
	bool waits = false;
	FILE *status;

	(void)snprintf(line, sizeof(line), "/proc/self/task/%ld/status", (long)signal_thread);
	status = fopen(line, "re");
	if (!status)
		return false;
	while (fgets(line, sizeof(line), status))
		if (strncmp(line, "SigBlk:", strlen("SigBlk:")) == 0)
			waits = !(strtoull(line + strlen("SigBlk:"), NULL, 16) >> (SIGINT - 1) & 1);
	(void)fclose(status);
	return waits;
}

/* A thread that is still on its way to sigwait() would take a signal meant for the main one. */
static void start_signal_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, take_signals, NULL) != 0)
		give_up("cannot start a thread");
	pthread_detach(thread);
	while (!signal_thread_waits())
		poll(NULL, 0, 1);
}

/* A shell ignores some of these for what it runs in the background. */
static void block_signals(void)
{
	static const int numbers[] = { SIGINT,	SIGQUIT, SIGTERM, SIGHUP,
				       SIGALRM, SIGUSR1, SIGUSR2, SIGPIPE };

	sigemptyset(&blocked);
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
		(void)signal(numbers[i], SIG_DFL);
		sigaddset(&blocked, numbers[i]);
	}
	if (host.context != S_CTX_REMOTE)
		pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}

static void give_option(const char *word)
{
	const char *value = strchr(word, '=');

	for (const struct spank_option *o = host.options; o < host.options + host.option_count; o++)
		if (strncmp(word + 2, o->name, strlen(o->name)) == 0)
			o->cb(o->val, value ? value + 1 : NULL, 0);
}

static void read_options(void)
{
	for (char **word = options; word < host.argv; word++)
		give_option(*word);
	call("slurm_spank_init_post_opt");
}

static void save_environment(void)
{
	FILE *file = fopen("environment", "we");

	for (char **entry = environ; file && *entry; entry++)
		(void)fprintf(file, "%s\n", *entry);
	if (!file || fclose(file) != 0)
		give_up("cannot save the environment");
}

/* salloc's command, or a task. Its status is announced as a shell would give it. */
static void run_command(void)
{
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		char name[16] = "";

		prctl(PR_GET_NAME, name);
		announce("task %ld", (long)getpid());
		announce("the task is called %s", name);
		if (host.context == S_CTX_REMOTE)
			call("slurm_spank_task_init");
		syscall(SYS_execve, host.argv[0], host.argv, environ);
		give_up("cannot run the command");
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		give_up("cannot wait for the command");
	announce("the command ended with %d",
		 WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void set_variable(char *entry)
{
	const char *name = strsep(&entry, "=");

	if (!entry || setenv(name, entry, 1) != 0)
		give_up("cannot set a variable");
}

static bool is(const char *text, const char *word)
{
	return strcmp(text, word) == 0;
}

static void act(const char *action, char *value)
{
	if (is(action, "init")) {
		call("slurm_spank_init");
	} else if (is(action, "options")) {
		read_options();
	} else if (is(action, "step")) {
		start_signal_thread();
		call("slurm_spank_local_user_init");
	} else if (is(action, "command")) {
		if (host.context == S_CTX_ALLOCATOR)
			start_signal_thread();
		run_command();
	} else if (is(action, "task-exit") && value) {
		host.task_status = W_EXITCODE((int)strtol(value, NULL, 10), 0);
		call("slurm_spank_task_exit");

	} else if (is(action, "unload")) {
		dlclose(plugin);
	} else if (is(action, "set") && value) {
		set_variable(value);
	} else if (is(action, "save")) {
		save_environment();
	} else if (is(action, "show-epilog")) {
		announce("the task epilog is %s", slurm_has_task_epilog() ? "on" : "off");
	} else if (is(action, "close-input")) {
		close(STDIN_FILENO);
	} else if (is(action, "ignore-hangup")) {
		(void)signal(SIGHUP, SIG_IGN);
	} else {
		give_up(action);
	}
}

static uint32_t number_in(const char *variable, uint32_t usual)
{
	const char *text = getenv(variable);

	return text ? (uint32_t)strtoul(text, NULL, 0) : usual;
}

static void describe_step(char **argv)
{
	static char site[LINE_LIMIT];
	const char *given = getenv("HOST_SITE");

	host.context = is(basename(argv[0]), "srun")	     ? S_CTX_LOCAL
		       : is(basename(argv[0]), "slurmstepd") ? S_CTX_REMOTE
							     : S_CTX_ALLOCATOR;
	host.job = number_in("HOST_JOB", 7);
	host.step = number_in("HOST_STEP", 3);
	host.nodes = 1;
	host.tasks = number_in("HOST_TASKS", 2);
	for (host.argv = options = argv + 1; *host.argv && **host.argv == '-';)
		host.argv++;
	while (host.argv[host.argc])
		host.argc++;
	(void)snprintf(site, sizeof(site), "%s", given ? given : "");
	for (char *word = strtok(site, " "); word && site_argument_count < MOST_SITE_ARGUMENTS;
	     word = strtok(NULL, " "))
		site_arguments[site_argument_count++] = word;
}

int main(int argc, char **argv)
{
	char line[LINE_LIMIT];
	FILE *actions;

	/* This shows whether the sanitizer can run here. */
	if (argc < 2)
		return 0;
	describe_step(argv);
	slurm_start();
	block_signals();
	helper = getenv("HOST_HELPER");
	plugin = dlopen(getenv("HOST_PLUGIN"), RTLD_NOW);
	if (!plugin)
		give_up(dlerror());
	/* It stays open across exec, as some of Slurm's descriptors do. */
	actions = fopen("actions", "r");
	if (!actions)
		give_up("cannot read the actions");
	announce("host %ld", (long)getpid());
	while (fgets(line, sizeof(line), actions) && !is(line, "quit\n")) {
		char *value = line;
		const char *action;

		line[strcspn(line, "\n")] = '\0';
		action = strsep(&value, " ");
		act(action, value);
		announce("did %s", action);
	}
	(void)fclose(actions);
	return 0;
}
