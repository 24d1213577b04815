#include "cli/top/live.h"

#include "capture/pmu/tracer.h"
#include "plugin/text/host.h"

#include <btplug/tail.h>
#include <support/util.h>

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

enum {
	HISTORY_LIMIT = 32 << 20,
	TICK_MS = 250, /* the window's resolution, and the time between reads of a tracer */
	READ_SIZE = 1 << 16,
};

struct live_reader {
	int input;             /* the descriptor to poll */
	struct tracer *tracer; /* NULL for a pipe */
	uint64_t window;
	int wake; /* an eventfd that tells the thread to exit */
	bool has_thread;
	pthread_t thread;

	/* Only the reader thread uses these two. */
	uint64_t last_take;
	uint64_t taken_version;

	pthread_mutex_t lock; /* protects the members below */
	struct bt_tail *tail;
	uint64_t end_time; /* 0 until the source ends */
	bool has_failed;
	struct bt_error failure;
};

enum step {
	STEP_ON,
	STEP_END,
	STEP_FAILED,
};

static uint64_t tick_now(void)
{
	return milliseconds_now() / TICK_MS * TICK_MS;
}

static enum step read_pipe(struct live_reader *live, struct bt_error *error)
{
	char bytes[READ_SIZE];
	const ssize_t size = read(live->input, bytes, sizeof(bytes));
	bool ok;

	if (size < 0)
		return errno == EAGAIN || errno == EINTR || bt_fail_os(error, errno, "cannot read")
			       ? STEP_ON
			       : STEP_FAILED;
	pthread_mutex_lock(&live->lock);
	ok = size ? bt_tail_add(live->tail, bytes, (size_t)size, tick_now(), error)
		  : !bt_tail_state(live->tail).ends_in_record ||
			     bt_fail(error, "the last record is cut short");
	pthread_mutex_unlock(&live->lock);
	return !ok ? STEP_FAILED : size ? STEP_ON : STEP_END;
}

static int memory_file(struct bt_error *error)
{
	const int fd = memfd_create("btplug top", MFD_CLOEXEC);

	if (fd < 0)
		bt_fail_os(error, errno, "cannot make a file in memory");
	return fd;
}

static bool take(struct live_reader *live, struct bt_error *error)
{
	AUTO_CLOSE const int fd = memory_file(error);
	bool ok = fd >= 0 && tracer_take(live->tracer, fd, error);

	pthread_mutex_lock(&live->lock);
	ok = ok && bt_tail_add_file(live->tail, fd, tick_now(), error);
	pthread_mutex_unlock(&live->lock);
	return ok;
}

static enum step read_process(struct live_reader *live, struct bt_error *error)
{
	const bool has_ended = tracer_has_ended(live->tracer);
	const uint64_t version = tracer_version(live->tracer);

	if (!has_ended && (live->last_take == tick_now() || live->taken_version == version))
		return STEP_ON;
	live->last_take = tick_now();
	live->taken_version = version;
	return !take(live, error) ? STEP_FAILED : has_ended ? STEP_END : STEP_ON;
}

static void *follow(void *context)
{
	struct live_reader *live = context;
	struct bt_error error = { "" };
	enum step step = STEP_ON;

	while (step == STEP_ON) {
		struct pollfd sources[] = { { live->wake, POLLIN, 0 }, { live->input, POLLIN, 0 } };

		poll(sources, ARRAY_SIZE(sources), live->tracer ? TICK_MS : -1);
		if (sources[0].revents)
			return NULL;
		if (live->tracer)
			step = read_process(live, &error);
		else if (sources[1].revents)
			step = read_pipe(live, &error);
	}
	if (live->tracer)
		tracer_stop(live->tracer);
	pthread_mutex_lock(&live->lock);
	live->end_time = milliseconds_now();
	live->has_failed = step == STEP_FAILED;
	live->failure = error;
	pthread_mutex_unlock(&live->lock);
	return NULL;
}

/* The reader blocks all signals, so that they reach the thread that owns the terminal. */
static bool start_thread(struct live_reader *live)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	errno = pthread_create(&live->thread, NULL, follow, live);
	live->has_thread = errno == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return live->has_thread;
}

/* Takes ownership of the tracer, even on failure. */
static struct live_reader *start(int input, struct tracer *tracer, uint64_t window,
				 struct bt_error *error)
{
	struct live_reader *live = malloc(sizeof(*live));

	if (!live) {
		tracer_free(tracer);
		bt_fail_no_memory(error);
		return NULL;
	}
	*live = (struct live_reader){ input,
				      tracer,
				      window,
				      .wake = eventfd(0, EFD_CLOEXEC),
				      .taken_version = UINT64_MAX,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .tail = bt_tail_new(HISTORY_LIMIT) };
	if (live->wake >= 0 && live->tail && start_thread(live))
		return live;
	bt_fail_os(error, live->tail ? errno : ENOMEM, "cannot start the reader thread");
	live_reader_free(live);
	return NULL;
}

struct live_reader *live_reader_from_pipe(int fd, uint64_t window, struct bt_error *error)
{
	return start(fd, NULL, window, error);
}

struct live_reader *live_reader_from_process(pid_t pid, uint64_t window, struct bt_error *error)
{
	/* LBR samples slow the process down least, and only they record mispredictions. */
	const struct tracer_options options = { pid, .prefers_samples = true, .streams = true };
	struct tracer *tracer = tracer_start(&options, error);

	return tracer ? start(tracer_descriptor(tracer), tracer, window, error) : NULL;
}

void live_reader_free(struct live_reader *live)
{
	if (!live)
		return;
	if (live->has_thread) {
		eventfd_write(live->wake, 1);
		pthread_join(live->thread, NULL);
	}
	close_descriptor(&live->wake);
	tracer_free(live->tracer);
	bt_tail_free(live->tail);
	free(live);
}

const char *live_reader_passed_over(const struct live_reader *live)
{
	return live->tracer ? tracer_passed_over(live->tracer) : NULL;
}

void live_reader_reset(struct live_reader *live)
{
	pthread_mutex_lock(&live->lock);
	bt_tail_forget(live->tail, UINT64_MAX);
	pthread_mutex_unlock(&live->lock);
}

struct live_reader_state live_reader_state(struct live_reader *live)
{
	struct bt_tail_state tail;
	struct live_reader_state state;
	uint64_t now;

	pthread_mutex_lock(&live->lock);
	now = live->end_time ? live->end_time : milliseconds_now();
	bt_tail_forget(live->tail, now - MIN(now, live->window + TICK_MS));
	tail = bt_tail_state(live->tail);
	state = (struct live_reader_state){
		tail.changes,
		tail.has_header,
		live->end_time != 0,
		live->has_failed,
		live->failure,
		tail.is_whole || !tail.size ? 0 : MAX(now - tail.first_stamp, 1),
	};
	pthread_mutex_unlock(&live->lock);
	return state;
}

struct bt_recording *live_reader_open(struct live_reader *live,
				      const struct bt_open_options *options, struct bt_error *error)
{
	AUTO_CLOSE const int fd = memory_file(error);
	char path[32];
	bool ok;

	pthread_mutex_lock(&live->lock);
	ok = fd >= 0 && bt_tail_write(live->tail, fd, error);
	pthread_mutex_unlock(&live->lock);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return ok ? bt_recording_open(path, options, error) : NULL;
}
