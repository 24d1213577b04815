/* Reads the code of a function and of its parts, and finds where each instruction can lead. */
#ifndef DECODER_PROFILE_CFG_CODE_H
#define DECODER_PROFILE_CFG_CODE_H

#include "decoder/profile/cfg.h"

/*
 * Fills in a graph's instructions, and adds an edge for each jump and each way to an exception
 * handler. These edges join instructions, not yet nodes. Returns false on allocation failure.
 */
bool cfg_read_code(struct cfg *graph, const struct bt_counts *counts,
		   struct insn_cache *insn_cache);

#endif
