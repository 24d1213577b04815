/* Records a command, or a running process, with the processor's own branch tracing. */
#ifndef CAPTURE_HARDWARE_H
#define CAPTURE_HARDWARE_H

#include "capture/common/capture.h"

enum hardware_outcome {
	HARDWARE_RECORDED,
	HARDWARE_UNAVAILABLE, /* the command has not run, so another source can record it */
	HARDWARE_FAILED,
};

/*
 * Records a whole run through perf, or with `buffer_bytes` the latest history through a tracer.
 * Tells the user which source it uses. Sets the error unless it has recorded.
 */
enum hardware_outcome hardware_record(struct capture *capture, struct bt_error *error);

/* Returns the name of the source that would record a whole run, or NULL and the reason. */
const char *hardware_probe(struct capture *capture, struct bt_error *why_none);

#endif
