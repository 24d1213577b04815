#include "gdb/session/machine_interface.h"

#include <support/util.h>

#include <fnmatch.h>
#include <stdio.h>

/* GDB has no command that shows its interpreter, but a front end names that on the command line. */
bool uses_machine_interface(void)
{
	static const char *const patterns[] = { "?(-*=)mi?([0-9])", "*new-ui mi*" };
	FILE *words = fopen("/proc/self/cmdline", "re");
	char *word = NULL;
	size_t room = 0;
	bool found = false;

	while (words && !found && getdelim(&word, &room, '\0', words) > 0 &&
	       strcmp(word, "--args") != 0)
		for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
			found |= !fnmatch(patterns[i], word, FNM_EXTMATCH);
	free(word);
	if (words)
		fclose(words);
	return found;
}
