/* btplug record: runs a command and records its branches. */
#ifndef PLUGIN_RECORD_COMMAND_H
#define PLUGIN_RECORD_COMMAND_H

#include "plugin/shell/tool.h"

/*
 * Its status is the command's, 1 if no recording was written, or 2 for a wrong
 * call. It leaves signals blocked, so exit next.
 */
extern const struct tool record_tool;

#endif
