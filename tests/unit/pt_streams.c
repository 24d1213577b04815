/* PT inside a perf.data: streams, their breaks, threads and time. */
#include "tests/fixture/code_file.h"
#include "tests/fixture/must.h"
#include "tests/fixture/walked.h"
#include "tests/unit/unit.h"

#include <support/util.h>

#include <unistd.h>

/* 1000 nop; 1001 je 1000; 1003 syscall; 1005 nop; 1006 mov $15,%eax; 100b syscall */
static const char code[] = "\x90\x74\xfd\x0f\x05\x90\xb8\x0f\0\0\0\x0f\x05";

#define TO_SYSCALL "1000+3 syscall 1003"

struct scene {
	struct perf_builder file;
	struct pt_builder pt;
	struct walked walked;
};

static void begin(struct scene *scene, bool per_cpu, bool snapshot)
{
	*scene = (struct scene){ 0 };
	pb_open(&scene->file, NULL);
	pb_pt_event(&scene->file, per_cpu, snapshot);
	scene->file.time = 1;
	pb_comm(&scene->file, "a", true);
}

static void psb(struct scene *scene, uint64_t time)
{
	ptb_bare(&scene->pt, ppt_psb);
	ptb_value(&scene->pt, ppt_tsc, time);
	ptb_bare(&scene->pt, ppt_psbend);
}

/* Runs from an address to the next system call. */
static void turn(struct scene *scene, uint64_t time, uint64_t address)
{
	if (time)
		ptb_value(&scene->pt, ppt_tsc, time);
	ptb_enable(&scene->pt, address);
	if (address == 0x1000)
		ptb_tnt(&scene->pt, "N");
	ptb_bare(&scene->pt, ppt_tip_pgd);
}

static void store(struct scene *scene, uint64_t offset)
{
	pb_trace(&scene->file, offset, scene->pt.bytes.items, scene->pt.bytes.count);
	ptb_free(&scene->pt);
	scene->pt = (struct pt_builder){ 0 };
}

static void switch_at(struct scene *scene, uint64_t time, int32_t cpu, int32_t tid, bool out)
{
	scene->file.time = time;
	scene->file.cpu = cpu;
	scene->file.tid = tid;
	pb_switch(&scene->file, out);
}

static const char *history(struct scene *scene, struct bt_walk walk)
{
	if (!scene->walked.recording) {
		pb_finish(&scene->file);
		walked_open(&scene->walked, scene->file.path, code, sizeof(code) - 1);
	}
	return walked_walk(&scene->walked, walk);
}

static void end(struct scene *scene)
{
	walked_close(&scene->walked);
	ptb_free(&scene->pt);
	pb_close(&scene->file);
}

/* Tracing starts just before the kernel reports the switch, as on real hardware. */
TEST(pt_streams, a_thread_is_followed_from_cpu_to_cpu)
{
	const int32_t second = 101;
	struct scene scene;

	begin(&scene, true, false);
	pb_fork(&scene.file, 100, second);
	switch_at(&scene, 101, 0, 100, false);
	switch_at(&scene, 150, 0, 100, true);
	switch_at(&scene, 201, 0, second, false);
	psb(&scene, 100);
	turn(&scene, 0, 0x1000);
	turn(&scene, 200, 0x1000);
	turn(&scene, 400, 0x1005);
	store(&scene, 0);
	switch_at(&scene, 301, 1, 100, false);
	psb(&scene, 300);
	turn(&scene, 0, 0x1005);
	store(&scene, 0);
	EXPECT_TEXT(
		history(&scene, (struct bt_walk){ 0 }),
		"100/a: start >1000; " TO_SYSCALL "; 101/a: start >1000; " TO_SYSCALL "; "
		"100/a: resume >1005; 1005+3 syscall 100b; 101/a: resume >1005; 1005+3 syscall 100b");
	EXPECT_TEXT(history(&scene,
			    (struct bt_walk){ .selection = { .tids = &second, .tid_count = 1 } }),
		    "101/a: start >1000; " TO_SYSCALL "; resume >1005; 1005+3 syscall 100b");
	EXPECT_EQ(scene.walked.totals.instructions, 6);
	EXPECT_TEXT(history(&scene,
			    (struct bt_walk){
				    .selection = { .times = &(struct bt_time_range){ 250, 350 },
						   .time_count = 1 } }),
		    "100/a: resume >1005; 1005+3 syscall 100b");
	EXPECT_EQ(scene.walked.totals.instructions, 3);
	end(&scene);
}

