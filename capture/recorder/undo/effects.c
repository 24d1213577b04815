#include "capture/recorder/undo/effects.h"

#include "capture/recorder/undo/record.h"
#include "capture/recorder/undo/registers.h"
#include "capture/recorder/undo/sums.h"

enum {
	HALF_YMM = 16,
	MAX_ACCESS = 32,
	/* Valgrind takes four rotations and an exchange for a single instruction. */
	REQUEST_SIZE = 19,
	REQUEST_PART = 4,
};

struct builder {
	struct record record;
	struct sums sums;
	const struct trace_rules *rules;
	const IRStmt *mark;   /* of the current instruction */
	uint32_t zero_halves; /* a bit for each half of a ymm register that is known to be 0 */
};

static IRExpr *temporary(struct builder *builder, IRExpr *value)
{
	return record_temporary(&builder->record, value);
}

static Int size_of(const struct builder *builder, const IRExpr *value)
{
	return sizeofIRType(typeOfIRExpr(builder->record.out->tyenv, value));
}

static IRType type_of_size(Int size)
{
	return size == MAX_ACCESS ? Ity_V256
	       : size == HALF_YMM ? Ity_V128
				  : integerIRTypeOfSize(size);
}

/* The largest access that every processor has and that fits in `size`. */
static Int first_part(Int size)
{
	Int part = HALF_YMM;

	while (part > size)
		part /= 2;
	return part;
}

static void log_register(struct builder *builder, Int guest_offset, Int size)
{
	const Int target = registers_target(guest_offset);

	if (target >= 0 && target != WORD_RIP * 8)
		record_add(&builder->record,
			   (struct value_op){ .kind = OP_REGISTER,
					      .size = (uint8_t)size,
					      .data_size = (uint8_t)size,
					      .target = (uint16_t)target },
			   temporary(builder, IRExpr_Get(guest_offset, type_of_size(size))), NULL);
}

static void log_general_put(struct builder *builder, const IRStmt *put, Int target, Int size)
{
	const size_t word = (size_t)target / 8;
	const struct held old = builder->sums.registers[word];
	struct value_op op = { .kind = OP_REGISTER_SUM, .size = 8, .target = (uint16_t)target };

	sums_set_register(&builder->sums, word, size == 8 ? put->Ist.Put.data : NULL);
	if (size != 8 || !old.atom) {
		log_register(builder, put->Ist.Put.offset, size);
	} else if (sums_express(&builder->sums, old.sum, &op)) {
		record_add(&builder->record, op, NULL, NULL);
	} else {
		op.kind = OP_REGISTER;
		op.data_size = old.sum.width;
		record_add(&builder->record, op, old.atom, NULL);
	}
}

/* Each VEX-encoded instruction on an xmm register clears the upper half again. */
static void log_vector_put(struct builder *builder, const IRStmt *put, Int target, Int size)
{
	const IRExpr *value = put->Ist.Put.data;
	const uint32_t halves = (size == MAX_ACCESS ? 3U : 1U)
				<< (target - WORD_YMM * 8) / HALF_YMM;
	const bool is_zero =
		size == HALF_YMM && value->tag == Iex_Const && value->Iex.Const.con->Ico.V128 == 0;

	if ((builder->zero_halves & halves) != halves)
		log_register(builder, put->Ist.Put.offset, size);
	else if (!is_zero)
		record_add(&builder->record,
			   (struct value_op){ .kind = OP_REGISTER,
					      .size = (uint8_t)size,
					      .target = (uint16_t)target },
			   NULL, NULL);
	builder->zero_halves =
		is_zero ? builder->zero_halves | halves : builder->zero_halves & ~halves;
}

static void log_put(struct builder *builder, const IRStmt *put)
{
	const Int target = registers_target(put->Ist.Put.offset);
	const Int size = size_of(builder, put->Ist.Put.data);

	if (target >= WORD_YMM * 8)
		log_vector_put(builder, put, target, size);
	else if (target >= 0 && target < SUM_REGISTERS * 8)
		log_general_put(builder, put, target, size);
	else
		log_register(builder, put->Ist.Put.offset, size);
}

static IRExpr *with_constant(struct builder *builder, IROp op, IRExpr *value, Int constant)
{
	return temporary(builder,
			 IRExpr_Binop(op, value, IRExpr_Const(IRConst_U32((UInt)constant))));
}

