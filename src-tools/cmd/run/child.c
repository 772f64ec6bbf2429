// SPDX-License-Identifier: GPL-2.0-only
/* The child stays in our process group, so the terminal and the shell's job control reach it. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/run/child.h"

static sigset_t all_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	return all;
}

pid_t child_start(char *const argv[])
{
	const sigset_t all = all_signals();
	const pid_t parent = getpid();
	sighandler_t inherited_handler;
	int failure[2], error;
	sigset_t inherited_mask;
	pid_t child;

	/* Orphans would otherwise leave the job, as a container's processes do at once. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sigprocmask(SIG_SETMASK, &all, &inherited_mask);
	inherited_handler = signal(SIGCHLD, SIG_DFL);
	child = pipe2(failure, O_CLOEXEC) ?: fork();
	if (child < 0)
		err(EXIT_OUR_FAILURE, "cannot start a process");
	if (!child) {
		/* That is the one signal that cannot be passed on. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		signal(SIGCHLD, inherited_handler);
		sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
		if (getppid() == parent)
			execvp(argv[0], argv);
		error = errno;
		_exit(write(failure[1], &error, sizeof(error)) < 0 ? EXIT_OUR_FAILURE :
								     EXIT_CANNOT_EXECUTE);
	}
	close(failure[1]);
	if (read(failure[0], &error, sizeof(error)) == sizeof(error)) {
		errno = error;
		err(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, "cannot run %s",
		    argv[0]);
	}
	close(failure[0]);
	return child;
}

/* Lets a blocked signal have its usual effect on us. */
static void take_signal(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

/*
 * The terminal signals the whole group, and a second SIGINT would have llama.cpp quit at once. It
 * tells only the session's leader of a hangup. What the child sends is meant for its group too.
 */
static bool has_missed_child(const siginfo_t *info, pid_t child)
{
	if (info->si_code == SI_USER || info->si_code == SI_QUEUE || info->si_code == SI_TKILL)
		return info->si_pid != child;
	return (info->si_signo == SIGHUP || info->si_signo == SIGCONT) && getsid(0) == getpid();
}

bool child_wait(pid_t child, long milliseconds, int *status)
{
	const struct timespec limit = { milliseconds / 1000, milliseconds % 1000 * 1000000 };
	const sigset_t all = all_signals();
	siginfo_t info;
	int number = sigtimedwait(&all, &info, milliseconds < 0 ? NULL : &limit);
	pid_t ended;

	if (number > 0 && has_missed_child(&info, child))
		kill(child, number);
	if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
		take_signal(number);
	while ((ended = waitpid(-1, status, WNOHANG)) > 0)
		if (ended == child)
			return true;
	return false;
}

int child_imitate_end(int status)
{
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	/* A core of ours would only be mistaken for the child's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(status), SIG_DFL);
	take_signal(WTERMSIG(status));
	/* The first process of a container cannot die of its own signal. */
	return 128 + WTERMSIG(status);
}
