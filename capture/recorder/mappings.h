/* Reports the program's executable mappings to the spool, as the kernel does to perf. */
#ifndef CAPTURE_RECORDER_MAPPINGS_H
#define CAPTURE_RECORDER_MAPPINGS_H

void mappings_init(void);

#endif
