#include "capture/common/proc.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include <support/util.h>

static bool find_line(char line[PROC_MAX_LINE], const char *path, const char *start)
{
	FILE *file = fopen(path, "re");
	bool found = false;

	while (file && !found && fgets(line, PROC_MAX_LINE, file))
		found = starts_with(line, start);
	if (file)
		fclose(file);
	line[found ? strcspn(line, "\n") : 0] = '\0';
	return *line;
}

bool proc_read_line(char line[PROC_MAX_LINE], const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return find_line(line, path, "");
}

bool proc_read_field(char value[PROC_MAX_LINE], const char *path, const char *label)
{
	const char *rest = value + strlen(label);

	if (!find_line(value, path, label))
		return false;
	rest += strspn(rest, " \t:");
	memmove(value, rest, strlen(rest) + 1);
	return *value;
}

pid_t proc_status_id(pid_t tid, const char *label)
{
	char path[32], id[PROC_MAX_LINE];

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	return proc_read_field(id, path, label) ? (pid_t)strtol(id, NULL, 10) : 0;
}
