/* Control flow from short packet sequences. */
#include "tests/unit/sequence.h"

#include <support/util.h>

TEST(pt_packets, tip_pgd_then_tip_pge_is_a_pause)
{
	struct pt_builder pt = psb_at(0x1000);

	leave_loop(&pt);
	ptb_enable(&pt, 0x1005);
	ptb_disable_at(&pt, 0x1005);
	ptb_enable(&pt, 0x1005);
	ptb_disable_at(&pt, 0x1006);
	EXPECT_HISTORY(&pt,
		       "start >1000; " LEFT_LOOP "; resume >1005; 1005+0 interrupt 1005; "
		       "resume >1005; 1005+1 interrupt 1006",
		       LOOP);
}

TEST(pt_packets, psb_does_not_end_a_run)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_psb_at(&pt, 0x1001);
	ptb_psb_at(&pt, 0x1001);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP, LOOP);
}

TEST(pt_packets, psb_fup_proves_the_code_before_it)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_psb_at(&pt, 0x1005);
	EXPECT_HISTORY(&pt, "start >1000; 1000+2 jump 1001>1004; 1004+1 end 1005",
		       CODE(NOP JMP("\1") NOP NOP NOP RET));
}

TEST(pt_packets, tnt_then_deferred_tips)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_tnt(&pt, "NNT");
	ptb_ip(&pt, ppt_tip, 0x1000);
	ptb_ip(&pt, ppt_tip, 0x1000);
	EXPECT_HISTORY(&pt,
		       "start >1000; 1000+2 ind_jump 1002>1000; 1000+2 ind_jump 1002>1000; "
		       "1000+1 cond 1000>1004",
		       CODE(JE("\2") JMP_RAX RET));
}

/* 1000 call 1007; 1005 syscall; 1007 call 100d; 100c ret; 100d ret; 100e ret */
#define TWO_CALLS CODE(CALL("\2") SYSCALL CALL("\1") RET RET RET)
#define CALLED_TWICE "start >1000; 1000+1 call 1000>1007; 1007+1 call 1007>100d; "

/* As the SDM says. libipt does not pop, and would return to 100c. */
TEST(pt_packets, tip_for_a_return_pops_the_return_stack)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_ip(&pt, ppt_tip, 0x100e);
	ptb_tnt(&pt, "T");
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(
		&pt, CALLED_TWICE "100d+1 ret 100d>100e; 100e+1 ret 100e>1005; 1005+1 syscall 1005",
		TWO_CALLS, .fast_only = true);
}

TEST(pt_packets, tip_for_a_return_pops_the_return_stack_before_an_ovf)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_ip(&pt, ppt_tip, 0x100e);
	ptb_tnt(&pt, "T");
	ptb_disable_at(&pt, 0x1005);
	ptb_bare(&pt, ppt_ovf);
	EXPECT_HISTORY(&pt,
		       CALLED_TWICE "100d+1 ret 100d>100e; 100e+1 ret 100e>1005; "
				    "1005+0 interrupt 1005; gap overflow",
		       TWO_CALLS, .fast_only = true);
}

TEST(pt_packets, return_stack_survives_tip_pgd_tip_pge)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_disable_at(&pt, 0x100d);
	ptb_enable(&pt, 0x100d);
	ptb_tnt(&pt, "TT");
	EXPECT_HISTORY(&pt,
		       CALLED_TWICE "100d+0 interrupt 100d; resume >100d; 100d+1 ret 100d>100c; "
				    "100c+1 ret 100c>1005",
		       TWO_CALLS);
}

TEST(pt_packets, tnt_for_a_return_without_a_call_is_a_gap)
{
	struct pt_builder pt = psb_at(0x100d);

	ptb_tnt(&pt, "T");
	ptb_psb_at(&pt, 0x1005);
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(&pt, "start >100d; gap mismatch; start >1005; 1005+1 syscall 1005",
		       TWO_CALLS);
}

/* 1000 nop; 1001 jmp 1003; 1003 jmp 1000; 1005 syscall */
#define ENDLESS CODE(NOP JMP("\0") JMP("\xfb") SYSCALL)

TEST(pt_packets, tnt_in_a_loop_of_direct_jumps_is_a_gap)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_tnt(&pt, "T");
	ptb_psb_at(&pt, 0x1005);
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(&pt, "start >1000; gap mismatch; start >1005; 1005+1 syscall 1005", ENDLESS);
}

