/* Packet sequences with errata, overflows and damage. */
#include "tests/unit/sequence.h"

#include <support/util.h>

static const struct bt_cpu_model broadwell = { 6, 0x3d, 4 };
static const struct bt_cpu_model skylake = { 6, 0x5e, 3 };
static const struct bt_cpu_model apollo_lake = { 6, 0x5c, 9 };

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

TEST(pt_faults, bdm70_psb_fup_tip_pge)
{
	struct pt_builder pt = psb_fup_then_tip_pge();

	EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP "; resume >1005; 1005+1 interrupt 1006", LOOP,
		       broadwell);
}

TEST(pt_faults, bdm70_is_assumed_of_any_processor)
{
	static const struct bt_cpu_model cpus[] = { { 0 }, { 6, 0xb7, 1 }, { 30, 1, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		struct pt_builder pt = psb_fup_then_tip_pge();

		EXPECT_HISTORY(&pt,
			       "start >1000; " LEFT_LOOP "; resume >1005; 1005+1 interrupt 1006",
			       LOOP, cpus[i]);
	}
}

/* SKD022: a VM entry that turns tracing off has a FUP before its TIP.PGD. */
TEST(pt_faults, skd022_fup_at_a_vm_entry)
{
	static const struct {
		struct bt_cpu_model cpu;
		const char *expected;
	} cases[] = {
		{ { 6, 0x5e, 3 }, "start >1000; 1000+2 sysret 1001" },
		{ { 6, 0xbd, 1 }, "start >1000; 1000+2 sysret 1001" },
		{ { 30, 1, 0 }, "start >1000; 1000+2 sysret 1001" },
		{ { 6, 0xaf, 0 }, "start >1000; 1000+1 interrupt 1001" },
		{ { 0 }, "start >1000; 1000+1 interrupt 1001" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pt_builder pt = psb_at(0x1000);

		ptb_disable_at(&pt, 0x1001);
		EXPECT_HISTORY(&pt, cases[i].expected, CODE(NOP "\x0f\x01\xc2"), cases[i].cpu);
	}
}

TEST(pt_faults, skz84_corrupt_tma_in_psb_and_after_it)
{
	struct pt_builder pt = { 0 };

	ptb_bare(&pt, ppt_psb);
	ptb_corrupt_tma(&pt, 0x02);
	ptb_mode_exec(&pt, ptem_64bit);
	ptb_ip(&pt, ppt_fup, 0x1000);
	ptb_bare(&pt, ppt_psbend);
	ptb_corrupt_tma(&pt, 0x06);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP, LOOP, { 6, 0xcf, 2 });
}

TEST(pt_faults, corrupt_tma_is_damage_on_a_processor_without_skz84)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_corrupt_tma(&pt, 0x06);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, "start >1000; gap bad_packet", LOOP, skylake);
}

static struct pt_builder overflow_in_loop(void)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_tnt(&pt, "N");
	ptb_bare(&pt, ppt_ovf);
	return pt;
}

#define AROUND_OVERFLOW "start >1000; 1000+2 end 1003; gap overflow; start >1000; " LEFT_LOOP

TEST(pt_faults, ovf_fup)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_ip(&pt, ppt_fup, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP);
}

/* SKD010: the FUP after an OVF may be dropped. */
TEST(pt_faults, skd010_ovf_tip)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_ip(&pt, ppt_tip, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP, skylake);
}

/* APL11: a stray TIP.PGD may follow an OVF. */
TEST(pt_faults, apl11_ovf_tip_pgd)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_bare(&pt, ppt_tip_pgd);
	ptb_enable(&pt, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP, apollo_lake);
}

/* Missing code keeps the segment on the fast path. */
TEST(pt_faults, apl11_on_a_newer_processor_with_either_decoder)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_bare(&pt, ppt_tip_pgd);
	ptb_enable(&pt, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP, { 6, 0xaa, 4 });

	pt = psb_at(0x5000);
	ptb_bare(&pt, ppt_ovf);
	ptb_bare(&pt, ppt_tip_pgd);
	ptb_enable(&pt, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, "gap no_code; gap overflow; start >1000; " LEFT_LOOP, LOOP,
		       { 6, 0xaa, 4 }, .fast_only = true);
}

/* SKD007: an OVF may follow the first byte of a longer CYC. */
TEST(pt_faults, skd007_ovf_inside_cyc)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_tnt(&pt, "N");
	ptb_bytes(&pt, "\x07", 1);
	ptb_bare(&pt, ppt_ovf);
	ptb_ip(&pt, ppt_fup, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP, skylake);
}

/* APL12: a FUP may follow an OVF though tracing is off. */
TEST(pt_faults, apl12_ovf_fup_tip_pge)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_ip(&pt, ppt_fup, 0x1005);
	ptb_enable(&pt, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, AROUND_OVERFLOW, LOOP, apollo_lake);
}

static const uint8_t garbage[] = { 0x02, 0xff, 0x02, 0x82, 0x02, 0x82, 0x05, 0xad, 0x0d };

TEST(pt_faults, garbage_before_the_first_psb_is_skipped)
{
	struct pt_builder pt = { 0 };

	ptb_bytes(&pt, garbage, sizeof(garbage));
	ptb_psb_at(&pt, 0x1000);
	leave_loop(&pt);
	EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP, LOOP);
}

TEST(pt_faults, garbage_then_psb_is_a_gap)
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

TEST(pt_faults, tip_pgd_then_half_a_packet)
{
	struct pt_builder pt = psb_at(0x1003);

	ptb_bare(&pt, ppt_tip_pgd);
	ptb_bytes(&pt, half_a_mode_packet, sizeof(half_a_mode_packet));
	EXPECT_HISTORY(&pt, "start >1003; 1003+1 syscall 1003", LOOP);
}

TEST(pt_faults, ovf_then_half_a_packet)
{
	struct pt_builder pt = overflow_in_loop();

	ptb_bytes(&pt, half_a_mode_packet, sizeof(half_a_mode_packet));
	EXPECT_HISTORY(&pt, "start >1000; 1000+2 end 1003; gap overflow", LOOP);
}

/* The conditional at 1001 has no TNT bit, so the TIP cannot be reached. */
TEST(pt_faults, mismatch_before_the_last_packet_is_a_gap)
{
	struct pt_builder pt = psb_at(0x1001);

	ptb_ip(&pt, ppt_tip, 0x1000);
	EXPECT_HISTORY(&pt, "start >1001; gap mismatch", LOOP);
}

/* A PSB is 02 82 eight times over, so it is the last eight of a longer series. */
TEST(pt_faults, payload_02_82_just_before_psb)
{
	static const uint64_t times[] = { 0x82020000000000, 0x82028202820200 };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		struct pt_builder pt = psb_at(0x1000);

		ptb_value(&pt, ppt_tsc, times[i]);
		ptb_psb_at(&pt, 0x1001);
		leave_loop(&pt);
		EXPECT_HISTORY(&pt, "start >1000; " LEFT_LOOP, LOOP);
	}
}
