#include "capture/recorder/instrument.h"

#include <stdbool.h>

#include "capture/recorder/endings.h"
#include "capture/recorder/flight.h"
#include "capture/recorder/mappings.h"
#include "capture/recorder/patches.h"
#include "capture/recorder/trace/classify.h"
#include "capture/recorder/trace/events.h"
#include "capture/software/spool_format.h"

enum {
	BLOCKS_PER_SLICE = 100000, /* Valgrind's scheduling quantum */
	/*
	 * Only a block's last instruction logs several words. Few of these pages are ever touched.
	 */
	LOG_WORDS = BLOCKS_PER_SLICE * (INSNS_PER_BLOCK + 8),
};

/* The statements of a block that belong to one instruction. */
struct insn {
	Addr address;
	Addr end;
	enum insn_class class;
	IRStmt **statements;
	Int statement_count;
	IRExpr *next; /* where it goes if it takes no side exit */
	IRJumpKind jump;
	bool ends_patch; /* it is the last of a block that differs from its file */
};

static uint64_t log_words[LOG_WORDS];
static uint64_t *log_end = log_words;
static uint64_t quotient;

Addr __real_ado_treebuild_BB(IRSB *block, void *is_precise, VexRegisterUpdates updates);
Addr __wrap_ado_treebuild_BB(IRSB *block, void *is_precise, VexRegisterUpdates updates);

/*
 * This returns a block's highest address, and Valgrind does not count a jump beyond that against
 * the time slice. A slice could then run any number of blocks, and overflow the log. With the
 * highest possible address, every block counts.
 */
Addr __wrap_ado_treebuild_BB(IRSB *block, void *is_precise, VexRegisterUpdates updates)
{
	__real_ado_treebuild_BB(block, is_precise, updates);
	return ~(Addr)0;
}

void instrument_init(void)
{
	/* Each of these would hide branches inside a block. */
	VG_(clo_vex_control).guest_chase = False;
	VG_(clo_vex_control).iropt_unroll_thresh = 0;
	VG_(clo_vex_control).guest_max_insns = INSNS_PER_BLOCK;
}

size_t instrument_take_events(const uint64_t **events)
{
	size_t count = (size_t)(log_end - log_words);

	tl_assert(count <= LOG_WORDS);
	*events = log_words;
	log_end = log_words;
	return count;
}

static IRExpr *constant(uint64_t value)
{
	return IRExpr_Const(IRConst_U64(value));
}

static bool is_constant(const IRExpr *expression, uint64_t value)
{
	return expression->tag == Iex_Const && expression->Iex.Const.con->Ico.U64 == value;
}

/* The IR must stay flat: every operand is a constant or a temporary. */
static IRExpr *store_word(IRSB *out, IRExpr *place, IRExpr *word)
{
	addStmtToIRSB(out, IRStmt_Store(Iend_LE, place, word));
	return ir_temporary(out, IRExpr_Binop(Iop_Add64, place, constant(sizeof(uint64_t))));
}

static void log_words_of(IRSB *out, IRExpr *word, IRExpr *destination)
{
	IRExpr *end = ir_temporary(out, IRExpr_Load(Iend_LE, Ity_I64, constant((Addr)&log_end)));

	end = store_word(out, end, word);
	if (destination)
		end = store_word(out, end, destination);
	addStmtToIRSB(out, IRStmt_Store(Iend_LE, constant((Addr)&log_end), end));
}

static void log_event(IRSB *out, enum event_kind kind, Addr address, IRExpr *destination)
{
	log_words_of(out, constant(event_word(kind, address)), destination);
}

static IRExpr *outcome(const struct insn *insn, const IRConst *destination)
{
	Addr address = destination->Ico.U64;

	return constant(event_word(address == insn->end ? EVENT_NOT_TAKEN : EVENT_TAKEN, address));
}

/*
 * The side exit can be either direction of the branch. A branch whose outcome Valgrind knows at
 * translation has no side exit.
 */
