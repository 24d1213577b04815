/* btplug record: runs a command and records its branches. */
#ifndef PLUGIN_RECORD_COMMAND_H
#define PLUGIN_RECORD_COMMAND_H

/*
 * argv[0] is "record". Returns the status to exit with: the command's, 1 if no
 * recording was written, 2 for a wrong call. It leaves signals blocked, so exit next.
 */
int record_command(int argc, char **argv);

#endif
