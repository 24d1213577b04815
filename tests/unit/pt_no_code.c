/* Packet sequences that lead where there is no code. */
#include "tests/unit/sequence.h"

TEST(pt_no_code, tip_into_unmapped_code_resumes_at_the_next_tip_into_mapped_code)
{
	struct pt_builder pt = psb_at(0x1005);

	ptb_ip(&pt, ppt_tip, 0x5000);
	ptb_tnt(&pt, "TTN");
	ptb_ip(&pt, ppt_tip, 0x6000);
	ptb_tnt(&pt, "N");
	ptb_ip(&pt, ppt_tip, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(
		&pt, "start >1005; 1005+2 ind_jump 1006>5000; gap no_code; start >1000; " LEFT_LOOP,
		LOOP, .fast_only = true);
}

/* A call through a null pointer: nothing at 0 executed, so nothing is missing. */
TEST(pt_no_code, tip_pgd_0_is_a_branch_to_0_and_its_fault)
{
	struct pt_builder pt = psb_at(0x1005);

	ptb_ip(&pt, ppt_tip_pgd, 0);
	ptb_enable(&pt, 0x1003);
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(
		&pt,
		"start >1005; 1005+2 ind_jump 1006>0; 0+0 interrupt 0; signal >1003; 1003+1 syscall 1003",
		LOOP);
}

TEST(pt_no_code, fup_in_mapped_code_is_a_way_back_from_missing_code)
{
	struct pt_builder pt = psb_at(0x5000);

	ptb_tnt(&pt, "T");
	ptb_disable_at(&pt, 0x1001);
	EXPECT_HISTORY(&pt, "gap no_code; start >1001; 1001+0 interrupt 1001", LOOP,
		       .fast_only = true);
}

/* Missing code keeps the segment from libipt, so the fast path must do the rest too. */
TEST(pt_no_code, mode_tsx_and_ovf_after_missing_code)
{
	struct pt_builder pt = psb_at(0x5000);

	ptb_ip(&pt, ppt_tip, 0x1005);
	ptb_mode_tsx(&pt, true, false);
	ptb_ip(&pt, ppt_fup, 0x1005);
	ptb_ip(&pt, ppt_tip, 0x1000);
	ptb_mode_tsx(&pt, false, true);
	ptb_ip(&pt, ppt_fup, 0x1001);
	ptb_ip(&pt, ppt_tip, 0x1005);
	ptb_bare(&pt, ppt_ovf);
	ptb_ip(&pt, ppt_fup, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(
		&pt,
		"gap no_code; start >1005; 1005+2 ind_jump 1006>1000 tx; 1000+1 abort 1001>1005 tx aborted; "
		"gap overflow; start >1000; " LEFT_LOOP,
		LOOP, .fast_only = true);
}

TEST(pt_no_code, tip_0_fup_0_tip_pgd_is_no_gap)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_ip(&pt, ppt_tip, 0);
	ptb_disable_at(&pt, 0);
	EXPECT_HISTORY(&pt, "start >1000; 1000+2 ind_call 1001>0; 0+0 interrupt 0",
		       CODE(NOP CALL_RAX RET));
}
