/*
 * Tells apart the kinds of core in a hybrid CPU. Each kind is named after its PMU, as in cpu_atom.
 */
#ifndef DECODER_RECORDING_HYBRID_CORES_H
#define DECODER_RECORDING_HYBRID_CORES_H

#include "decoder/recording/recording.h"

/* Fills in summary.cores. The rest of the summary must be complete. */
void cores_summarise(struct bt_recording *recording);

/*
 * Returns the entry of summary.cores for an event, judged by the event's name if that is given and
 * names a PMU, and otherwise by the CPU. Returns NULL if the kind is unknown.
 */
const char *core_of(const struct bt_recording *recording, const char *event, int32_t cpu);

/* Returns true if the selection keeps the cycles from this kind of core. */
bool core_is_timed(const struct bt_summary *summary, const struct bt_selection *selection,
		   const char *core);

#endif
