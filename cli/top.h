/* btplug top: a full-screen browser of hot functions and branches, live or from a recording. */
#ifndef CLI_TOP_H
#define CLI_TOP_H

#include "cli/subcommand.h"

extern const struct subcommand top_subcommand;

#endif
