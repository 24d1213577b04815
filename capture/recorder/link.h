/*
 * The process's end of the link to the debugger, which capture/software/link_format.h describes.
 * The link replaces the FIFOs through which Valgrind's gdbserver would talk to vgdb.
 */
#ifndef CAPTURE_RECORDER_LINK_H
#define CAPTURE_RECORDER_LINK_H

#include "capture/recorder/valgrind.h"
#include "capture/software/link_format.h"

/* Takes over the inherited link and lifeline, and tells the debugger which program has started. */
void link_open(void);

/* Returns false without a debugger, after a detach, and in a child before link_attach. */
bool link_is_attached(void);

/* Call this as a stop begins. The header, and `fd` unless it is -1, go with the stop reply. */
void link_begin_stop(struct link_header header, Int fd);

/* Returns whether the debugger has asked the running process to stop. */
bool link_wants_halt(void);

/* Call this in a forked child. `fd` is the child's own link, or -1 if it gets none. */
void link_forked(Int fd);
void link_attach(void);

/* Call this once an exec is sure to go ahead. `reason` is NULL if the new program is recorded. */
void link_before_exec(const HChar *path, const char *reason);

#endif