/* The x87 registers and their tags are arrays of eight, which are indexed at run time. */
static void log_indexed_put(struct builder *builder, const IRPutI *put)
{
	const Int size = sizeofIRType(put->descr->elemTy);
	IRExpr *offset = with_constant(builder, Iop_Add32, put->ix, put->bias);

	offset = with_constant(builder, Iop_And32, offset, put->descr->nElems - 1);
	offset = with_constant(builder, Iop_Mul32, offset, size);
	offset = with_constant(builder, Iop_Add32, offset, registers_target(put->descr->base));
	record_add(&builder->record,
		   (struct value_op){ .kind = OP_INDEXED_REGISTER,
				      .size = (uint8_t)size,
				      .data_size = (uint8_t)(size + (Int)sizeof(uint16_t)) },
		   temporary(builder, IRExpr_GetI(put->descr, put->ix, put->bias)), offset);
}

/* Logs the bytes at `offset` from `address`. `guard` is NULL if the store always happens. */
static void log_store(struct builder *builder, IRExpr *address, Int offset, Int size, IRExpr *guard)
{
	static uint8_t unused[MAX_ACCESS];
	struct value_op op = { .kind = OP_STORE_AT_SUM,
			       .size = (uint8_t)size,
			       .data_size = (uint8_t)size };
	struct sum sum = sums_of(&builder->sums, address);
	IRExpr *source;

	sum.constant += (uint64_t)offset;
	if (offset)
		address = temporary(
			builder, IRExpr_Binop(Iop_Add64, address, mkIRExpr_HWord((HWord)offset)));
	source = address;
	if (guard) {
		source = temporary(builder,
				   IRExpr_ITE(guard, address, mkIRExpr_HWord((HWord)unused)));
		address = temporary(builder, IRExpr_ITE(guard, address, mkIRExpr_HWord(0)));
	}
	if (guard || !sums_express(&builder->sums, sum, &op)) {
		op.kind = OP_STORE;
		op.data_size += VALUE_ADDRESS_BYTES;
	}
	record_before_fault(&builder->record);
	record_add(&builder->record, op,
		   temporary(builder, IRExpr_Load(Iend_LE, type_of_size(size), source)),
		   op.kind == OP_STORE ? address : NULL);
	/* Valgrind stores a ymm register in halves, so a fault can leave the first one written. */
	if (size == MAX_ACCESS)
		record_before_fault(&builder->record);
}

static bool is_true(const IRExpr *guard)
{
	return guard->tag == Iex_Const && guard->Iex.Const.con->Ico.U1;
}

/* A helper can stop in the debugger, which may change any register and adds to the log. */
static void log_helper(struct builder *builder, const IRDirty *call)
{
	if (call->mFx == Ifx_Write || call->mFx == Ifx_Modify)
		for (Int done = 0; done < call->mSize; done += first_part(call->mSize - done))
			log_store(builder, call->mAddr, done, first_part(call->mSize - done),
				  is_true(call->guard) ? NULL : call->guard);
	for (Int i = 0; i < call->nFxState; i++)
		for (Int repeat = 0; repeat <= call->fxState[i].nRepeats; repeat++) {
			const Int start =
				call->fxState[i].offset + repeat * call->fxState[i].repeatLen;
			const Int size =
				call->fxState[i].fx == Ifx_Read ? 0 : call->fxState[i].size;

			for (Int done = 0; done < size; done += first_part(VG_MIN(size - done, 8)))
				log_register(builder, start + done,
					     first_part(VG_MIN(size - done, 8)));
		}
	record_close(&builder->record);
	for (size_t word = 0; word < SUM_REGISTERS; word++)
		sums_set_register(&builder->sums, word, NULL);
	builder->zero_halves = 0;
}

static void log_insn(struct builder *builder, const IRStmt *mark)
{
	const UInt parts =
		mark->Ist.IMark.len == REQUEST_SIZE ? REQUEST_SIZE / REQUEST_PART + 1 : 1;

	builder->mark = mark;
	for (UInt i = 0; i < parts; i++)
		record_add(&builder->record,
			   (struct value_op){ .kind = OP_INSN,
					      .constant = mark->Ist.IMark.addr +
							  (Addr)i * REQUEST_PART },
			   NULL, NULL);
}

/* The trace does not count an instruction that traps, or that starts again as rep does. */
static void commit(struct builder *builder, const IRConst *destination, IRJumpKind jump)
{
	const Addr address = builder->mark->Ist.IMark.addr;
	const UInt size = builder->mark->Ist.IMark.len;

	record_commit(&builder->record,
		      size && (builder->rules->is_branch(address, size) ||
			       (destination && destination->Ico.U64 == address + size &&
				jump != Ijk_SigTRAP)));
}

