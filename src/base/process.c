// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

double mg_now(void)
{
	struct timespec now = { 0 };

	(void)clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void mg_close_from(int first)
{
#ifdef SYS_close_range
	if (syscall(SYS_close_range, first, ~0U, 0) == 0)
		return;
#endif
	for (int fd = first; fd < 4096; fd++)
		close(fd);
}

void mg_become(const char *const *argv, const char *const *envp, const int files[MG_CHILD_FILES])
{
	int copies[MG_CHILD_FILES];
	sigset_t none;

	/* The parent may have threads, so only async-signal-safe calls are made. */
	setsid();
	for (int i = 0; i < MG_CHILD_FILES; i++)
		copies[i] = fcntl(files[i] < 0 ? open("/dev/null", O_RDWR) : files[i], F_DUPFD,
				  MG_CHILD_FILES);
	for (int i = 0; i < MG_CHILD_FILES; i++)
		if (copies[i] < 0 || dup2(copies[i], i) < 0)
			_exit(MG_NOT_FOUND);
	mg_close_from(MG_CHILD_FILES);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execve(argv[0], (char *const *)argv, (char *const *)envp);
	_exit(MG_NOT_FOUND);
}

const char *mg_status_text(struct mg_pool *pool, const char *name, int status)
{
	if (WIFSIGNALED(status))
		return mg_format(pool, "%s died: %s", name, strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status) == MG_NOT_FOUND)
		return mg_format(pool, "cannot run %s", name);
	return mg_format(pool, "%s exited with %d", name, WEXITSTATUS(status));
}
