/* Finds in a recording the code that a debugger has, whatever the paths and load addresses were. */
#ifndef BTPLUG_COUNTERPART_H
#define BTPLUG_COUNTERPART_H

#include <btplug/place.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The place of a byte in a section of the ELF file at `path`. Files are matched by build id,
 * and where the recording has none, by name and content. False if the recording does not map it.
 */
bool bt_counterpart(const struct bt_recording *recording, const char *path, const char *section,
		    uint64_t offset, struct bt_place *place);

#ifdef __cplusplus
}
#endif

#endif
