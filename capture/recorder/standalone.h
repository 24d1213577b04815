/*
 * Makes the recorder a self-contained program that leaves the recorded program unchanged: there
 * is no launcher, preloaded library, redirected function or added environment variable. Most of
 * this is done by wrapping Valgrind's functions at link time.
 */
#ifndef CAPTURE_RECORDER_STANDALONE_H
#define CAPTURE_RECORDER_STANDALONE_H

#include "capture/recorder/valgrind.h"

/* The recorder's own file. /proc/self would fail once the first thread has exited. */
#define RECORDER_PATH "/proc/thread-self/exe"

/* Options of the recorder: the program's argv[0], and the file to load in place of its path. */
#define ARGV0_OPTION "--argv0="
#define FILE_OPTION "--program-file="

/* Gives the program the environment, auxiliary vector and name that it would have natively. */
void standalone_init(void);

/* Returns the name that the kernel would give the process. */
const HChar *standalone_program_name(void);

/* Returns the auxiliary vector that the program started with, and gives its size in bytes. */
const UWord *standalone_auxiliary_vector(SizeT *size);

/* Returns the slot of the recorder's option that starts with `prefix`, or NULL. */
HChar **standalone_find_option(const HChar *prefix);

/* Returns `path`, or the program's file if `path` is /proc/self/exe, which is the recorder. */
const HChar *standalone_program_file(const HChar *path);

/* Before an exec of `path`: sets the options that the next recorder needs to start it. */
void standalone_pass_on(const HChar *path, const HChar *argv0);

#endif
