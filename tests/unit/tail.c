/* What the bounded buffer of a stream keeps, and what it may discard. */
#include "decoder/pipe/file_to_pipe.h"
#include "tests/fixture/perf_builder.h"
#include "tests/unit/unit.h"

#include <btplug/recording.h>
#include <btplug/tail.h>
#include <support/util.h>

#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
	CODE = 0x5000,
	SMALL_LIMIT = 1 << 14,
	LARGE_LIMIT = 1 << 26,
	PACKED_PIECE = 100,
};

static const uint64_t magic[] = { BT_PERF_MAGIC, BT_STREAM_HEADER_SIZE };

struct seen {
	size_t size; /* of what the tail wrote */
	uint64_t samples;
	char text[256]; /* "comm:binary" of each sample, while they differ */
	char last[64];
};

static void begin(struct perf_builder *builder)
{
	pb_open(builder, NULL);
	pb_lbr_event(builder, PERF_SAMPLE_BRANCH_ANY);
}

static void become(struct perf_builder *builder, int32_t pid, int32_t tid)
{
	builder->pid = pid;
	builder->tid = tid;
	builder->time++;
}

static void run(struct perf_builder *builder, const char *comm, const char *path)
{
	builder->time++;
	pb_comm(builder, comm, true);
	pb_mmap(builder, CODE, 0x1000, 0, path);
}

static void sample(struct perf_builder *builder, int32_t pid, int32_t tid)
{
	become(builder, pid, tid);
	pb_sample(builder, CODE, &(struct bt_stack_entry){ .from = CODE + 1, .to = CODE + 2 }, 1);
}

static void end_thread(struct perf_builder *builder, uint32_t pid, uint32_t tid)
{
	const uint32_t time = (uint32_t)++builder->time;
	const uint32_t body[] = { pid, 1, tid, 1, time, 0, pid, tid, time, 0, 0, 0, 1, 0 };

	REQUIRE(bt_writer_add_record(builder->writer, PERF_RECORD_EXIT, 0, body, sizeof(body),
				     &builder->error));
}

/* Adds short-lived processes, and a live process that maps one range repeatedly. */
static void churn(struct perf_builder *builder, int count)
{
	for (int32_t pid = 1000; pid < 1000 + count; pid++) {
		become(builder, 9, 9);
		pb_mmap(builder, CODE, 0x1000, 0, "/again");
		pb_fork(builder, pid, pid);
		become(builder, pid, pid);
		run(builder, "brief", "/brief");
		pb_switch(builder, false);
		end_thread(builder, (uint32_t)pid, (uint32_t)pid);
	}
}

static byte_list stream_of(struct perf_builder *builder)
{
	byte_list stream = { 0 };
	struct mapped_file file;
	struct reader data;

	pb_finish(builder);
	REQUIRE(file_map_descriptor(&file, builder->fd, "built", &builder->error));
	REQUIRE(bytes_append(&stream, magic, sizeof(magic)));
	REQUIRE(file_to_pipe(file_reader(&file), &stream, &data, &builder->error));
	REQUIRE(bytes_append(&stream, data.at, data.left));
	file_unmap(&file);
	pb_close(builder);
	return stream;
}

static struct bt_tail *tail_of(byte_list stream, size_t limit, size_t step)
{
	struct bt_tail *tail = bt_tail_new(limit);
	struct bt_error error;

	REQUIRE(tail);
	for (size_t done = 0; done < stream.count; done += step)
		REQUIRE(bt_tail_add(tail, stream.items + done, MIN(step, stream.count - done), 0,
				    &error));
	vec_free(&stream);
	return tail;
}

static bool note(void *context, const struct bt_batch *batch)
{
	const char *binary = bt_space_locate(batch->space, CODE).binary;
	struct seen *seen = context;
	const size_t used = strlen(seen->text);
	char now[sizeof(seen->last)];

	snprintf(now, sizeof(now), "%s:%s", batch->comm ? batch->comm : "-", binary ? binary : "-");
	if (strcmp(now, seen->last) != 0)
		snprintf(seen->text + used, sizeof(seen->text) - used, "%s%s", used ? " " : "",
			 now);
	memcpy(seen->last, now, sizeof(now));
	seen->samples++;
	return true;
}