/* The trace cannot say how often it went round. */
TEST(pt_packets, fup_in_a_loop_of_direct_jumps_binds_at_once)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_disable_at(&pt, 0x1003);
	EXPECT_HISTORY(&pt, "start >1000; 1000+2 jump 1001>1003; 1003+0 interrupt 1003 looping",
		       ENDLESS);
}

TEST(pt_packets, end_of_data_in_a_loop_of_direct_jumps)
{
	struct pt_builder pt = psb_at(0x1000);

	EXPECT_HISTORY(&pt, "start >1000", ENDLESS);
}

TEST(pt_packets, ptw_fup_is_a_marker_before_its_run_also_across_a_psb)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_psb_at(&pt, 0x1003);
	ptb_packet(&pt, (struct pt_packet){ .type = ppt_ptw, .payload.ptw = { 0xbeef, 0, 1 } });
	ptb_ip(&pt, ppt_fup, 0x1003);
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(
		&pt,
		"start >1000; 1000+1 jump 1000>1002; ptwrite beef at 1003; 1002+3 syscall 1007",
		CODE(JMP("\0") NOP PTWRITE SYSCALL), .ptwrites = true);
}

TEST(pt_packets, power_events_leave_the_flow_as_it_is)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_packet(&pt, (struct pt_packet){ .type = ppt_mwait });
	ptb_packet(&pt, (struct pt_packet){ .type = ppt_pwre });
	ptb_packet(&pt, (struct pt_packet){ .type = ppt_exstop, .payload.exstop.ip = 1 });
	ptb_ip(&pt, ppt_fup, 0x1001);
	ptb_packet(&pt, (struct pt_packet){ .type = ppt_pwrx });
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP, LOOP);
}

/* Each FUP is the base of the next address, which is compressed. */
static void write_newer_packets(struct pt_builder *pt)
{
	ptb_trig(pt, false, false);
	ptb_trig(pt, true, true);
	ptb_ip(pt, ppt_fup, 0x1000);
	ptb_pebs_block(pt, 4);
	ptb_value(pt, ppt_mtc, 1);
	ptb_pebs_block(pt, 8);
	ptb_pebs_end(pt, true);
	ptb_ip(pt, ppt_fup, 0x1000);
	ptb_interrupt_flag(pt, true);
	ptb_ip(pt, ppt_fup, 0x1001);
	ptb_evd(pt, 0x0606060606060606);
	ptb_cfe(pt, 2, true);
	ptb_ip(pt, ppt_fup, 0x1001);
}

TEST(pt_packets, trig_pebs_and_event_trace_leave_the_flow_as_it_is)
{
	struct pt_builder pt = { 0 };

	ptb_psb_off(&pt);
	write_newer_packets(&pt);
	ptb_enable(&pt, 0x1000);
	write_newer_packets(&pt);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP, LOOP);
}

TEST(pt_packets, ovf_ends_a_pebs_block)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_pebs_block(&pt, 8);
	ptb_bare(&pt, ppt_ovf);
	ptb_ip(&pt, ppt_fup, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, "start >1000; gap overflow; start >1000; " LEFT_LOOP, LOOP);
}

TEST(pt_packets, cfe_without_the_ip_bit_leaves_the_fup_to_its_interrupt)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_cfe(&pt, 1, false);
	ptb_ip(&pt, ppt_fup, 0x1001);
	ptb_interrupt_flag(&pt, false);
	ptb_ip(&pt, ppt_tip, 0x1003);
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(&pt, "start >1000; 1000+1 interrupt 1001>1003; 1003+1 syscall 1003", LOOP);
}

TEST(pt_packets, quick_mode_does_not_take_a_bip_for_a_tnt)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_pebs_block(&pt, 4);
	ptb_bare(&pt, ppt_exstop);
	ptb_bytes(&pt, "\x04\x2d\x34\x12\x00", 5); /* a BIP whose payload looks like a TIP */
	ptb_pebs_end(&pt, false);
	ptb_ip(&pt, ppt_tip, 0x1005);
	EXPECT_HISTORY(&pt, "at 1000; at 1005", LOOP, .detail = BT_DETAIL_PACKETS);
}

