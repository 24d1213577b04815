/*
 * trace_process [OPTIONS] COMMAND...: traces a command as a debugger would, from its first
 * instruction to its exit or a fault, into perf.data. It prints what the tracer says.
 *
 *   -p PID    a running process instead, until it has gone
 *   -b BYTES  the buffer        -t BYTES  also write that much of the end, to tail.data
 *   -s        prefer samples    -k        take in turns, to take-0001.data and so on
 *   -l        be late: drain only at the end
 *   -x        stop at the first SIGUSR1 that the command gets; with -k, take then and go on
 *   -q        only probe
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <support/util.h>

#include "capture/pmu/tracer.h"
#include "tests/fixture/must.h"

static struct tracer_options options;
static struct bt_error error;
static bool is_late, stops_at_signal;

static int create(const char *path)
{
	const int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	MUST(fd >= 0);
	return fd;
}

static void write_file(struct tracer *tracer, const char *path, uint64_t tail)
{
	AUTO_CLOSE const int fd = create(path);
	bool whole;

	if (!tracer_write(tracer, tail, fd, &whole, &error))
		errx(1, "%s", error.message);
	printf("%s: %s\n", path, whole ? "whole" : "part");
}

static void take(struct tracer *tracer)
{
	static unsigned count;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "take-%04u.data", ++count);
	fd = create(path);
	if (!tracer_take(tracer, fd, &error))
		errx(1, "%s", error.message);
	close(fd);
}

static bool is_ready(const struct tracer *tracer, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = tracer_descriptor(tracer), .events = POLLIN }, 1,
		    milliseconds) > 0;
}

static void serve(struct tracer *tracer, int milliseconds)
{
	if (is_late) {
		usleep(100);
	} else if (is_ready(tracer, milliseconds)) {
		tracer_drain(tracer);
		if (options.streams)
			take(tracer);
	}
}

/* Without an environment, which the C library would spend many steps on. */
static pid_t launch(char **command)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execve(command[0], command, (char *[]){ NULL });
		err(1, "%s", command[0]);
	}
	MUST(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
	ptrace(PTRACE_SETOPTIONS, child, NULL,
	       (long)(PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL));
	return child;
}

static void debug(struct tracer *tracer)
{
	ptrace(PTRACE_CONT, options.pid, NULL, NULL);
	for (;;) {
		int status = 0;
		const pid_t tid = waitpid(-1, &status, __WALL | WNOHANG);
		const long signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;

		if (tid < 0 || signal == SIGSEGV)
			return;
		if (signal == SIGUSR1 && stops_at_signal)
			(options.streams ? take : tracer_stop)(tracer);
		if (signal)
			ptrace(PTRACE_CONT, tid, NULL,
			       signal == SIGTRAP || signal == SIGSTOP || signal == SIGUSR1
				       ? 0
				       : signal);
		serve(tracer, tid == 0);
	}
}

static void report(struct tracer *tracer, uint64_t first_version, uint64_t tail)
{
	const uint64_t version = tracer_version(tracer);

	if (options.streams)
		take(tracer);
	else
		write_file(tracer, "perf.data", 0);
	if (tail)
		write_file(tracer, "tail.data", tail);
	MUST(options.streams || tracer_version(tracer) == version);
	printf("changed: %d\n", version != first_version);
	printf("dropped: %d\n", tracer_has_dropped(tracer));
	printf("ended: %d\n", tracer_has_ended(tracer));
	printf("ready: %d\n", is_ready(tracer, 0));
}

int main(int argc, char **argv)
{
	uint64_t tail = 0, version;
	struct tracer *tracer;

	for (int option; (option = getopt(argc, argv, "+p:b:t:sklxq")) != -1;) {
		const uint64_t number = optarg ? strtoull(optarg, NULL, 0) : 0;

		if (option == 'q' && !tracer_probe(&error))
			errx(1, "%s", error.message);
		if (option == 'q' || option == '?')
			return option == 'q' ? 0 : 2;
		options.pid = option == 'p' ? (pid_t)number : options.pid;
		options.buffer_bytes = option == 'b' ? number : options.buffer_bytes;
		tail = option == 't' ? number : tail;
		options.prefers_samples |= option == 's';
		options.streams |= option == 'k';
		is_late |= option == 'l';
		stops_at_signal |= option == 'x';
	}
	if (optind < argc)
		options.pid = launch(argv + optind);
	tracer = tracer_start(&options, &error);
	if (!tracer)
		errx(1, "%s", error.message);
	version = tracer_version(tracer);
	printf("source: %s\nbuffer: %llu\n", tracer_name(tracer),
	       (unsigned long long)tracer_buffer_bytes(tracer));
	if (tracer_passed_over(tracer))
		printf("passed over: %s\n", tracer_passed_over(tracer));
	fflush(stdout);
	if (optind < argc)
		debug(tracer);
	while (optind == argc && !tracer_has_ended(tracer))
		serve(tracer, -1);
	report(tracer, version, tail);
	tracer_free(tracer);
	return 0;
}
