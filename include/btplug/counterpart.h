/*
 * Finds an ELF file's section offset in a recording, whatever the recorded path and load address
 * were. A debugger uses this to find the recorded counterpart of the code that it has loaded.
 */
#ifndef BTPLUG_COUNTERPART_H
#define BTPLUG_COUNTERPART_H

#include <btplug/place.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Finds the place of the byte at `offset` in a section of the ELF file at `path`. Files are matched
 * by build id or, if the recording has none, by name and content. Returns false if the recording
 * does not map that byte.
 */
bool bt_counterpart(const struct bt_recording *recording, const char *path, const char *section,
		    uint64_t offset, struct bt_place *place);

#ifdef __cplusplus
}
#endif

#endif