TEST(pt_streams, pauses_are_told_apart_by_where_they_end)
{
	struct scene scene;

	begin(&scene, false, false);
	psb(&scene, 10);
	turn(&scene, 0, 0x1000);
	turn(&scene, 20, 0x1003);
	turn(&scene, 30, 0x1006);
	turn(&scene, 40, 0x1005);
	turn(&scene, 60, 0x1000);
	store(&scene, 0);
	scene.file.time = 50;
	pb_comm(&scene.file, "b", true);
	EXPECT_TEXT(history(&scene, (struct bt_walk){ 0 }),
		    "100/a: start >1000; " TO_SYSCALL
		    "; resume >1003; 1003+1 syscall 1003; signal >1006; 1006+2 syscall 100b; "
		    "sigreturn >1005; 1005+3 syscall 100b; 100/b: exec >1000; " TO_SYSCALL);
	end(&scene);
}

static bool note_time(void *context, const struct bt_batch *batch)
{
	*(uint64_t *)context = batch->items->time;
	return true;
}

/* An unnamed ELF file: at 0x1000 it has `je; jmp *%rax`, and at 0x2000 the same after a nop. */
static struct code_file two_versions(void)
{
	char bytes[0x1005] = "\x74\0\xff\xe0";

	memcpy(bytes + 0x1000, (const uint8_t[]){ 0x90, 0x74, 0, 0xff, 0xe0 }, 5);
	return code_file_of(bytes, sizeof(bytes));
}

TEST(pt_streams, a_tip_to_a_known_address_leads_into_the_code_that_is_mapped_by_then)
{
	const struct code_file versions = two_versions();
	struct scene scene;

	begin(&scene, false, false);
	pb_mmap(&scene.file, 0x5000, 0x1000, 0x1000, versions.path);
	scene.file.time = 100;
	pb_mmap(&scene.file, 0x5000, 0x1000, 0x2000, versions.path);
	psb(&scene, 10);
	ptb_enable(&scene.pt, 0x5000);
	for (int round = 0; round < 3; round++) {
		if (round == 1)
			ptb_value(&scene.pt, ppt_tsc, 200);
		ptb_tnt(&scene.pt, "N");
		ptb_ip(&scene.pt, ppt_tip, 0x5000);
	}
	ptb_value(&scene.pt, ppt_tsc, 300);
	ptb_disable_at(&scene.pt, 0x5001);
	store(&scene, 0);
	EXPECT_TEXT(history(&scene, (struct bt_walk){ 0 }),
		    "100/a: start >5000; 5000+2 ind_jump 5002>5000; 5000+2 ind_jump 5002>5000; "
		    "5000+3 ind_jump 5003>5000; 5000+1 interrupt 5001");
	end(&scene);
	close(versions.fd);
}

/* TMA says that TSC 5000 was 4 ticks after crystal tick 0x7f3. MTC 0x01 is crystal tick 0x808. */
TEST(pt_streams, mtc_counts_on_from_tma_across_a_wrap)
{
	struct scene scene;
	uint64_t time = 0;

	begin(&scene, false, false);
	psb(&scene, 5000);
	ptb_packet(&scene.pt, (struct pt_packet){ .type = ppt_tma, .payload.tma = { 0x7f3, 4 } });
	ptb_value(&scene.pt, ppt_mtc, 0xff);
	ptb_value(&scene.pt, ppt_mtc, 0x01);
	turn(&scene, 0, 0x1000);
	store(&scene, 0);
	history(&scene, (struct bt_walk){ 0 });
	bt_history_walk(scene.walked.recording,
			&(struct bt_walk){ .visit = note_time, .context = &time },
			&scene.walked.error);
	EXPECT_EQ(time, 5000 - 4 + (0x808 - 0x7f3) * 10);
	end(&scene);
}