static void log_conditional(IRSB *out, const struct insn *insn, const IRStmt *side_exit)
{
	IRExpr *word = outcome(insn, insn->next->Iex.Const.con);

	if (side_exit)
		word = ir_temporary(out, IRExpr_ITE(side_exit->Ist.Exit.guard,
						    outcome(insn, side_exit->Ist.Exit.dst), word));
	log_words_of(out, word, NULL);
}

static void log_other(IRSB *out, const struct insn *insn)
{
	bool repeats = is_constant(insn->next, insn->address);

	if (insn->jump == Ijk_SigTRAP)
		log_event(out, EVENT_TRAP, insn->address, NULL);
	else if (!repeats && !is_constant(insn->next, insn->end))
		/* An example is xbegin, which always aborts under Valgrind. */
		log_event(out, EVENT_DIVERT, insn->address, insn->next);
}

/* The instruction has completed, so a return has popped its address already. */
static void log_stack_change(IRSB *out, const struct insn *insn)
{
	const bool is_call = insn->class == INSN_INDIRECT_CALL ||
			     (insn->class == INSN_CALL && !is_constant(insn->next, insn->end));
	IRExpr *sp;

	if (!is_call && insn->class != INSN_RETURN && insn->class != INSN_INDIRECT_JUMP)
		return;
	sp = ir_temporary(out, IRExpr_Get(offsetof(VexGuestAMD64State, guest_RSP), Ity_I64));
	if (is_call)
		log_event(out, EVENT_STACK_CALL,
			  spool_call(insn->address, (uint8_t)(insn->end - insn->address)), sp);
	else if (insn->class == INSN_RETURN)
		log_event(out, EVENT_STACK_RETURN, 0,
			  ir_temporary(out, IRExpr_Binop(Iop_Sub64, sp, constant(sizeof(Addr)))));
	else
		log_event(out, EVENT_STACK_JUMP, 0, sp);
}

/* The logging follows the instruction's own statements, so a faulting instruction logs nothing. */
static void log_completion(IRSB *out, const struct insn *insn)
{
	if (flight_is_on())
		log_stack_change(out, insn);
	switch (insn->class) {
	case INSN_CONDITIONAL:
		log_conditional(out, insn, NULL);
		break;
	case INSN_CALL:
		/* A call to the next instruction only reads the IP, and PT does not stack it. */
		if (!is_constant(insn->next, insn->end))
			log_event(out, EVENT_CALL, insn->end, NULL);
		break;
	case INSN_INDIRECT_CALL:
		log_event(out, EVENT_INDIRECT_CALL, insn->end, insn->next);
		break;
	case INSN_INDIRECT_JUMP:
		log_event(out, EVENT_INDIRECT_JUMP, 0, insn->next);
		break;
	case INSN_RETURN:
		log_event(out,
			  mappings_is_in_file(insn->address) && !patches_is_shared(insn->address)
				  ? EVENT_RETURN
				  : EVENT_UNCOMPRESSED_RETURN,
			  0, insn->next);
		break;
	case INSN_SYSCALL:
		log_event(out, EVENT_SYSCALL, 0, NULL);
		break;
	case INSN_OTHER:
		log_other(out, insn);
		break;
	case INSN_JUMP:
		break;
	}
}

bool instrument_is_division(const IRStmt *statement)
{
	if (statement->tag != Ist_WrTmp || statement->Ist.WrTmp.data->tag != Iex_Binop)
		return false;
	switch (statement->Ist.WrTmp.data->Iex.Binop.op) {
	case Iop_DivModU64to32:
	case Iop_DivModS64to32:
	case Iop_DivModU128to64:
	case Iop_DivModS128to64:
		return true;
	default:
		return false;
	}
}

/*
 * Valgrind keeps the IP exact only at memory accesses, and delays arithmetic until its result
 * is used. A division can fault too, so this sets the IP before it and uses its result at once.
 */
