/* Finds GDB's program and libraries. Each `target` argument is the output of "info target". */
#ifndef GDB_SESSION_INFO_TARGET_H
#define GDB_SESSION_INFO_TARGET_H

#include "plugin/text/text.h"

#include <btplug/place.h>
#include <btplug/recording.h>

/* Appends the program's path, or nothing if GDB has no program. */
void target_add_program(struct text *path, const char *target);

/* Calls bt_recording_offer for the program and each library. Returns whether any was accepted. */
bool target_offer_files(struct bt_recording *recording, const char *target);

/*
 * Translates one of GDB's addresses to the same code in a recording. Returns false if it has none.
 */
bool target_counterpart(const struct bt_recording *recording, const char *target, uint64_t address,
			struct bt_place *place);

#endif