static struct seen look(const struct bt_tail *tail)
{
	AUTO_CLOSE const int fd = memfd_create("tail", 0);
	struct bt_recording *recording;
	struct seen seen = { 0 };
	struct bt_error error;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	REQUIRE(bt_tail_write(tail, fd, &error));
	seen.size = (size_t)lseek(fd, 0, SEEK_CUR);
	recording = bt_recording_open(path, NULL, &error);
	REQUIRE(recording);
	EXPECT_EQ(bt_recording_summary(recording)->warning_count, 0);
	REQUIRE(bt_history_walk(recording, &(struct bt_walk){ .visit = note, .context = &seen },
				&error));
	bt_recording_close(recording);
	return seen;
}

static struct seen look_once(struct bt_tail *tail)
{
	const struct seen seen = look(tail);

	bt_tail_free(tail);
	return seen;
}

static byte_list samples(int count)
{
	struct perf_builder builder;

	begin(&builder);
	run(&builder, "prog", "/prog");
	while (count--)
		sample(&builder, 100, 100);
	return stream_of(&builder);
}

TEST(tail, bytes_can_be_cut_anywhere)
{
	for (size_t step = 1; step < 30; step += 7) {
		const struct seen seen = look_once(tail_of(samples(20), LARGE_LIMIT, step));

		EXPECT_EQ(seen.samples, 20);
		EXPECT_TEXT(seen.text, "prog:/prog");
	}
}

TEST(tail, a_record_can_span_compressed_records)
{
	byte_list plain = samples(5000), stream = { 0 };
	uint8_t *packed = malloc(plain.count);
	const size_t size = ZSTD_compress(packed, plain.count, plain.items + sizeof(magic),
					  plain.count - sizeof(magic), 1);

	REQUIRE(!ZSTD_isError(size) && bytes_append(&stream, magic, sizeof(magic)));
	for (size_t done = 0; done < size; done += PACKED_PIECE) {
		const size_t part = MIN(size - done, PACKED_PIECE);
		const struct perf_event_header header = { BT_PERF_RECORD_COMPRESSED, 0,
							  (uint16_t)(sizeof(header) + part) };

		REQUIRE(bytes_append(&stream, &header, sizeof(header)) &&
			bytes_append(&stream, packed + done, part));
	}
	EXPECT_EQ(look_once(tail_of(stream, LARGE_LIMIT, 77)).samples, 5000);
	free(packed);
	vec_free(&plain);
}

TEST(tail, old_history_goes_and_its_mappings_stay)
{
	struct bt_tail *tail = tail_of(samples(20000), SMALL_LIMIT, 4096);
	const struct bt_tail_state state = bt_tail_state(tail);

	CU_ASSERT(!state.is_whole && state.size >= SMALL_LIMIT && state.size / 2 < SMALL_LIMIT);
	EXPECT_TEXT(look_once(tail).text, "prog:/prog");
}

TEST(tail, history_is_forgotten_by_its_arrival)
{
	byte_list none = samples(0), three = samples(3), ten = samples(10);
	struct bt_tail *tail = bt_tail_new(LARGE_LIMIT);
	struct bt_error error;

	REQUIRE(bt_tail_add(tail, ten.items, three.count, 1, &error));
	REQUIRE(bt_tail_add(tail, ten.items + three.count, ten.count - three.count, 2, &error));
	bt_tail_forget(tail, 1);
	EXPECT_EQ(look(tail).samples, 10);
	bt_tail_forget(tail, 2);
	EXPECT_EQ(look(tail).samples, 7);
	EXPECT_EQ(bt_tail_state(tail).first_stamp, 2);
	bt_tail_forget(tail, 3);
	EXPECT_EQ(look_once(tail).size, none.count);
	vec_free(&none);
	vec_free(&three);
	vec_free(&ten);
}

static struct seen after_churn(int count)
{
	struct perf_builder builder;

	begin(&builder);
	run(&builder, "first", "/first");
	run(&builder, "parent", "/parent");
	pb_fork(&builder, 200, 200); /* which outlives it, and has only what it inherited */
	become(&builder, 100, 100);
	pb_mmap(&builder, CODE, 0x1000, 0, "/later");
	end_thread(&builder, 100, 100);
	become(&builder, 300, 300);
	run(&builder, "leader", "/threads");
	pb_fork(&builder, 300, 301);
	end_thread(&builder, 300, 300);
	become(&builder, 400, 400);
	run(&builder, "dead", "/dead");
	end_thread(&builder, 400, 400);
	churn(&builder, count);
	sample(&builder, 200, 200);
	sample(&builder, 300, 301);
	sample(&builder, 9, 9);
	sample(&builder, 400, 400);
	return look_once(tail_of(stream_of(&builder), SMALL_LIMIT, 4096));
}