/* A mov to CR3 that leaves tracing on has a PIP. */
TEST(pt_packets, tip_pgd_belongs_to_the_first_mov_to_cr3_without_a_pip)
{
	static const char *const expected[] = {
		"start >1000; 1000+2 end 1004",
		"start >1000; 1000+3 jump 1004>1006; 1006+1 end 1009",
		"start >1000; 1000+3 jump 1004>1006; 1006+2 syscall 1009",
	};

	/* With an OVF, libipt is tried first. */
	for (size_t i = 0; i < 2 * ARRAY_SIZE(expected); i++) {
		const size_t pips = i / 2;
		struct pt_builder pt = psb_at(0x1000);
		char text[128];

		for (size_t k = 0; k < pips; k++)
			ptb_value(&pt, ppt_pip, 0x8000);
		ptb_bare(&pt, ppt_tip_pgd);
		if (i % 2)
			ptb_bare(&pt, ppt_ovf);
		snprintf(text, sizeof(text), "%s%s", expected[pips], i % 2 ? "; gap overflow" : "");
		EXPECT_HISTORY(&pt, text, CODE(NOP "\x0f\x22\xd8" JMP("\0") "\x0f\x22\xd8" SYSCALL),
			       .fast_only = pips > 0);
	}
}

TEST(pt_packets, tip_pgd_without_an_address_belongs_to_any_branch_that_needs_a_packet)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_bare(&pt, ppt_tip_pgd);
	ptb_enable(&pt, 0x1002);
	ptb_bare(&pt, ppt_tip_pgd);
	ptb_bare(&pt, ppt_ovf); /* libipt is tried, and the fast path takes over again */
	EXPECT_HISTORY(
		&pt,
		"start >1000; 1000+2 ret 1001; resume >1002; 1002+1 ind_jump 1002; gap overflow",
		CODE(NOP RET JMP_RAX), .fast_only = true);
}

/* With an address filter, tracing goes off at the branch that leaves the range. */
TEST(pt_packets, tip_pgd_with_the_target_of_a_direct_call)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_ip(&pt, ppt_tip_pgd, 0x1047);
	ptb_enable(&pt, 0x1007);
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(&pt,
		       "start >1000; 1000+1 jump 1000>1002; 1002+1 call 1002; resume >1007; "
		       "1007+1 syscall 1007",
		       CODE(JMP("\0") CALL("\x40") SYSCALL));
}

TEST(pt_packets, tip_pgd_with_the_target_of_a_conditional)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_tnt(&pt, "N");
	ptb_ip(&pt, ppt_tip_pgd, 0x1044);
	EXPECT_HISTORY(&pt, "start >1000; 1000+2 cond 1002", CODE(JE("\x10") JE("\x40") RET));
}

TEST(pt_packets, tip_pgd_with_the_target_of_an_indirect_jump)
{
	struct pt_builder pt = psb_at(0x1005);

	ptb_ip(&pt, ppt_tip_pgd, 0x5000);
	EXPECT_HISTORY(&pt, "start >1005; 1005+2 ind_jump 1006", LOOP);
}

/* 48 90 is `dec; nop` in 32-bit mode, and one instruction in 64-bit mode. */
#define NOP_LJMP "\x48" NOP "\xff\x28"

TEST(pt_packets, mode_exec_tip_changes_how_code_is_read)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_mode_exec(&pt, ptem_32bit);
	ptb_ip(&pt, ppt_tip, 0x1004);
	ptb_mode_exec(&pt, ptem_64bit);
	ptb_ip(&pt, ppt_tip, 0x1000);
	ptb_mode_exec(&pt, ptem_64bit);
	ptb_ip(&pt, ppt_tip, 0x1004);
	ptb_disable_at(&pt, 0x1006);
	EXPECT_HISTORY(&pt,
		       "start >1000; 1000+2 far_jump 1002>1004; 1004+3 far_jump 1006>1000 32-bit; "
		       "1000+2 far_jump 1002>1004; 1004+1 interrupt 1006",
		       CODE(NOP_LJMP NOP_LJMP));
}

/* 1000 call 1009; 1005 nop, which is dec and nop in 32 bits; 1007 int 80; 1009 ljmp; 100b ret */
TEST(pt_packets, tnt_for_a_return_reads_its_site_in_the_mode_of_the_moment)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_mode_exec(&pt, ptem_32bit);
	ptb_ip(&pt, ppt_tip, 0x100b);
	ptb_tnt(&pt, "T");
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(&pt,
		       "start >1000; 1000+1 call 1000>1009; 1009+1 far_jump 1009>100b; "
		       "100b+1 ret 100b>1005 32-bit; 1005+3 syscall 1007 32-bit",
		       CODE(CALL("\4") "\x48" NOP "\xcd\x80\xff\x28" RET));
}

