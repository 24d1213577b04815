/* Generates the IR that appends one block's records to the undo log. */
#ifndef CAPTURE_RECORDER_UNDO_RECORD_H
#define CAPTURE_RECORDER_UNDO_RECORD_H

#include "capture/recorder/undo/log.h"

/* Zero-initialize it and set `out`. */
struct record {
	IRSB *out;
	IRExpr *start; /* of the open record in the log, or NULL if none is open */
	uint32_t size; /* of its data so far */
	uint32_t last_op;
	bool is_progress_stale; /* a fault here would not be cut at `last_op` */
	bool has_progress;      /* the cursor's `progress` is nonzero */
	bool is_committed;      /* the cursor is past the record, whose tag is `tag` */
	uint32_t tag;

	bool is_in_insn; /* false until the OP_INSN that begins the block, or follows a restart */
	bool has_ops;
	uint32_t first_op;               /* of the block */
	struct op_reference *references; /* constants that depend on the indexes of operations */
};

/* The IR must stay flat: every operand is a constant or a temporary. */
IRExpr *record_temporary(struct record *record, IRExpr *value);

/* Adds an operation. Its data is the first `op.data_size` bytes of `value` and then `suffix`. */
void record_add(struct record *record, struct value_op op, IRExpr *value, IRExpr *suffix);

/*
 * Call this before a statement that can fault, so that the record is then cut in the right place.
 */
void record_before_fault(struct record *record);

/* Makes the record so far part of the log, before an exit from the block. It can still grow. */
void record_commit(struct record *record, bool completes);

/* Commits the record for good, before a call that may itself write to the log. */
void record_close(struct record *record);

/* Commits the record between two instructions. The next operation must be an OP_INSN. */
void record_restart(struct record *record);

/* Call this after the block's last commit. */
void record_end_block(struct record *record);

#endif
