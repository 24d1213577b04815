/* The kinds of core in a hybrid processor. Each has a PMU of its own, whose name stands for it. */
#ifndef DECODER_RECORDING_HYBRID_CORES_H
#define DECODER_RECORDING_HYBRID_CORES_H

#include "decoder/recording/recording.h"

/* Fills in the summary's list, once the rest of it is known. */
void cores_summarise(struct bt_recording *recording);

/* One of that list, by the event's name if one is given and says, else by the CPU. Or NULL. */
const char *core_of(const struct bt_recording *recording, const char *event, int32_t cpu);

/* Whether a selection keeps the cycles of that core. */
bool core_is_timed(const struct bt_summary *summary, const struct bt_selection *selection,
		   const char *core);

#endif
