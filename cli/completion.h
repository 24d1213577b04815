/* Generates the bash completion script from the tables of commands and options. */
#ifndef CLI_COMPLETION_H
#define CLI_COMPLETION_H

#include "plugin/text/text.h"

void add_bash_completion(struct text *script);

#endif
