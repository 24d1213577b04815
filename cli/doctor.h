/* btplug doctor: what this machine can do, found by trying it. */
#ifndef CLI_DOCTOR_H
#define CLI_DOCTOR_H

#include "cli/subcommand.h"

extern const struct subcommand doctor_subcommand;

#endif
