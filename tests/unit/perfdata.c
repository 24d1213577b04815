/* The perf.data container, samples and sideband. */
#include "tests/fixture/walked.h"
#include "tests/unit/unit.h"

#include <support/util.h>

#include <stdio.h>
#include <sys/stat.h>

static const struct bt_stack_entry entry = { .from = 0x5001, .to = 0x5002, .cycles = 3 };

#define ONE_SAMPLE "100/-: sample; ? 5001>5002 cycles=3"

static void open_built(struct perf_builder *builder, struct walked *walked)
{
	pb_finish(builder);
	walked_open(walked, builder->path, NULL, 0);
}

static void close_both(struct perf_builder *builder, struct walked *walked)
{
	walked_close(walked);
	pb_close(builder);
}

static void expect_one_sample(struct perf_event_attr attr)
{
	struct perf_builder builder;
	struct walked walked;

	attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	pb_open(&builder, NULL);
	pb_event(&builder, attr, "cycles");
	pb_sample(&builder, 0x5000, &entry, 1);
	open_built(&builder, &walked);
	EXPECT_TEXT(walked_walk(&walked, (struct bt_walk){ 0 }), ONE_SAMPLE);
	close_both(&builder, &walked);
}

TEST(perfdata, any_fields_can_come_before_the_stack)
{
	static const uint64_t fields[] = { PERF_SAMPLE_IP,        PERF_SAMPLE_ADDR,
					   PERF_SAMPLE_ID,        PERF_SAMPLE_STREAM_ID,
					   PERF_SAMPLE_PERIOD,    PERF_SAMPLE_READ,
					   PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_RAW,
					   PERF_SAMPLE_WEIGHT };

	for (unsigned subset = 0; subset < 1U << ARRAY_SIZE(fields); subset++) {
		struct perf_event_attr attr = {
			.branch_sample_type = subset % 3 ? 0 : PERF_SAMPLE_BRANCH_HW_INDEX
		};

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			attr.sample_type |= subset >> i & 1 ? fields[i] : 0;
		expect_one_sample(attr);
	}
	for (uint64_t format = 0; format < 32; format++)
		expect_one_sample((struct perf_event_attr){ .sample_type = PERF_SAMPLE_READ,
							    .read_format = format });
}

TEST(perfdata, an_attr_can_have_any_size)
{
	struct {
		struct perf_event_attr attr;
		uint64_t future[20];
	} grown = { { .size = sizeof(grown),
		      .sample_type = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_TID },
		    { 1, 2, 3 } };
	const uint64_t sample[] = { UINT64_C(100) << 32 | 100, 1, entry.from, entry.to, 3 << 4 },
		       id = 1;
	struct perf_builder builder;
	struct walked walked;

	expect_one_sample((struct perf_event_attr){ .size = PERF_ATTR_SIZE_VER0 });
	pb_open(&builder, NULL);
	REQUIRE(bt_writer_add_event(builder.writer, &grown.attr, &id, 1, "cycles", &builder.error));
	REQUIRE(bt_writer_add_record(builder.writer, PERF_RECORD_SAMPLE, 0, sample, sizeof(sample),
				     &builder.error));
	open_built(&builder, &walked);
	EXPECT_TEXT(walked_walk(&walked, (struct bt_walk){ 0 }), ONE_SAMPLE);
	close_both(&builder, &walked);
}

TEST(perfdata, each_sample_is_read_by_its_own_event)
{
	const struct bt_summary *summary;
	struct perf_builder builder;
	struct walked walked;

	pb_open(&builder, NULL);
	pb_event(&builder, (struct perf_event_attr){ .sample_type = PERF_SAMPLE_CALLCHAIN },
		 "faults");
	pb_lbr_event(&builder, PERF_SAMPLE_BRANCH_ANY);
	for (builder.event = 0; builder.event < 2; builder.event++)
		pb_sample(&builder, 0x5000, &entry, 1);
	open_built(&builder, &walked);
	EXPECT_TEXT(walked_walk(&walked, (struct bt_walk){ 0 }), ONE_SAMPLE);
	summary = bt_recording_summary(walked.recording);
	EXPECT_EQ(summary->samples, 2);
	EXPECT_TEXT(summary->events[0].name, "faults");
	CU_ASSERT(!summary->events[0].used && summary->events[1].used);
	close_both(&builder, &walked);
}

static bool add_binary(void *context, const struct bt_batch *batch)
{
	const char *binary = bt_space_locate(batch->space, batch->sample->ip).binary;

	fprintf(context, "%d:%s:%s ", batch->thread->tid, batch->comm, binary ? binary : "-");
	return true;
}

static void sample_at(struct perf_builder *builder, uint64_t time, int32_t pid, int32_t tid,
		      uint64_t ip)
{
	builder->time = time;
	builder->pid = pid;
	builder->tid = tid;
	pb_sample(builder, ip, &entry, 1);
}

/* The samples are written first and out of order, as the buffers of several CPUs would be. */
TEST(perfdata, mappings_go_by_process_and_time)
{
	struct perf_builder builder;
	struct walked walked;
	char text[256] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	pb_open(&builder, NULL);
	pb_lbr_event(&builder, PERF_SAMPLE_BRANCH_ANY);
	sample_at(&builder, 70, 200, 200, 0x7000);
	sample_at(&builder, 15, 100, 100, 0x7000);
	sample_at(&builder, 45, 100, 101, 0x7000);
	sample_at(&builder, 46, 100, 101, 0x8800);
	sample_at(&builder, 47, 200, 200, 0x7000);
	builder.pid = builder.tid = 100;
	builder.time = 10;
	pb_comm(&builder, "parent", true);
	pb_mmap(&builder, 0x7000, 0x2000, 0, "/first");
	builder.time = 20;
	pb_fork(&builder, 100, 101);
	pb_fork(&builder, 200, 200);
	builder.time = 40;
	pb_mmap(&builder, 0x7000, 0x1000, 0, "/second");
	builder.pid = builder.tid = 200;
	builder.time = 60;
	pb_comm(&builder, "child", true);
	open_built(&builder, &walked);
	REQUIRE(out && walked.recording);
	bt_history_walk(walked.recording, &(struct bt_walk){ .visit = add_binary, .context = out },
			&walked.error);
	fclose(out);
	EXPECT_TEXT(
		text,
		"100:parent:/first 101:parent:/second 101:parent:/first 200:parent:/first 200:child:- ");
	close_both(&builder, &walked);
}

TEST(perfdata, a_file_cut_anywhere_gives_what_came_before_and_says_so)
{
	struct perf_builder builder;
	uint64_t samples = 3;
	struct stat status;

	pb_open(&builder, NULL);
	pb_lbr_event(&builder, PERF_SAMPLE_BRANCH_ANY);
	for (uint64_t i = 0; i < samples; i++)
		pb_sample(&builder, 0x5000, &entry, 1);
	pb_finish(&builder);
	REQUIRE(!fstat(builder.fd, &status));
	while (status.st_size--) {
		struct walked walked;

		REQUIRE(!ftruncate(builder.fd, status.st_size));
		walked_open(&walked, builder.path, NULL, 0);
		walked_walk(&walked, (struct bt_walk){ 0 });
		CU_ASSERT(walked.recording
				  ? bt_recording_summary(walked.recording)->warning_count > 0
				  : !samples);
		CU_ASSERT(walked.totals.samples == samples || walked.totals.samples + 1 == samples);
		samples = walked.totals.samples;
		walked_close(&walked);
	}
	pb_close(&builder);
}
