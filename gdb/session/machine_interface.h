/* Tells whether a front end drives GDB through its machine interface (MI). */
#ifndef GDB_SESSION_MACHINE_INTERFACE_H
#define GDB_SESSION_MACHINE_INTERFACE_H

#include <stdbool.h>

bool uses_machine_interface(void);

#endif
