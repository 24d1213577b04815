/* btplug doctor: what this machine can do, found by trying it. */
#ifndef PLUGIN_DOCTOR_COMMAND_H
#define PLUGIN_DOCTOR_COMMAND_H

#include "plugin/shell/tool.h"

extern const struct tool doctor_tool;

#endif