TEST(tail, only_live_threads_keep_their_names_and_mappings)
{
	EXPECT_TEXT(after_churn(1).text, "parent:/parent leader:/threads -:/again dead:/dead");
	EXPECT_TEXT(after_churn(5000).text, "parent:/parent leader:/threads -:/again -:-");
}

TEST(tail, its_size_does_not_grow_with_the_stream)
{
	CU_ASSERT(after_churn(2000).size < 128 << 10);
	CU_ASSERT(after_churn(40000).size < 128 << 10);
}

TEST(tail, damage_ends_the_stream_and_keeps_earlier_records)
{
	static const uint8_t zeroes[16];
	struct bt_tail *tail = tail_of(samples(4), LARGE_LIMIT, 4096);
	byte_list more = samples(4);
	struct bt_error error;

	CU_ASSERT(!bt_tail_add(tail, zeroes, sizeof(zeroes), 0, &error));
	CU_ASSERT(!bt_tail_add(tail, more.items + sizeof(magic), more.count - sizeof(magic), 0,
			       &error));
	EXPECT_TEXT(error.message, "a record is damaged");
	EXPECT_EQ(look_once(tail).samples, 4);
	vec_free(&more);
}

TEST(tail, a_trace_record_past_the_limit_is_refused_before_it_comes)
{
	for (uint64_t excess = 0; excess < 2; excess++) {
		const struct {
			struct perf_event_header header;
			struct bt_perf_auxtrace body;
		} record = { { BT_PERF_RECORD_AUXTRACE, .size = sizeof(record) },
			     { .size = (512 << 20) + excess } };
		struct bt_tail *tail = tail_of(samples(1), LARGE_LIMIT, 4096);
		struct bt_error error = { "" };

		EXPECT_EQ(bt_tail_add(tail, &record, sizeof(record), 0, &error), !excess);
		EXPECT_TEXT(error.message,
			    excess ? "a record is damaged, or passes the limit of 512 MiB" : "");
		bt_tail_free(tail);
	}
}

TEST(tail, a_header_without_end_is_refused)
{
	static const struct {
		struct perf_event_header header;
		uint64_t feature;
		uint8_t body[(32 << 10) - 16];
	} record = { { BT_PERF_RECORD_HEADER_FEATURE, .size = sizeof(record) }, .feature = 200 };
	struct bt_tail *tail = tail_of(samples(1), LARGE_LIMIT, 4096);
	struct bt_error error = { "" };
	size_t taken = 0;

	while (taken < 128 << 20 && bt_tail_add(tail, &record, sizeof(record), 0, &error))
		taken += sizeof(record);
	EXPECT_EQ(taken, 64 << 20);
	EXPECT_TEXT(error.message, "its header passes the limit of 64 MiB");
	bt_tail_free(tail);
}

TEST(tail, each_file_replaces_the_mappings)
{
	struct bt_tail *tail = bt_tail_new(LARGE_LIMIT);
	struct perf_builder builder;
	size_t sizes[3];

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		begin(&builder);
		run(&builder, "prog", "/prog");
		sample(&builder, 100, 100);
		pb_finish(&builder);
		REQUIRE(bt_tail_add_file(tail, builder.fd, i, &builder.error));
		pb_close(&builder);
		sizes[i] = look(tail).size - bt_tail_state(tail).size;
	}
	EXPECT_EQ(sizes[2], sizes[0]);
	bt_tail_forget(tail, 1);
	EXPECT_EQ(look(tail).samples, 2);
	EXPECT_TEXT(look_once(tail).text, "prog:/prog");
}

TEST(tail, a_damaged_byte_is_accepted_or_refused)
{
	struct perf_builder builder;
	size_t refused = 0, rounds = 0;
	byte_list stream;

	begin(&builder);
	churn(&builder, 600);
	stream = stream_of(&builder);
	for (size_t at = 0; at < stream.count; at += at < 600 ? 3 : 997, rounds++) {
		struct bt_tail *tail = bt_tail_new(SMALL_LIMIT);
		struct bt_error error = { "" };

		stream.items[at] ^= 0xff;
		if (bt_tail_add(tail, stream.items, stream.count, 0, &error))
			bt_tail_forget(tail, 1);
		else
			refused += *error.message != '\0';
		stream.items[at] ^= 0xff;
		bt_tail_free(tail);
	}
	CU_ASSERT(refused > 0 && refused < rounds / 2);
	vec_free(&stream);
}
