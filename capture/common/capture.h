/* One recording of one command, as the hardware and the software source both see it. */
#ifndef CAPTURE_COMMON_CAPTURE_H
#define CAPTURE_COMMON_CAPTURE_H

#include <stdio.h>

#include "capture/common/atomic_file.h"
#include "capture/common/process.h"

struct capture {
	const char *const *command; /* ends with NULL */
	struct atomic_file output;  /* a source that succeeds leaves a complete draft */
	struct signal_state signals;
	FILE *notes;   /* for what the user should know even though recording went on */
	int status;    /* the command's, once it has run */
	int killed_by; /* the signal that ended it, or 0 */
};

#endif