static void pin_division(IRSB *out, const struct insn *insn, IRStmt *division)
{
	IRExpr *result = IRExpr_RdTmp(division->Ist.WrTmp.tmp);

	addStmtToIRSB(out, IRStmt_Put(out->offsIP, constant(insn->address)));
	addStmtToIRSB(out, division);
	if (typeOfIRExpr(out->tyenv, result) == Ity_I128)
		result = ir_temporary(out, IRExpr_Unop(Iop_128to64, result));
	addStmtToIRSB(out, IRStmt_Store(Iend_LE, constant((Addr)&quotient), result));
}

static IRExpr *destination_of(IRSB *out, const struct insn *insn, const IRStmt *side_exit)
{
	if (!side_exit)
		return insn->next;
	return ir_temporary(out, IRExpr_ITE(side_exit->Ist.Exit.guard,
					    IRExpr_Const(side_exit->Ist.Exit.dst), insn->next));
}

/* The end of a patch and a jump inside a trigger function both need to know where control goes. */
static void note_destination(IRSB *out, const struct insn *insn, const IRStmt *side_exit)
{
	const bool is_jump = insn->class == INSN_CONDITIONAL || insn->class == INSN_JUMP ||
			     insn->class == INSN_INDIRECT_JUMP;
	const Addr trigger = is_jump ? flight_trigger_around(insn->address) : 0;

	if (insn->ends_patch)
		log_event(out, EVENT_RESYNC, 0, destination_of(out, insn, side_exit));
	if (trigger)
		flight_instrument_inner_jump(out, trigger, destination_of(out, insn, side_exit));
}

static void instrument_insn(IRSB *out, const struct insn *insn)
{
	bool logged = false;

	for (Int i = 0; i < insn->statement_count; i++) {
		IRStmt *statement = insn->statements[i];

		if (insn->class == INSN_CONDITIONAL && statement->tag == Ist_Exit) {
			log_conditional(out, insn, statement);
			note_destination(out, insn, statement);
			logged = true;
		}
		if (instrument_is_division(statement))
			pin_division(out, insn, statement);
		else
			addStmtToIRSB(out, statement);
		if (statement->tag == Ist_IMark)
			flight_instrument_trigger(out, insn->address);
	}
	if (!logged) {
		log_completion(out, insn);
		note_destination(out, insn, NULL);
	}
	if (insn->jump == Ijk_NoDecode)
		endings_note_unknown_insn(insn->address);
}

static Int next_mark(const IRSB *block, Int from)
{
	while (from < block->stmts_used && block->stmts[from]->tag != Ist_IMark)
		from++;
	return from;
}

static struct insn insn_at(const IRSB *block, Int mark)
{
	Int following = next_mark(block, mark + 1);
	bool last = following == block->stmts_used;
	Addr address = block->stmts[mark]->Ist.IMark.addr;
	UInt size = block->stmts[mark]->Ist.IMark.len;

	return (struct insn){
		.address = address,
		.end = address + size,
		.class = classify((const uint8_t *)address, size),
		.statements = &block->stmts[mark],
		.statement_count = following - mark,
		.next = last ? block->next : constant(block->stmts[following]->Ist.IMark.addr),
		.jump = last ? block->jumpkind : Ijk_Boring,
	};
}

IRSB *instrument(IRSB *block, const VexGuestExtents *code)
{
	const bool is_patched = patches_check_block(code->base[0], code->len[0]);
	IRSB *out = deepCopyIRSBExceptStmts(block);
	Int mark = next_mark(block, 0);

	for (Int i = 0; i < mark; i++)
		addStmtToIRSB(out, block->stmts[i]);
	if (mark < block->stmts_used && mappings_is_data(block->stmts[mark]->Ist.IMark.addr)) {
		addStmtToIRSB(out, block->stmts[mark]);
		out->next = constant(block->stmts[mark]->Ist.IMark.addr);
		out->jumpkind = Ijk_SigSEGV;
		return out;
	}
	while (mark < block->stmts_used) {
		struct insn insn = insn_at(block, mark);

		mark += insn.statement_count;
		insn.ends_patch = is_patched && mark == block->stmts_used;
		instrument_insn(out, &insn);
	}
	return out;
}
