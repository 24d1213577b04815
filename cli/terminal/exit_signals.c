#include "cli/terminal/exit_signals.h"

#include <support/util.h>

#include <signal.h>

void catch_endings(void (*handler)(int number))
{
	static const int endings[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (signal(endings[i], handler) == SIG_IGN)
			signal(endings[i], SIG_IGN);
}
