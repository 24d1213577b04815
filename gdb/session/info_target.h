/* GDB's program and libraries. A `target` is the output of "info target". */
#ifndef GDB_SESSION_INFO_TARGET_H
#define GDB_SESSION_INFO_TARGET_H

#include "plugin/text/text.h"

#include <btplug/place.h>
#include <btplug/recording.h>

/* Nothing if GDB has no program. */
void target_add_program(struct text *path, const char *target);

/* As bt_recording_offer, for the program and each library. */
bool target_offer_files(struct bt_recording *recording, const char *target);

/* Where a recording has the code at one of GDB's addresses. */
bool target_counterpart(const struct bt_recording *recording, const char *target, uint64_t address,
			struct bt_place *place);

#endif
