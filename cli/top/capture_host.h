/* A host that keeps what a view prints and tells, for the screen to show. */
#ifndef CLI_TOP_CAPTURE_HOST_H
#define CLI_TOP_CAPTURE_HOST_H

#include "plugin/text/host.h"
#include "plugin/text/text.h"

/* Asked during long work, which ends if it says false. */
struct progress_callback {
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

struct capture_host {
	struct host host;
	struct progress_callback callback;
	struct text results; /* with the escapes of colour */
	struct text notes;   /* a line each, without "btplug: " */
};

/* It must not move after this. */
void capture_host_init(struct capture_host *captured, struct progress_callback callback);
void capture_host_clear(struct capture_host *captured);
void capture_host_free(struct capture_host *captured);

/* Returns whether an allocation failed, so that results or notes are missing. */
static inline bool capture_host_failed(const struct capture_host *captured)
{
	return captured->results.failed || captured->notes.failed;
}

#endif
