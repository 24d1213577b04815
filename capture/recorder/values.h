/*
 * Keeps the undo log of registers and memory, whose parts are in undo/, in step with the branch
 * trace. Every function does nothing unless btplug has asked for values.
 */
#ifndef CAPTURE_RECORDER_VALUES_H
#define CAPTURE_RECORDER_VALUES_H

#include "capture/recorder/valgrind.h"

/* The spool must be open. */
void values_init(void);

IRSB *values_instrument(IRSB *block);

/* `stint` is a time just before the thread's trace last resumed, or 0 if it is not being traced. */
void values_before_code(ThreadId id, uint64_t stint);
void values_after_code(void);

void values_before_syscall(ThreadId id, UInt number, const UWord *arguments);
void values_after_syscall(ThreadId id, UInt number, const UWord *arguments, SysRes result);

/* Call this before the recorder itself writes to the program's memory, for a system call. */
void values_before_write(Addr address, SizeT size, UInt number);

void values_before_signal(ThreadId id, Int number);
void values_thread_begins(ThreadId id);
void values_thread_ends(ThreadId id);

/* Begins a new log in the child of a fork. */
void values_forked(ThreadId id);

/*
 * The debugger can read the log between these calls. The trace must be complete before the first.
 */
void values_debugger_stops(void);
void values_debugger_resumes(void);

/* The less an image is needed, the sooner it is left out as the spool fills with images. */
enum image_need {
	IMAGE_SPARE,
	IMAGE_OF_CRASH,
	IMAGE_REQUIRED, /* as is every image of the first process */
};

/* Writes the log and the program's memory to the spool. The trace must be paused. */
void values_write_image(enum image_need need);

#endif
