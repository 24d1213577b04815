/* btplug doctor: reports what this machine can do, by trying each feature. */
#ifndef CLI_DOCTOR_H
#define CLI_DOCTOR_H

#include "cli/subcommand.h"

extern const struct subcommand doctor_subcommand;

#endif
