/* A host that stores a view's results and messages, so that top can show them on its screen. */
#ifndef CLI_TOP_CAPTURE_HOST_H
#define CLI_TOP_CAPTURE_HOST_H

#include "plugin/text/host.h"
#include "plugin/text/text.h"

#include <btplug/place.h>

/* Called during long work. The work is cancelled if the function returns false. */
struct progress_callback {
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

struct capture_host {
	struct host host;
	struct progress_callback callback;
	struct text results;          /* includes colour escapes */
	struct text notes;            /* a line for each message, without "btplug: " */
	VEC(struct bt_function) rows; /* of a table of callers or callees */
};

/* The struct must not move after this call. */
void capture_host_init(struct capture_host *captured, struct progress_callback callback);
void capture_host_clear(struct capture_host *captured);
void capture_host_free(struct capture_host *captured);

/* Returns whether an allocation failed, so that results or notes are missing. */
static inline bool capture_host_failed(const struct capture_host *captured)
{
	return captured->results.failed || captured->notes.failed;
}

#endif
