// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a test's scripts and keeps their output. */
#include "command.h"

#include <fcntl.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANNOT_RUN 125

static char text[1 << 18];

static void open_terminal(int ends[2])
{
	ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	ck_assert(ends[0] >= 0 && grantpt(ends[0]) == 0 && unlockpt(ends[0]) == 0);
	ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC);
	ck_assert_int_ge(ends[1], 0);
}

static bool leave_root(void)
{
	return geteuid() != 0 ||
	       (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static _Noreturn void become_shell(enum how how, int out, const char *script)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(out, STDOUT_FILENO) >= 0 &&
	    dup2(out, STDERR_FILENO) >= 0 && (how == AS_CALLER || leave_root()))
		execlp("bash", "bash", "-c", script, NULL);
	_exit(CANNOT_RUN);
}

static void read_output(int fd)
{
	size_t length = 0;
	ssize_t got;

	while ((got = read(fd, text + length, sizeof(text) - 1 - length)) > 0)
		length += (size_t)got;
	text[length] = '\0';
	ck_assert_msg(length < sizeof(text) - 1, "too much output");
}

void run_as(enum how how, int status, const char *script)
{
	int ends[2] = { -1, -1 };
	int ended = 0;
	pid_t shell;

	if (how == ON_TERMINAL)
		open_terminal(ends);
	else
		ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
	shell = fork();
	ck_assert_int_ge(shell, 0);
	if (shell == 0)
		become_shell(how, ends[1], script);
	close(ends[1]);
	read_output(ends[0]);
	close(ends[0]);
	ck_assert_int_eq(waitpid(shell, &ended, 0), shell);
	ck_assert_msg(WIFEXITED(ended) && WEXITSTATUS(ended) == status,
		      "status %d, not %d, from: %.500s\n%.3000s",
		      WIFEXITED(ended) ? WEXITSTATUS(ended) : -WTERMSIG(ended), status, script,
		      text);
	/* A sanitizer's exit status is also that of a finding. */
	never_says("Sanitizer");
	never_says("runtime error:");
}

const char *output(void)
{
	return text;
}

int occurrences(const char *wanted)
{
	int count = 0;

	for (const char *at = text; (at = strstr(at, wanted)); at += strlen(wanted))
		count++;
	return count;
}
