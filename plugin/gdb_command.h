/* btplug gdb ARGS...: GDB, with the btrace-* commands defined before its own arguments run. */
#ifndef PLUGIN_GDB_COMMAND_H
#define PLUGIN_GDB_COMMAND_H

/* argv[0] is "gdb". Returns only if GDB cannot be started. */
int gdb_command(int argc, char **argv);

#endif
