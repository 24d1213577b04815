#include "capture/recorder/undo/record.h"

enum {
	MAX_OP_BYTES = 64 /* that one operation and a tag write */
};

struct op_reference {
	struct op_reference *next;
	IRConst *constant;
	uint32_t factor; /* of the operation's index in the constant */
};

IRExpr *record_temporary(struct record *record, IRExpr *value)
{
	const IRTemp name = newIRTemp(record->out->tyenv, typeOfIRExpr(record->out->tyenv, value));

	addStmtToIRSB(record->out, IRStmt_WrTmp(name, value));
	return IRExpr_RdTmp(name);
}

static IRExpr *op_constant(struct record *record, uint32_t value, uint32_t factor)
{
	struct op_reference *reference = LibVEX_Alloc(sizeof(*reference));

	*reference = (struct op_reference){ record->references, IRConst_U32(value), factor };
	record->references = reference;
	return IRExpr_Const(reference->constant);
}

static IRExpr *place(struct record *record, uint32_t offset)
{
	return offset ? record_temporary(record, IRExpr_Binop(Iop_Add64, record->start,
							      mkIRExpr_HWord(offset)))
		      : record->start;
}

static void store(struct record *record, uint32_t offset, IRExpr *value)
{
	addStmtToIRSB(record->out, IRStmt_Store(Iend_LE, place(record, offset), value));
}

static IRExpr *get_word(struct record *record, Int offset)
{
	return record_temporary(record, IRExpr_Get(offset, Ity_I64));
}

static void open_record(struct record *record)
{
	IRExpr *next = get_word(record, LOG_CURSOR_OFFSET(next));
	IRExpr *limit = get_word(record, LOG_CURSOR_OFFSET(limit));
	IRDirty *call =
		unsafeIRDirty_0_N(0, "log_next_chunk", VG_(fnptr_to_fnentry)(log_next_chunk),
				  mkIRExprVec_1(IRExpr_GSPTR()));

	call->guard = record_temporary(record, IRExpr_Binop(Iop_CmpLT64U, limit, next));
	call->nFxState = 1;
	call->fxState[0].fx = Ifx_Modify;
	call->fxState[0].offset = LOG_CURSOR_OFFSET(next);
	call->fxState[0].size = sizeof(struct log_cursor);
	call->fxState[0].nRepeats = 0;
	call->fxState[0].repeatLen = 0;
	addStmtToIRSB(record->out, IRStmt_Dirty(call));
	record->start = get_word(record, LOG_CURSOR_OFFSET(next));
	record->size = 0;
	record->is_committed = false;
	record->is_progress_stale = false;
}

static void continue_record(struct record *record)
{
	if (record->start)
		return;
	open_record(record);
	record->last_op = log_add_op((struct value_op){ .kind = OP_CONTINUE | OP_FIRST });
}

void record_add(struct record *record, struct value_op op, IRExpr *value, IRExpr *suffix)
{
	if (!record->is_in_insn) {
		open_record(record);
		op.kind |= OP_FIRST;
		record->last_op = log_add_op(op);
		record->first_op = record->has_ops ? record->first_op : record->last_op;
		record->has_ops = record->is_in_insn = true;
		return;
	}
	if (record->size + MAX_OP_BYTES > LOG_MAX_RECORD)
		record_close(record);
	continue_record(record);
	/* A store may be wider than its data. What follows then overwrites the excess. */
	if (value)
		store(record, record->size, value);
	if (suffix)
		store(record, record->size + op.size, suffix);
	record->size += op.data_size;
	record->last_op = log_add_op(op);
	record->is_progress_stale = true;
}

void record_before_fault(struct record *record)
{
	if (!record->start || !record->is_progress_stale)
		return;
	if (record->is_committed)
		addStmtToIRSB(record->out, IRStmt_Put(LOG_CURSOR_OFFSET(next), record->start));
	addStmtToIRSB(record->out, IRStmt_Put(LOG_CURSOR_OFFSET(progress),
					      op_constant(record, record->last_op + 1, 1)));
	record->is_committed = false;
	record->is_progress_stale = false;
	record->has_progress = true;
}

void record_commit(struct record *record, bool completes)
{
	continue_record(record);
	if (record->is_committed && record->tag == value_tag(record->last_op, completes))
		return;
	record->tag = value_tag(record->last_op, completes);
	store(record, record->size, op_constant(record, record->tag, value_tag(1, false)));
	addStmtToIRSB(record->out, IRStmt_Put(LOG_CURSOR_OFFSET(next),
					      place(record, record->size + sizeof(record->tag))));
	if (record->has_progress)
		addStmtToIRSB(record->out, IRStmt_Put(LOG_CURSOR_OFFSET(progress),
						      IRExpr_Const(IRConst_U32(0))));
	record->has_progress = false;
	record->is_committed = true;
	record->is_progress_stale = true;
}

void record_close(struct record *record)
{
	if (record->start)
		record_commit(record, false);
	record->start = NULL;
}

void record_restart(struct record *record)
{
	record_commit(record, true);
	record->is_in_insn = false;
}

void record_end_block(struct record *record)
{
	const uint32_t moved = record->first_op - log_end_block(record->first_op);

	for (struct op_reference *at = record->references; at; at = at->next)
		at->constant->Ico.U32 -= moved * at->factor;
}
