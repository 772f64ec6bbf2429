// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/privileges.h"
#include "util/process.h"
#include "util/report.h"
#include "util/text.h"

#define DEFAULT_SECONDS 60
#define EXIT_CANNOT_RUN 127
#define SHOWN_OUTPUT 4000

static int memory_file(const char *text)
{
	int fd = memfd_create("usb4-rdma", MFD_CLOEXEC);

	if (fd < 0 || pwrite(fd, text, strlen(text), 0) < 0)
		err(EXIT_FAILURE, "cannot make a file in memory");
	return fd;
}

static unsigned int time_limit(const struct process *process)
{
	return process->seconds ? process->seconds : DEFAULT_SECONDS;
}

static _Noreturn void run_child(const struct process *process, int capture)
{
	dup2(memory_file(process->input ? process->input : ""), STDIN_FILENO);
	dup2(capture, STDOUT_FILENO);
	dup2(capture, STDERR_FILENO);
	privileges_drop_permanently(process->is_untrusted);
	setenv("LC_ALL", "C", 1);
	/* The timer survives the exec. */
	alarm(time_limit(process));
	execvp(process->argv[0], (char *const *)process->argv);
	perror(process->argv[0]);
	_exit(EXIT_CANNOT_RUN);
}

int process_try(struct process *process)
{
	struct contents *output = &process->output;
	AUTO(close) const int capture = memory_file("");
	pid_t child = fork();
	int status;

	if (!child)
		run_child(process, capture);
	if (child < 0 || waitpid(child, &status, 0) < 0 || lseek(capture, 0, SEEK_SET) ||
	    read_contents(capture, output))
		err(EXIT_FAILURE, "cannot run %s", process->argv[0]);
	while (output->size && output->bytes[output->size - 1] == '\n')
		output->bytes[--output->size] = '\0';
	return status;
}

int process_run(struct process *process)
{
	const char *name = process->argv[0];
	int status = process_try(process);

	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		return report_failure("%s did not end within %u s", name, time_limit(process));
	if (WIFSIGNALED(status))
		return report_failure("%s died: %s\n%.*s", name, strsignal(WTERMSIG(status)),
				      SHOWN_OUTPUT, process->output.bytes);
	if (status)
		return report_failure("%s exited with status %d:\n%.*s", name, WEXITSTATUS(status),
				      SHOWN_OUTPUT, process->output.bytes);
	return 0;
}

int run_command(const char *const argv[], unsigned int seconds)
{
	AUTO(process) struct process process = { .argv = argv, .seconds = seconds };

	return process_run(&process);
}

void add_sbin_to_path(void)
{
	const char *path = PATH("%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin:/bin");

	if (*path)
		setenv("PATH", path, 1);
}

bool is_in_path(const char *program)
{
	AUTO(free) char *directories = allocated(strdup(getenv("PATH") ?: ""));

	for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));)
		if (!access(PATH("%s/%s", directory, program), X_OK))
			return true;
	return false;
}
