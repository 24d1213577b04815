/* btplug top: hot functions and branches on the whole screen, live or from a recording. */
#ifndef PLUGIN_TOP_COMMAND_H
#define PLUGIN_TOP_COMMAND_H

#include "plugin/shell/tool.h"

extern const struct tool top_tool;

#endif
