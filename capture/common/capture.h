/* The state of one run of `btplug record`, which the hardware and software sources share. */
#ifndef CAPTURE_COMMON_CAPTURE_H
#define CAPTURE_COMMON_CAPTURE_H

#include <stdio.h>

#include "capture/common/atomic_file.h"
#include "capture/common/process.h"

struct capture {
	const char *const *command; /* ends with NULL */
	struct atomic_file output;  /* a source that succeeds leaves a complete draft */
	struct signal_state signals;
	FILE *notes;   /* takes warnings that do not stop the recording */
	int status;    /* the command's exit status, once it has run */
	int killed_by; /* the signal that ended the command, or 0 */
};

#endif
