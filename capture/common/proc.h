/* Reads the kernel's small text files, in /proc and in sysfs. */
#ifndef CAPTURE_COMMON_PROC_H
#define CAPTURE_COMMON_PROC_H

#include <stdbool.h>
#include <sys/types.h>

enum {
	PROC_MAX_LINE = 1024
};

/* Reads a file's first line, without the newline. Returns false and "" if there is none. */
bool proc_read_line(char line[PROC_MAX_LINE], const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Reads the value from the first line of the form "LABEL: VALUE". Returns false if none. */
bool proc_read_field(char value[PROC_MAX_LINE], const char *path, const char *label);

/* Returns the id with a label such as "Tgid" in a thread's status, or 0 if the thread is gone. */
pid_t proc_status_id(pid_t tid, const char *label);

#endif
