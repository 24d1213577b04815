/*
 * Makes the recorder one self-contained program that leaves the recorded one as
 * it is: no launcher, no preloaded library, no redirected function, no added
 * environment. Most of it is done by wrapping Valgrind's functions at link time.
 */
#ifndef CAPTURE_RECORDER_STANDALONE_H
#define CAPTURE_RECORDER_STANDALONE_H

/* Takes Valgrind's additions out of the environment, before the program starts. */
void standalone_restore_environment(void);

#endif
