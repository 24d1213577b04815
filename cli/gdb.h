/* btplug gdb ARGS...: starts GDB, with the btrace-* commands defined before GDB handles ARGS. */
#ifndef CLI_GDB_H
#define CLI_GDB_H

/* argv[0] is "gdb". Returns only if GDB cannot be started. */
int gdb_command(int argc, char **argv);

#endif
