/*
 * Makes the recorder a self-contained program that leaves the recorded program unchanged: there
 * is no launcher, preloaded library, redirected function or added environment variable. Most of
 * this is done by wrapping Valgrind's functions at link time.
 */
#ifndef CAPTURE_RECORDER_STANDALONE_H
#define CAPTURE_RECORDER_STANDALONE_H

/* Takes Valgrind's additions out of the environment, before the program starts. */
void standalone_restore_environment(void);

#endif
