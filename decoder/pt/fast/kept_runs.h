/*
 * Lists the runs of a step log that are not filtered out, for OUTPUT_CALLS and OUTPUT_CALL_COSTS.
 * The work is done for each step and each kept run, and none for a run that is left out.
 */
#ifndef DECODER_PT_FAST_KEPT_RUNS_H
#define DECODER_PT_FAST_KEPT_RUNS_H

#include "decoder/pt/fast/step_log.h"

/*
 * All runs must have the log's `time`, a target, and no cycles. `flags` are added to each
 * item's. Returns false on allocation failure.
 */
bool list_kept_runs(const struct step_log *log, struct item_builder *builder, uint8_t *arena,
		    uint16_t flags);

#endif
