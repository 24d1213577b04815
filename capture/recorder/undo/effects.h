/* Instruments translated code, so that it logs what each of its instructions overwrites. */
#ifndef CAPTURE_RECORDER_UNDO_EFFECTS_H
#define CAPTURE_RECORDER_UNDO_EFFECTS_H

#include "capture/recorder/undo/log.h"

/* What the log must know of the branch trace's own instrumentation, to count as the trace does. */
struct trace_rules {
	bool (*is_branch)(Addr address, UInt size);
	bool (*is_division)(const IRStmt *statement);
	bool (*may_stop)(Addr address); /* the log may be read just before that instruction */
};

/* The block must keep all its writes to registers, as with VexRegUpdAllregsAtEachInsn. */
IRSB *effects_instrument(IRSB *block, const struct trace_rules *rules);

#endif
