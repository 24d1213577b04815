#include "plugin/view/truncation.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
	PAGE = 4096,
	THREAD_NAME_SIZE = 16,
};

static struct {
	struct sigaction previous;
	const char *thread_name;
	atomic_bool is_pending;
	atomic_uint count;
} guard;

static bool is_guarded_thread(void)
{
	char name[THREAD_NAME_SIZE] = "";

	return !guard.thread_name ||
	       (!prctl(PR_GET_NAME, name) && !strcmp(name, guard.thread_name));
}

static bool map_zeros(void *address)
{
	return mmap((char *)address - (uintptr_t)address % PAGE, PAGE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	const int saved_errno = errno;

	(void)context;
	if (info->si_code == BUS_ADRERR && is_guarded_thread() && map_zeros(info->si_addr)) {
		guard.count++;
		guard.is_pending = true;
	} else {
		/* The signal stays blocked until this handler returns. */
		sigaction(number, &guard.previous, NULL);
		raise(number);
	}
	errno = saved_errno;
}

void truncation_guard_begin(const char *thread_name)
{
	const struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };

	guard.thread_name = thread_name;
	sigaction(SIGBUS, &action, &guard.previous);
}

void truncation_guard_end(void)
{
	struct sigaction current;

	if (!sigaction(SIGBUS, NULL, &current) && current.sa_sigaction == on_bus_error)
		sigaction(SIGBUS, &guard.previous, NULL);
}

bool truncation_is_pending(void)
{
	return guard.is_pending;
}

unsigned truncation_count(void)
{
	return guard.count;
}

enum status truncation_check(const struct host *host, const struct bt_recording *recording,
			     enum status status)
{
	const char *path;

	if (!atomic_exchange(&guard.is_pending, false))
		return status;
	path = recording ? bt_recording_stale_file(recording) : NULL;
	host_tell(host,
		  "%s was truncated while it was being read, so any output is not to be trusted",
		  path ? path : "the recording or a binary");
	return STATUS_UNUSABLE;
}
