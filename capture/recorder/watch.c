#include "capture/recorder/watch.h"

static Int inserted;
/* The bounds of all watchpoints. They spare nearly every access a search of the list. */
static Addr lowest = ~(Addr)0, highest;

static Bool on_watchpoint(PointKind kind UNUSED, Bool insert, Addr address, SizeT size)
{
	inserted += insert ? 1 : -1;
	lowest = inserted > 0 ? VG_MIN(lowest, address) : ~(Addr)0;
	highest = inserted > 0 ? VG_MAX(highest, address + size) : 0;
	return True;
}

void watch_init(void)
{
	VG_(needs_watchpoint)(on_watchpoint);
}

bool watch_is_needed(void)
{
	return inserted > 0;
}

/*
 * After a watched store the gdbserver single-steps, which takes effect only in newly translated
 * code. So the translation at `next` is discarded.
 */
static void on_access(UWord kind, Addr address, UWord size, Addr next)
{
	if (address < highest && address + size > lowest &&
	    VG_(is_watched)((PointKind)kind, address, (Int)size))
		VG_(helperc_invalidate_if_not_gdbserved)(next);
}

struct access {
	IRExpr *address; /* NULL if there is none */
	PointKind kind;
	Int size;
	IRExpr *guard; /* or NULL */
};

static struct access access_of(const IRSB *block, const IRStmt *statement)
{
	IRTypeEnv *types = block->tyenv;

	switch (statement->tag) {
	case Ist_WrTmp: {
		const IRExpr *value = statement->Ist.WrTmp.data;

		if (value->tag != Iex_Load)
			break;
		return (struct access){ value->Iex.Load.addr, read_watchpoint,
					sizeofIRType(value->Iex.Load.ty), NULL };
	}
	case Ist_Store:
		return (struct access){
			statement->Ist.Store.addr, write_watchpoint,
			sizeofIRType(typeOfIRExpr(types, statement->Ist.Store.data)), NULL
		};
	case Ist_StoreG: {
		const IRStoreG *store = statement->Ist.StoreG.details;

		return (struct access){ store->addr, write_watchpoint,
					sizeofIRType(typeOfIRExpr(types, store->data)),
					store->guard };
	}
	case Ist_CAS: {
		const IRCAS *swap = statement->Ist.CAS.details;

		return (struct access){ swap->addr, write_watchpoint,
					sizeofIRType(typeOfIRExpr(types, swap->dataLo)) *
						(swap->dataHi ? 2 : 1),
					NULL };
	}
	case Ist_Dirty: {
		const IRDirty *call = statement->Ist.Dirty.details;

		return (struct access){ call->mAddr,
					call->mFx == Ifx_Read ? read_watchpoint : write_watchpoint,
					call->mSize, call->guard };
	}
	default:
		break;
	}
	return (struct access){ 0 };
}

static void report(IRSB *out, struct access access, IRExpr *next)
{
	IRDirty *call = unsafeIRDirty_0_N(0, "on_access", VG_(fnptr_to_fnentry)(on_access),
					  mkIRExprVec_4(mkIRExpr_HWord(access.kind), access.address,
							mkIRExpr_HWord((HWord)access.size), next));

	if (access.guard)
		call->guard = access.guard;
	addStmtToIRSB(out, IRStmt_Dirty(call));
}

/* Stores are reported at the end, where the next address is known. */
IRSB *watch_instrument(IRSB *block)
{
	IRSB *out = deepCopyIRSBExceptStmts(block);

	for (Int i = 0; i < block->stmts_used; i++) {
		IRStmt *statement = block->stmts[i];
		const struct access access = access_of(block, statement);

		if (access.address && access.kind == read_watchpoint)
			report(out, access, mkIRExpr_HWord(0));
		addStmtToIRSB(out, statement);
	}
	for (Int i = 0; i < block->stmts_used; i++) {
		const struct access access = access_of(block, block->stmts[i]);

		if (access.address && access.kind == write_watchpoint)
			report(out, access, block->next);
	}
	return out;
}
