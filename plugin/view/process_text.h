/* Describes a recorded process and its end in words. */
#ifndef PLUGIN_VIEW_PROCESS_TEXT_H
#define PLUGIN_VIEW_PROCESS_TEXT_H

#include "plugin/text/text.h"

#include <btplug/processes.h>

/* Appends "exited with status 0", "killed by SIGSEGV (Segmentation fault)" and so on. */
void text_add_process_end(struct text *text, const struct bt_process *process);

/* Appends the pid, the command line, the end, and what is missing from the process's history. */
void text_add_process(struct text *text, const struct bt_process *process);

#endif
