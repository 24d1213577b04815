/* Lists the raw contents of a recording: its records, branch stack entries and PT packets. */
#ifndef BTPLUG_DUMP_H
#define BTPLUG_DUMP_H

#include <btplug/recording.h>

#ifdef __cplusplus
extern "C" {
#endif

enum bt_dump_layer {
	BT_DUMP_RECORD,
	BT_DUMP_ENTRY,
	BT_DUMP_PACKET,
};

struct bt_dump_row {
	enum bt_dump_layer layer;
	uint64_t offset; /* in the file, or for a compressed record in the decompressed data */
	uint64_t size;
	const char *name; /* "MMAP2", "BRANCH", "TIP.PGE" */
	const char *detail;
};

/*
 * Visits rows in file order until the visitor returns false. A failed allocation also ends the
 * dump, and bt_recording_check then reports it.
 */
void bt_recording_dump(const struct bt_recording *recording,
		       bool (*visit)(void *context, const struct bt_dump_row *row), void *context);

#ifdef __cplusplus
}
#endif

#endif
