/*
 * Short packet sequences, each decoded with and without the fast path. Code
 * lies at 0x1000. tests/fixture/items.h says how to read an expected history.
 */
#include "tests/fixture/must.h"
#include "tests/fixture/pt_builder.h"
#include "tests/fixture/raw_trace.h"
#include "tests/unit/unit.h"

#include <support/util.h>

#define CODE(text) ((struct raw_code){ 0x1000, text, sizeof(text) - 1 })

#define NOP "\x90"
#define RET "\xc3"
#define SYSCALL "\x0f\x05"
#define JMP_RAX "\xff\xe0"
#define CALL_RAX "\xff\xd0"
#define PTWRITE "\xf3\x0f\xae\xe0"
#define XBEGIN "\xc7\xf8\0\0\0\0"
#define XEND "\x0f\x01\xd5"
/* These take the distance from the next instruction, as one byte. */
#define JE(distance) "\x74" distance
#define JMP(distance) "\xeb" distance
#define CALL(distance) "\xe8" distance "\0\0\0"

/* 1000 nop; 1001 je 1000; 1003 syscall; 1005 nop; 1006 jmp *%rax */
#define LOOP CODE(NOP JE("\xfd") SYSCALL NOP JMP_RAX)

static const struct bt_cpu_model broadwell = { 6, 0x3d, 4 };
static const struct bt_cpu_model skylake = { 6, 0x5e, 3 };
static const struct bt_cpu_model apollo_lake = { 6, 0x5c, 9 };

struct sequence {
	struct raw_code code;
	struct bt_cpu_model cpu;
	enum bt_detail detail;
	bool ptwrites;
	bool fast_only; /* libipt cannot do this */
};

static char *describe_all(const item_list *items)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	MUST(out);
	for (size_t i = 0; i < items->count; i++)
		fprintf(out, "%s%s", i ? "; " : "", item_describe(&items->items[i]).text);
	fclose(out);
	return text;
}

static void expect_history(struct pt_builder *pt, struct sequence sequence, const char *expected,
			   unsigned line)
{
	const struct raw_input input = {
		pt->bytes.items, pt->bytes.count, { sequence.code }, sequence.cpu
	};
	struct raw_trace trace;
	item_list items = { 0 };

	raw_trace_open(&trace, &input);
	for (int slow = 0; slow <= !sequence.fast_only; slow++) {
		const struct bt_walk walk = { .detail = sequence.detail,
					      .libipt_only = slow,
					      .ptwrites = sequence.ptwrites };
		const enum bt_walk_end end = raw_trace_walk(&trace, walk, &items);
		char *text = describe_all(&items);

		unit_expect_text(end == BT_WALK_WHOLE ? text : trace.error.message, expected,
				 slow ? __FILE__ " (libipt_only)" : __FILE__, line);
		free(text);
	}
	vec_free(&items);
	raw_trace_close(&trace);
	ptb_free(pt);
}

/* Frees the packets. What follows `expected` are the members of a struct sequence. */
#define EXPECT_HISTORY(pt, expected, ...)                                                          \
	expect_history(pt, (struct sequence){ .code = __VA_ARGS__ }, expected, __LINE__)

static struct pt_builder psb_at(uint64_t ip)
{
	struct pt_builder pt = { 0 };

	ptb_psb_at(&pt, ip);
	return pt;
}

/* From the top of LOOP: round once, then out through the system call. */
static void leave_loop(struct pt_builder *pt)
{
	ptb_tnt(pt, "TN");
	ptb_bare(pt, ppt_tip_pgd);
}

#define LEFT_LOOP "1000+2 cond 1001>1000; 1000+3 syscall 1003"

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

/* BDM70: a PSB+ just before TIP.PGE may hold a FUP, though tracing is off. */
static struct pt_builder psb_fup_then_tip_pge(void)
{
	struct pt_builder pt = psb_at(0x1000);

	leave_loop(&pt);
	ptb_psb_at(&pt, 0x1005);
	ptb_enable(&pt, 0x1005);
	ptb_disable_at(&pt, 0x1006);
	return pt;
}

TEST(pt_packets, bdm70_psb_fup_tip_pge)
{
	struct pt_builder pt = psb_fup_then_tip_pge();

	EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP "; resume >1005; 1005+1 interrupt 1006", LOOP,
		       broadwell);
}

TEST(pt_packets, bdm70_is_a_gap_without_the_cpu_model)
{
	struct pt_builder pt = psb_fup_then_tip_pge();

	EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP "; resume >1005; gap bad_packet", LOOP);
}

