/* The version of btplug that these headers belong to. */
#ifndef BTPLUG_VERSION_H
#define BTPLUG_VERSION_H

#define BTPLUG_VERSION "0.1.0"

#endif
