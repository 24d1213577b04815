/* A host that keeps what a view prints and tells, for the screen to show. */
#ifndef CLI_TOP_CAPTURE_HOST_H
#define CLI_TOP_CAPTURE_HOST_H

#include "plugin/text/host.h"
#include "plugin/text/text.h"

/* Asked during long work, which ends if it says false. */
struct watcher {
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

struct transcript {
	struct host host;
	struct watcher watcher;
	struct text results; /* with the escapes of colour */
	struct text notes;   /* a line each, without "btplug: " */
};

/* It must not move after this. */
void transcript_init(struct transcript *transcript, struct watcher watcher);
void transcript_clear(struct transcript *transcript);
void transcript_free(struct transcript *transcript);

#endif
