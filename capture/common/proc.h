/* Reads the kernel's small text files, in /proc and in sysfs. */
#ifndef CAPTURE_COMMON_PROC_H
#define CAPTURE_COMMON_PROC_H

#include <stdbool.h>
#include <sys/types.h>

enum {
	PROC_MAX_LINE = 1024
};

/* The first line of a file, without its end. False, and empty, if there is none. */
bool proc_read_line(char line[PROC_MAX_LINE], const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Likewise, the value in the first line of the form "LABEL: VALUE". */
bool proc_read_field(char value[PROC_MAX_LINE], const char *path, const char *label);

/* The id with a label, such as "Tgid", in a thread's status. 0 if it has gone. */
pid_t proc_status_id(pid_t tid, const char *label);

#endif
