#include "capture/live.h"

#include <support/util.h>

#include "capture/software/spool_to_perf.h"

enum {
	/*
	 * In bytes, for the run that was open when the reader stopped, and the provisional end
	 * after it. A tail adds a whole segment before these.
	 */
	OVERLAP = 192
};

/* The old rings count against lockable memory, and PT allows only one tracer of a thread. */
static void release_hardware(struct live *live)
{
	if (live->tracer)
		tracer_stop(live->tracer);
}

bool live_probe(struct live *live, struct bt_error *why_not)
{
	release_hardware(live);
	return tracer_probe(why_not);
}

bool live_trace(struct live *live, const struct tracer_options *options, struct bt_error *error)
{
	struct tracer *tracer;

	release_hardware(live);
	tracer = tracer_start(options, error);
	if (!tracer)
		return false;
	live_free(live);
	*live = (struct live){ .tracer = tracer, .pid = options->pid };
	return true;
}

bool live_launch(struct live *live, const struct debuggee_options *options, struct bt_error *error)
{
	live_free(live);
	live->debuggee = malloc(sizeof(*live->debuggee));
	if (!live->debuggee)
		return bt_fail_no_memory(error);
	if (debuggee_start(live->debuggee, options, error))
		live->pid = live->debuggee->pid;
	else
		live_free(live);
	return live->pid != 0;
}

void live_free(struct live *live)
{
	if (live->debuggee)
		debuggee_free(live->debuggee);
	free(live->debuggee);
	tracer_free(live->tracer);
	*live = (struct live){ 0 };
}

uint64_t live_version(const struct live *live)
{
	const struct spool_header *header = live->debuggee ? live->debuggee->spool.header : NULL;

	/* A single step may add no trace byte, so the number of stops counts too. */
	return header ? header->written ^ header->stops << 40 : tracer_version(live->tracer);
}

uint64_t live_size(const struct live *live)
{
	return live->debuggee ? live->debuggee->spool.header->written : 0;
}

uint64_t live_tail_since(const struct live *live, uint64_t size, uint64_t time)
{
	if (live->tracer)
		return tracer_tail_since(live->tracer, time);
	return size ? live_size(live) - size + OVERLAP : 0;
}

bool live_has_dropped(const struct live *live)
{
	return live->debuggee ? live->debuggee->spool.header->has_dropped
			      : tracer_has_dropped(live->tracer);
}

bool live_has_ended(const struct live *live)
{
	return live->debuggee ? debuggee_has_ended(live->debuggee) : tracer_has_ended(live->tracer);
}

static bool write_history(const struct live *live, struct spool_tail *tail, int fd,
			  struct bt_error *error)
{
	struct spool *spool;

	if (live->tracer)
		return tracer_write(live->tracer, tail->bytes, fd, &tail->is_whole, error);
	spool = &live->debuggee->spool;
	if (spool->header->write_error)
		return bt_fail_os(error, spool->header->write_error,
				  "the recorder could not keep the history");
	return spool_collect(spool, error) && spool_to_perf(spool, tail, fd, error);
}

bool live_write(const struct live *live, uint64_t tail_bytes, int fd, bool *whole,
		struct bt_error *error)
{
	struct spool_tail tail = { .bytes = tail_bytes, .omits_values = true };
	const bool written = write_history(live, &tail, fd, error);

	*whole = tail.is_whole;
	return written;
}

static bool write_all(const void *live, int fd, struct bt_error *error)
{
	return write_history(live, &(struct spool_tail){ 0 }, fd, error);
}

bool live_save(const struct live *live, const char *path, struct bt_error *error)
{
	struct atomic_file output;
	const bool saved = atomic_file_init(&output, path, error) &&
			   atomic_file_write(&output, write_all, live, error) &&
			   atomic_file_keep(&output, error);

	atomic_file_discard(&output);
	return saved;
}
