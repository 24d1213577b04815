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

/* The jump at 1006 leads into missing code. */
static struct pt_builder leave_the_code(void)
{
	struct pt_builder pt = psb_at(0x1005);

	ptb_ip(&pt, ppt_tip, 0x5000);
	return pt;
}

#define LEFT_THE_CODE "start >1005; 1005+2 ind_jump 1006>5000; gap no_code; "

TEST(pt_no_code, fup_after_ovf_in_missing_code_is_no_interrupt)
{
	struct pt_builder pt = leave_the_code();

	ptb_tnt(&pt, "TN");
	ptb_bare(&pt, ppt_ovf);
	ptb_ip(&pt, ppt_fup, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, LEFT_THE_CODE "gap overflow; start >1000; " LEFT_LOOP, LOOP,
		       .fast_only = true);
}

TEST(pt_no_code, ovf_between_fup_and_tip_does_not_resume_at_that_fup)
{
	struct pt_builder pt = leave_the_code();

	ptb_tnt(&pt, "T");
	ptb_ip(&pt, ppt_tip, 0x1005);
	ptb_ip(&pt, ppt_fup, 0x1005);
	ptb_bare(&pt, ppt_ovf);
	ptb_ip(&pt, ppt_fup, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, LEFT_THE_CODE "start >1005; gap overflow; start >1000; " LEFT_LOOP,
		       LOOP, .fast_only = true);
}

static struct pt_builder abort_after_missing_code(bool with_tnt, uint64_t address)
{
	struct pt_builder pt = leave_the_code();

	ptb_mode_tsx(&pt, true, false);
	ptb_ip(&pt, ppt_fup, 0x5010);
	if (with_tnt)
		ptb_tnt(&pt, "T");
	ptb_mode_tsx(&pt, false, true);
	ptb_ip(&pt, ppt_fup, address);
	ptb_ip(&pt, ppt_tip, 0x1000);
	leave_loop(&pt);
	return pt;
}

TEST(pt_no_code, abort_ends_a_transaction_that_began_in_missing_code)
{
	for (int with_tnt = 0; with_tnt < 2; with_tnt++) {
		struct pt_builder pt = abort_after_missing_code(with_tnt, 0x5020);

		EXPECT_HISTORY(&pt, LEFT_THE_CODE "start >1000; " LEFT_LOOP, LOOP,
			       .fast_only = true);
		pt = abort_after_missing_code(with_tnt, 0x1005);
		EXPECT_HISTORY(&pt,
			       LEFT_THE_CODE
			       "start >1005 tx; 1005+0 abort 1005>1000 tx aborted; " LEFT_LOOP,
			       LOOP, .fast_only = true);
	}
}

TEST(pt_no_code, ptw_in_missing_code_is_listed_and_its_fup_is_a_way_back)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_ip(&pt, ppt_tip, 0x5000);
	ptb_packet(&pt, (struct pt_packet){ .type = ppt_ptw, .payload.ptw = { 0xa, 0, 0 } });
	ptb_packet(&pt, (struct pt_packet){ .type = ppt_ptw, .payload.ptw = { 0xb, 0, 1 } });
	ptb_ip(&pt, ppt_fup, 0x5010);
	ptb_packet(&pt, (struct pt_packet){ .type = ppt_ptw, .payload.ptw = { 0xc, 0, 1 } });
	ptb_ip(&pt, ppt_fup, 0x1002);
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(
		&pt,
		"start >1000; 1000+1 ind_jump 1000>5000; gap no_code; ptwrite a at 0; ptwrite b at 5010; "
		"start >1002; ptwrite c at 1002; 1002+2 syscall 1006",
		CODE(JMP_RAX PTWRITE SYSCALL), .ptwrites = true, .fast_only = true);
}

TEST(pt_no_code, any_bound_fup_is_a_way_back_from_missing_code)
{
	struct pt_builder pt = leave_the_code();

	ptb_interrupt_flag(&pt, true);
	ptb_ip(&pt, ppt_fup, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, LEFT_THE_CODE "start >1000; " LEFT_LOOP, LOOP, .fast_only = true);
}
