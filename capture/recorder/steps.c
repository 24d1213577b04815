#include "capture/recorder/steps.h"

static ULong is_stepping;

void steps_resume(void)
{
	is_stepping = valgrind_single_stepping();
}

static void stop_step_at(IRSB *out, IRExpr *target)
{
	IRExpr *flag = ir_temporary(
		out, IRExpr_Load(Iend_LE, Ity_I64, mkIRExpr_HWord((HWord)&is_stepping)));
	IRDirty *call =
		unsafeIRDirty_0_N(1, "invalidate_if_not_gdbserved",
				  VG_(fnptr_to_fnentry)(VG_(helperc_invalidate_if_not_gdbserved)),
				  mkIRExprVec_1(target));

	call->guard = ir_temporary(out, IRExpr_Binop(Iop_CmpNE64, flag, mkIRExpr_HWord(0)));
	addStmtToIRSB(out, IRStmt_Dirty(call));
}

IRSB *steps_instrument(IRSB *block)
{
	IRSB *out = deepCopyIRSBExceptStmts(block);

	for (Int i = 0; i < block->stmts_used; i++) {
		IRStmt *statement = block->stmts[i];

		if (statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring)
			stop_step_at(out, IRExpr_Const(statement->Ist.Exit.dst));
		addStmtToIRSB(out, statement);
	}
	stop_step_at(out, block->next);
	return out;
}
