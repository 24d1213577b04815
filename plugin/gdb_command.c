#include "plugin/gdb_command.h"

#include "capture/process.h"
#include "plugin/host.h"
#include "plugin/text/text.h"

#include <support/util.h>

#include <limits.h>
#include <stdio.h>

int gdb_command(int argc, char **argv)
{
	const char *gdb = getenv("BTPLUG_GDB");
	AUTO_FREE struct text script = { 0 };
	char self[PATH_MAX];
	const char **words;

	if (!realpath("/proc/self/exe", self)) {
		perror("btplug: cannot find its own folder");
		return STATUS_UNUSABLE;
	}
	text_printf(&script, "%.*sbtplug.gdb", (int)(base_name(self) - self), self);
	words = calloc((size_t)argc + 3, sizeof(*words));
	if (!words) {
		perror("btplug");
		return STATUS_UNUSABLE;
	}
	words[0] = gdb && *gdb ? gdb : "gdb";
	words[1] = "-ix";
	words[2] = text_string(&script);
	memcpy(words + 3, argv + 1, (size_t)(argc - 1) * sizeof(*words));
	execvp(words[0], (char *const *)words);
	fprintf(stderr, "btplug: cannot start %s: %m\n", words[0]);
	free(words);
	return STATUS_NOT_FOUND;
}
