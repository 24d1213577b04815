#include "cli/gdb.h"

#include "capture/common/install_path.h"
#include "capture/common/process.h"
#include "plugin/text/host.h"

#include <support/util.h>

#include <stdio.h>

int gdb_command(int argc, char **argv)
{
	const char *gdb = getenv("BTPLUG_GDB");
	char script[PATH_MAX];
	struct bt_error error;
	const char **words;

	if (!path_beside("btplug.gdb", script, &error)) {
		fprintf(stderr, "btplug: %s\n", error.message);
		return STATUS_UNUSABLE;
	}
	words = calloc((size_t)argc + 3, sizeof(*words));
	if (!words) {
		perror("btplug");
		return STATUS_UNUSABLE;
	}
	words[0] = gdb && *gdb ? gdb : "gdb";
	words[1] = "-ix";
	words[2] = script;
	memcpy(words + 3, argv + 1, (size_t)(argc - 1) * sizeof(*words));
	execvp(words[0], (char *const *)words);
	fprintf(stderr, "btplug: cannot start %s: %m\n", words[0]);
	free(words);
	return STATUS_NOT_FOUND;
}
