/* The signals that ask the command to end, such as Ctrl-C's and a hang-up. */
#ifndef CLI_TERMINAL_EXIT_SIGNALS_H
#define CLI_TERMINAL_EXIT_SIGNALS_H

/* One that is being ignored, as under nohup, stays so. */
void catch_exit_signals(void (*handler)(int number));

#endif