static struct pt_builder overflow_in_loop(void)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_tnt(&pt, "N");
	ptb_bare(&pt, ppt_ovf);
	return pt;
}

#define AROUND_OVERFLOW "start >1000; 1000+2 end 1003; gap overflow; start >1000; " LEFT_LOOP

TEST(pt_packets, ovf_fup)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_ip(&pt, ppt_fup, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP);
}

/* SKD010: the FUP after an OVF may be dropped. */
TEST(pt_packets, skd010_ovf_tip)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_ip(&pt, ppt_tip, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP, skylake);
}

/* APL11: a stray TIP.PGD may follow an OVF. */
TEST(pt_packets, apl11_ovf_tip_pgd)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_bare(&pt, ppt_tip_pgd);
	ptb_enable(&pt, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP, apollo_lake);
}

/* APL12: a FUP may follow an OVF though tracing is off. */
TEST(pt_packets, apl12_ovf_fup_tip_pge)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_ip(&pt, ppt_fup, 0x1005);
	ptb_enable(&pt, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP, apollo_lake);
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

TEST(pt_packets, tip_into_unmapped_code_resumes_at_the_next_tip_into_mapped_code)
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
TEST(pt_packets, tip_pgd_0_is_a_branch_to_0_and_its_fault)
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

TEST(pt_packets, fup_in_mapped_code_is_a_way_back_from_missing_code)
{
	struct pt_builder pt = psb_at(0x5000);

	ptb_tnt(&pt, "T");
	ptb_disable_at(&pt, 0x1001);
	EXPECT_HISTORY(&pt, "gap no_code; start >1001; 1001+0 interrupt 1001", LOOP,
		       .fast_only = true);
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

/* Missing code keeps the segment from libipt, so the fast path must do the rest too. */
TEST(pt_packets, mode_tsx_and_ovf_after_missing_code)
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

TEST(pt_packets, tip_0_fup_0_tip_pgd_is_no_gap)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_ip(&pt, ppt_tip, 0);
	ptb_disable_at(&pt, 0);
	EXPECT_HISTORY(&pt, "start >1000; 1000+2 ind_call 1001>0; 0+0 interrupt 0",
		       CODE(NOP CALL_RAX RET));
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

static const uint8_t garbage[] = { 0x02, 0xff, 0x02, 0x82, 0x02, 0x82, 0x05, 0xad, 0x0d };

TEST(pt_packets, garbage_before_the_first_psb_is_skipped)
{
	struct pt_builder pt = { 0 };

	ptb_bytes(&pt, garbage, sizeof(garbage));
	ptb_psb_at(&pt, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP, LOOP);
}

TEST(pt_packets, garbage_then_psb_is_a_gap)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_tnt(&pt, "TN");
	ptb_bytes(&pt, garbage, sizeof(garbage));
	ptb_psb_at(&pt, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt,
		       "start >1000; 1000+2 cond 1001>1000; 1000+2 end 1003; gap bad_packet; "
		       "start >1000; " LEFT_LOOP,
		       LOOP);
}

static const uint8_t half_a_mode_packet[] = { 0x99 };

TEST(pt_packets, tip_pgd_then_half_a_packet)
{
	struct pt_builder pt = psb_at(0x1003);

	ptb_bare(&pt, ppt_tip_pgd);
	ptb_bytes(&pt, half_a_mode_packet, sizeof(half_a_mode_packet));
	EXPECT_HISTORY(&pt, "start >1003; 1003+1 syscall 1003", LOOP);
}

TEST(pt_packets, ovf_then_half_a_packet)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_bytes(&pt, half_a_mode_packet, sizeof(half_a_mode_packet));
	EXPECT_HISTORY(&pt, "start >1000; 1000+2 end 1003; gap overflow", LOOP);
}

/* The jump at 1006 has no TIP, so the TIP.PGD cannot be reached. */
TEST(pt_packets, mismatch_before_the_last_packet_is_a_gap)
{
	struct pt_builder pt = psb_at(0x1006);

	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(&pt, "start >1006; gap mismatch", LOOP);
}

/* A PSB is 02 82 eight times over, so it is the last eight of a longer series. */
TEST(pt_packets, payload_02_82_just_before_psb)
{
	static const uint64_t times[] = { 0x82020000000000, 0x82028202820200 };

	for (size_t i = 0; i < COUNT_OF(times); i++) {
		struct pt_builder pt = psb_at(0x1000);

		ptb_value(&pt, ppt_tsc, times[i]);
		ptb_psb_at(&pt, 0x1001);
		leave_loop(&pt);
		EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP, LOOP);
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
