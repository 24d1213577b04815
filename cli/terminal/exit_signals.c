#include "cli/terminal/exit_signals.h"

#include <support/util.h>

#include <signal.h>

void catch_exit_signals(void (*handler)(int number))
{
	static const int exit_signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };

	for (size_t i = 0; i < ARRAY_SIZE(exit_signals); i++)
		if (signal(exit_signals[i], handler) == SIG_IGN)
			signal(exit_signals[i], SIG_IGN);
}