/* More jumps than one step of the fast path holds; then je to itself, and a system call. */
TEST(pt_packets, cyc_tnt_times_the_conditional_after_many_direct_jumps)
{
	enum {
		JUMPS = 60,
		END = 0x1000 + 2 * JUMPS
	};
	char code[2 * JUMPS + 4] = { [2 * JUMPS] = 0x74, '\xfe', 0x0f, 0x05 };
	char expected[32 * (JUMPS + 3)] = "start >1000; ", *at = strchr(expected, '\0');
	struct pt_builder pt = psb_at(0x1000);

	for (unsigned jump = 0x1000; jump < END; jump += 2) {
		code[jump - 0x1000] = '\xeb';
		at += sprintf(at, "%x+1 jump %x>%x; ", jump, jump, jump + 2);
	}
	sprintf(at, "%x+1 cond %x>%x cycles=9; %x+2 syscall %x", END, END, END, END, END + 2);
	ptb_value(&pt, ppt_cyc, 9);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, expected, { 0x1000, code, sizeof(code) });
}

static void write_ptw(struct pt_builder *pt, bool with_fup)
{
	const struct pt_packet_ptw payload = { .payload = 0x82028202, .ip = with_fup };

	ptb_packet(pt, (struct pt_packet){ .type = ppt_ptw, .payload.ptw = payload });
}

TEST(pt_packets, ptw_and_ptw_fup_do_not_end_a_run)
{
	struct pt_builder pt = psb_at(0x1000);

	write_ptw(&pt, false);
	write_ptw(&pt, true);
	ptb_ip(&pt, ppt_fup, 0x1004);
	ptb_ip(&pt, ppt_tip, 0x100a);
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(&pt, "start >1000; 1000+3 ind_jump 1008>100a; 100a+1 syscall 100a",
		       CODE(PTWRITE PTWRITE JMP_RAX SYSCALL));
}

TEST(pt_packets, mode_tsx_abort_fup_tip_pgd)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_mode_tsx(&pt, true, false);
	ptb_ip(&pt, ppt_fup, 0x1000);
	ptb_tnt(&pt, "T");
	ptb_mode_tsx(&pt, false, true);
	ptb_disable_at(&pt, 0x1009);
	EXPECT_HISTORY(&pt, "start >1000; 1000+2 cond 1006>1008 tx; 1008+1 abort 1009 tx aborted",
		       CODE(XBEGIN JE("\0") NOP XEND RET));
}

TEST(pt_packets, psb_before_mode_tsx_fup_ovf_changes_nothing)
{
	for (int with_psb = 0; with_psb < 2; with_psb++) {
		struct pt_builder pt = psb_at(0x1000);

		if (with_psb)
			ptb_psb_at(&pt, 0x1001);
		ptb_mode_tsx(&pt, true, false);
		ptb_ip(&pt, ppt_fup, 0x1001);
		ptb_bare(&pt, ppt_ovf);
		EXPECT_HISTORY(&pt, "start >1000; 1000+1 end 1001; gap overflow",
			       CODE(NOP XBEGIN RET));
	}
}

static struct pt_builder every_kind_of_address(void)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_tnt(&pt, "TN");
	ptb_ip(&pt, ppt_tip, 0x7f0000002000);
	ptb_disable_at(&pt, 0x7f0000002004);
	ptb_psb_off(&pt);
	ptb_enable(&pt, 0x3000);
	ptb_psb_at(&pt, 0xffffffff81004000);
	ptb_bare(&pt, ppt_tip);
	ptb_ip(&pt, ppt_tip_pgd, 0x5000);
	ptb_enable(&pt, 0x5008);
	return pt;
}

TEST(pt_packets, quick_mode_gives_fup_tip_and_tip_pge_without_code)
{
	struct pt_builder pt = every_kind_of_address();

	EXPECT_HISTORY(&pt,
		       "at 1000; at 7f0000002000; at 7f0000002004; at 3000; at ffffffff81004000; "
		       "at 5008",
		       { 0 }, .detail = BT_DETAIL_PACKETS);
}

TEST(pt_packets, quickest_mode_gives_only_psb_fup)
{
	struct pt_builder pt = every_kind_of_address();

	EXPECT_HISTORY(&pt, "at 1000; at ffffffff81004000", { 0 }, .detail = BT_DETAIL_PSB);
}