static void log_statement(struct builder *builder, const IRStmt *statement)
{
	switch (statement->tag) {
	case Ist_WrTmp:
		if (statement->Ist.WrTmp.data->tag == Iex_Load ||
		    builder->rules->is_division(statement))
			record_before_fault(&builder->record);
		sums_assign(&builder->sums, statement->Ist.WrTmp.tmp, statement->Ist.WrTmp.data);
		break;
	case Ist_LoadG:
		record_before_fault(&builder->record);
		break;
	case Ist_Put:
		log_put(builder, statement);
		break;
	case Ist_PutI:
		log_indexed_put(builder, statement->Ist.PutI.details);
		break;
	case Ist_Store:
		log_store(builder, statement->Ist.Store.addr, 0,
			  size_of(builder, statement->Ist.Store.data), NULL);
		break;
	case Ist_StoreG: {
		const IRStoreG *store = statement->Ist.StoreG.details;

		log_store(builder, store->addr, 0, size_of(builder, store->data), store->guard);
		break;
	}
	case Ist_CAS: {
		const IRCAS *swap = statement->Ist.CAS.details;

		log_store(builder, swap->addr, 0,
			  size_of(builder, swap->dataLo) * (swap->dataHi ? 2 : 1), NULL);
		break;
	}
	case Ist_Dirty:
		log_helper(builder, statement->Ist.Dirty.details);
		break;
	case Ist_IMark:
		if (builder->rules->may_stop(statement->Ist.IMark.addr))
			record_restart(&builder->record);
		break;
	case Ist_Exit:
		commit(builder, statement->Ist.Exit.dst, statement->Ist.Exit.jk);
		break;
	default:
		break;
	}
}

/* Returns the bit of a word of the flags or of the IP, or 0. The log holds none of their writes. */
static uint32_t unlogged_bit(Int offset)
{
	const Int flags = offsetof(VexGuestAMD64State, guest_CC_OP);

	if (offset >= flags && offset <= (Int)offsetof(VexGuestAMD64State, guest_CC_NDEP))
		return 2U << (offset - flags) / 8;
	return offset == offsetof(VexGuestAMD64State, guest_RIP);
}

/*
 * Valgrind has kept every write to a register for the sake of the log. Those to the flags and the
 * IP matter only where the block can fault or be left. The IP is also written after each load,
 * which keeps Valgrind from moving the load past later instructions.
 */
static void drop_dead_puts(IRSB *block, const struct trace_rules *rules)
{
	const uint32_t ip = unlogged_bit(block->offsIP);
	uint32_t overwritten = ip;
	IRStmt *next_ip = NULL;
	Int next_ip_index = 0;

	for (Int i = block->stmts_used; i--;) {
		IRStmt *statement = block->stmts[i];
		const IRExpr *value =
			statement->tag == Ist_WrTmp ? statement->Ist.WrTmp.data : NULL;

		if (statement->tag == Ist_Put) {
			const uint32_t bit = unlogged_bit(statement->Ist.Put.offset);

			if (overwritten & bit)
				block->stmts[i] = IRStmt_NoOp();
			if (bit == ip) {
				next_ip = statement;
				next_ip_index = i;
			}
			overwritten |= bit;
		} else if (value && value->tag == Iex_Get) {
			overwritten &= ~unlogged_bit(value->Iex.Get.offset);
		} else if (value ? value->tag == Iex_Load || rules->is_division(statement)
				 : statement->tag != Ist_IMark && statement->tag != Ist_NoOp &&
					   statement->tag != Ist_AbiHint) {
			overwritten = 0;
			if (value && next_ip)
				block->stmts[next_ip_index] = next_ip;
		}
	}
}

IRSB *effects_instrument(IRSB *block, const struct trace_rules *rules)
{
	struct builder builder = { .record.out = deepCopyIRSBExceptStmts(block), .rules = rules };

	drop_dead_puts(block, rules);
	sums_init(&builder.sums, block);
	for (Int i = 0; i < block->stmts_used; i++) {
		IRStmt *statement = block->stmts[i];

		if (builder.mark)
			log_statement(&builder, statement);
		addStmtToIRSB(builder.record.out, statement);
		/* The gdbserver stops the program right after a mark, before the record opens. */
		if (statement->tag == Ist_IMark)
			log_insn(&builder, statement);
	}
	if (!builder.mark)
		return block;
	commit(&builder, block->next->tag == Iex_Const ? block->next->Iex.Const.con : NULL,
	       block->jumpkind);
	record_end_block(&builder.record);
	return builder.record.out;
}