TEST(pt_streams, records_can_part_a_stream_at_any_byte)
{
	for (size_t cut = 1, size = 2; cut < size; cut++) {
		struct scene scene;

		begin(&scene, false, false);
		psb(&scene, 10);
		turn(&scene, 0, 0x1000);
		psb(&scene, 20);
		turn(&scene, 0, 0x1005);
		size = scene.pt.bytes.count;
		pb_trace(&scene.file, 0, scene.pt.bytes.items, cut);
		pb_trace(&scene.file, cut, scene.pt.bytes.items + cut, size - cut);
		EXPECT_TEXT(history(&scene, (struct bt_walk){ 0 }),
			    "100/a: start >1000; " TO_SYSCALL
			    "; resume >1005; 1005+3 syscall 100b");
		end(&scene);
	}
}

TEST(pt_streams, lost_data_is_a_gap_up_to_the_next_psb)
{
	for (int reported = 0; reported < 2; reported++) {
		struct scene scene;
		uint64_t size;

		begin(&scene, false, false);
		psb(&scene, 10);
		turn(&scene, 0, 0x1000);
		size = scene.pt.bytes.count;
		if (reported)
			pb_truncated_aux(&scene.file, 0, size);
		else
			store(&scene, 0);
		turn(&scene, 20, 0x1005);
		psb(&scene, 30);
		turn(&scene, 0, 0x1000);
		store(&scene, reported ? 0 : size + 4096);
		EXPECT_TEXT(history(&scene, (struct bt_walk){ 0 }),
			    "100/a: start >1000; " TO_SYSCALL
			    "; gap lost_data; start >1000; " TO_SYSCALL);
		CU_ASSERT(scene.walked.totals.skipped_bytes > 0);
		end(&scene);
	}
}

TEST(pt_streams, snapshots_that_overlap_are_joined_and_others_are_not)
{
	struct scene scene;

	begin(&scene, true, true);
	psb(&scene, 10);
	turn(&scene, 0, 0x1000);
	psb(&scene, 20);
	turn(&scene, 0, 0x1003);
	store(&scene, 0);
	psb(&scene, 20);
	turn(&scene, 0, 0x1003);
	turn(&scene, 30, 0x1005);
	store(&scene, 0);
	psb(&scene, 90);
	turn(&scene, 0, 0x1000);
	store(&scene, 0);
	EXPECT_TEXT(history(&scene, (struct bt_walk){ 0 }),
		    "100/a: start >1000; " TO_SYSCALL
		    "; resume >1003; 1003+1 syscall 1003; resume >1005; 1005+3 syscall 100b; "
		    "gap lost_data; start >1000; " TO_SYSCALL);
	end(&scene);
}

TEST(pt_streams, trace_inside_samples_is_a_series_of_snapshots)
{
	const uint64_t fields = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
				PERF_SAMPLE_WEIGHT | PERF_SAMPLE_AUX;
	struct scene scene = { 0 };

	pb_open(&scene.file, NULL);
	pb_event(&scene.file,
		 (struct perf_event_attr){ .sample_type = fields, .sample_regs_user = 0x15 },
		 "cycles");
	pb_pt_event(&scene.file, true, false);
	scene.file.aux = &scene.pt;
	for (uint64_t time = 10; time <= 20; time += 10) {
		scene.pt.bytes.count = 0;
		psb(&scene, time);
		turn(&scene, 0, 0x1000);
		pb_sample(&scene.file, 0, NULL, 0);
	}
	EXPECT_TEXT(history(&scene, (struct bt_walk){ 0 }),
		    "100/-: start >1000; " TO_SYSCALL "; gap lost_data; start >1000; " TO_SYSCALL);
	end(&scene);
}

TEST(pt_streams, skl014_tip_pgd_without_an_address_at_a_jump_out_of_a_filter)
{
	/* 1000 jmp 1002; 1002 jmp 1004; 1004 syscall */
	static const char jumps[] = "\xeb\0\xeb\0\x0f\x05";
	struct scene scene = { 0 };

	pb_open(&scene.file, NULL);
	scene.file.filter = "filter 0x1004/0x2@/other,filter 0x1000/0x4";
	pb_pt_event(&scene.file, false, false);
	psb(&scene, 10);
	ptb_enable(&scene.pt, 0x1000);
	ptb_bare(&scene.pt, ppt_tip_pgd);
	store(&scene, 0);
	pb_finish(&scene.file);
	walked_open(&scene.walked, scene.file.path, jumps, sizeof(jumps) - 1);
	EXPECT_TEXT(history(&scene, (struct bt_walk){ 0 }),
		    "100/-: start >1000; 1000+1 jump 1000>1002; 1002+1 jump 1002");
	end(&scene);
}
