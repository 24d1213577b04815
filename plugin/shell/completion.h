/* Completion for bash, made from the tables of commands and options. */
#ifndef PLUGIN_SHELL_COMPLETION_H
#define PLUGIN_SHELL_COMPLETION_H

#include "plugin/text/text.h"

void add_bash_completion(struct text *script);

#endif
