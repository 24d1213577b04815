/* Handles the signals that ask the command to exit: SIGINT, SIGQUIT, SIGTERM and SIGHUP. */
#ifndef CLI_TERMINAL_EXIT_SIGNALS_H
#define CLI_TERMINAL_EXIT_SIGNALS_H

/* Installs the handler. A signal that is being ignored, as under nohup, stays ignored. */
void catch_exit_signals(void (*handler)(int number));

#endif
