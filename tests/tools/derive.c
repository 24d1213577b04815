/*
 * derive repeat TIMES IN OUT   writes a trace, or samples, so many times over, each time later
 * derive timing IN OUT         lays MADE-UP timing over a trace, and prints the sum of its cycles
 *                              while tracing was on. OUT says that they are synthetic.
 * derive default IN OUT        writes the same flow as hardware would, with such timing
 * derive filtered IN OUT       writes the program's own flow as hardware would behind an address
 * filter
 *
 * IN has one event and one thread, and comes from the software recorder or from make_lbr.
 */
#include "tests/fixture/hardware_shape.h"
#include "tests/fixture/must.h"
#include "tests/fixture/perf_reader.h"

#include <btplug/writer.h>
#include <support/util.h>
#include <support/vec.h>

#include <err.h>
#include <fcntl.h>
#include <intel-pt.h>
#include <inttypes.h>

enum {
	CHUNK_SIZE = 1 << 20,
	CONFIG_CYC = 1 << 1,
	CONFIG_MTC = 1 << 9,
	CONFIG_TSC = 1 << 10,
	CONFIG_NORETCOMP = 1 << 11,
	CONFIG_MTC_PERIOD_SHIFT = 14,
};

#define REPEAT_INTERVAL UINT64_C(1000000000000) /* nanoseconds: longer than any recording */

enum mode {
	MODE_REPEAT,
	MODE_TIMING,
	MODE_DEFAULT,
	MODE_FILTERED,
	MODE_COUNT,
};

typedef VEC(uint8_t) byte_list;

struct derivation {
	struct perf_reader reader;
	struct bt_writer *writer;
	struct bt_error error;
	enum mode mode;
	struct perf_event_attr attr;
	struct bt_perf_auxtrace auxtrace; /* the first, and then the next to write */
	byte_list trace;
	VEC(struct read_record) samples;
};

static bool adds_timing(const struct derivation *job)
{
	return job->mode == MODE_TIMING || job->mode == MODE_DEFAULT;
}

static void append(byte_list *list, const void *bytes, size_t size)
{
	MUST(vec_reserve(list, size));
	memcpy(list->items + list->count, bytes, size);
	list->count += size;
}

static void copy_event(struct derivation *job)
{
	const struct bt_perf_file_header *header = &job->reader.header;
	struct bytes entry = perf_reader_section(&job->reader, header->attrs), ids;
	struct bt_perf_section section;
	uint64_t id;

	MUST(entry.size == header->attr_size && entry.size - sizeof(section) <= sizeof(job->attr));
	memcpy(&job->attr, entry.data, entry.size - sizeof(section));
	bytes_take(&entry, entry.size - sizeof(section));
	BYTES_READ(&entry, section);
	ids = perf_reader_section(&job->reader, section);
	BYTES_READ(&ids, id);
	if (adds_timing(job))
		job->attr.config |=
			CONFIG_CYC | CONFIG_MTC | TIMED_MTC_PERIOD << CONFIG_MTC_PERIOD_SHIFT;
	if (job->mode == MODE_FILTERED)
		job->attr.config ^= CONFIG_TSC | CONFIG_NORETCOMP;
	MUST(bt_writer_add_event(job->writer, &job->attr, &id, 1,
				 job->attr.type == PERF_TYPE_HARDWARE ? "cycles" : "intel_pt//u",
				 &job->error));
}

static void copy_features(struct derivation *job)
{
	const struct bt_perf_file_header *header = &job->reader.header;
	struct bytes sections = job->reader.file;

	bytes_take(&sections, header->data.offset + header->data.size);
	for (unsigned feature = 0; feature < BT_PERF_FEATURE_BITS; feature++) {
		struct bt_perf_section section;
		struct bytes data;

		if (!bt_perf_has_feature(header, feature))
			continue;
		BYTES_READ(&sections, section);
		data = perf_reader_section(&job->reader, section);
		if (feature == BT_PERF_FEATURE_CPUDESC && adds_timing(job))
			MUST(bt_writer_add_string(
				job->writer, feature,
				BT_PERF_SYNTHETIC_CPUDESC " over real control flow", &job->error));
		else if (feature != BT_PERF_FEATURE_EVENT_DESC &&
			 feature != BT_PERF_FEATURE_AUXTRACE)
			MUST(bt_writer_add_feature(job->writer, feature, data.data, data.size,
						   &job->error));
	}
}

static void write_record(struct derivation *job, const struct read_record *record, const void *body)
{
	MUST(bt_writer_add_record(job->writer, record->header.type, record->header.misc, body,
				  record->body.size, &job->error));
}

static void write_timed_info(struct derivation *job, const struct read_record *record)
{
	struct {
		struct bt_perf_auxtrace_info info;
		uint64_t values[BT_PERF_PT_INFO_COUNT];
	} body;

	MUST(record->body.size == sizeof(body));
	memcpy(&body, record->body.data, sizeof(body));
	body.values[BT_PERF_PT_TSC_CTC_N] = TIMED_TSC_PER_CTC;
	body.values[BT_PERF_PT_TSC_CTC_D] = 1;
	body.values[BT_PERF_PT_MAX_NONTURBO_RATIO] = TIMED_CLOCK_RATIO;
	write_record(job, record, &body);
}

static void gather_trace(struct derivation *job, struct read_record record)
{
	struct bt_perf_auxtrace auxtrace;

	BYTES_READ(&record.body, auxtrace);
	if (!job->trace.count)
		job->auxtrace = auxtrace;
	if (auxtrace.idx != job->auxtrace.idx)
		errx(1, "the trace has more than one stream");
	append(&job->trace, record.payload.data, record.payload.size);
}

/* Writes the sideband, less the exit, which would now come too early; and keeps the history. */
static void copy_records(struct derivation *job)
{
	for (struct read_record record; perf_reader_next(&job->reader, &record);) {
		if (record.header.type == BT_PERF_RECORD_AUXTRACE)
			gather_trace(job, record);
		else if (record.header.type == PERF_RECORD_SAMPLE)
			MUST(vec_push(&job->samples, record));
		else if (record.header.type == BT_PERF_RECORD_AUXTRACE_INFO && adds_timing(job))
			write_timed_info(job, &record);
		else if (record.header.type != PERF_RECORD_EXIT)
			write_record(job, &record, record.body.data);
	}
}

static void write_trace(struct derivation *job, byte_list *trace)
{
	while (trace->count % sizeof(uint64_t))
		append(trace, "", 1);
	for (size_t done = 0; done < trace->count; done += CHUNK_SIZE) {
		job->auxtrace.size = MIN(trace->count - done, CHUNK_SIZE);
		MUST(bt_writer_add_auxtrace(job->writer, &job->auxtrace, trace->items + done,
					    &job->error));
		job->auxtrace.offset += job->auxtrace.size;
	}
}

static void each_packet(const byte_list *trace,
			void (*visit)(void *context, const struct pt_packet *packet,
				      uint8_t *bytes),
			void *context)
{
	const struct pt_config config = { .size = sizeof(config),
					  .begin = trace->items,
					  .end = trace->items + trace->count };
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	uint8_t *at = trace->items;

	MUST(decoder && pt_pkt_sync_set(decoder, 0) == 0);
	for (struct pt_packet packet; at < config.end; at += packet.size) {
		MUST(pt_pkt_next(decoder, &packet, sizeof(packet)) > 0);
		visit(context, &packet, at);
	}
	pt_pkt_free_decoder(decoder);
}

static void delay(uint8_t *time, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, time, size);
	value += REPEAT_INTERVAL;
	memcpy(time, &value, size);
}

typedef VEC(uint8_t *) place_list;

static void note_tsc(void *context, const struct pt_packet *packet, uint8_t *bytes)
{
	if (packet->type == ppt_tsc)
		MUST(vec_push((place_list *)context, bytes + 1));
}

static void repeat_trace(struct derivation *job, unsigned long times)
{
	place_list stamps = { 0 };

	each_packet(&job->trace, note_tsc, &stamps);
	for (; times; times--) {
		write_trace(job, &job->trace);
		job->auxtrace.reference += REPEAT_INTERVAL;
		vec_each(stamp, &stamps)
			delay(*stamp, 7);
	}
	vec_free(&stamps);
}

static void repeat_samples(struct derivation *job, unsigned long times)
{
	const uint64_t before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	const size_t offset = 8 * (size_t)__builtin_popcountll(job->attr.sample_type & before_time);
	uint8_t body[UINT16_MAX];

	for (unsigned long round = 0; round < times; round++) {
		vec_each(sample, &job->samples) {
			memcpy(body, sample->body.data, sample->body.size);
			for (unsigned long i = 0; i < round; i++)
				delay(body + offset, sizeof(uint64_t));
			write_record(job, sample, body);
		}
	}
}

struct timing {
	struct timed_packets *packets;
	bool in_psb;
};

static void time_packet(void *context, const struct pt_packet *packet, uint8_t *bytes)
{
	struct timing *timing = context;
	const enum pt_packet_type type = packet->type;

	if (type == ppt_tnt_8)
		timed_branches(timing->packets, packet->payload.tnt.bit_size);
	else if (type == ppt_tip || type == ppt_tip_pgd)
		timed_branches(timing->packets, 1);
	ptb_bytes(&timing->packets->out, bytes, packet->size);
	timing->in_psb = type == ppt_psb || (timing->in_psb && type != ppt_psbend);
	if (type == ppt_tsc)
		timed_after_tsc(timing->packets, packet->payload.tsc.tsc, timing->in_psb);
}

static void rewrite_trace(struct derivation *job, const char *path)
{
	struct timed_packets packets = { 0 };

	if (job->mode == MODE_TIMING)
		each_packet(&job->trace, time_packet, &(struct timing){ .packets = &packets });
	else
		write_in_shape(path, job->mode == MODE_DEFAULT ? SHAPE_DEFAULT : SHAPE_FILTERED,
			       &packets);
	MUST(packets.out.bytes.items);
	job->trace.count = 0;
	append(&job->trace, packets.out.bytes.items, packets.out.bytes.count);
	write_trace(job, &job->trace);
	if (adds_timing(job))
		printf("%" PRIu64 "\n", packets.cycles);
	ptb_free(&packets.out);
}

static enum mode mode_named(const char *name)
{
	static const char *const names[] = { "repeat", "timing", "default", "filtered" };
	enum mode mode = MODE_REPEAT;

	while (mode < MODE_COUNT && strcmp(name, names[mode]) != 0)
		mode++;
	return mode;
}

int main(int argc, char **argv)
{
	struct derivation job = { .mode = mode_named(argc > 1 ? argv[1] : "") };
	const unsigned long times = argc == 5 ? strtoul(argv[2], NULL, 10) : 0;

	if (job.mode == MODE_REPEAT ? !times : job.mode == MODE_COUNT || argc != 4)
		errx(2,
		     "usage: derive repeat TIMES IN OUT, or derive timing|default|filtered IN OUT");
	job.reader = perf_reader_open(argv[argc - 2]);

	AUTO_CLOSE const int fd = open(argv[argc - 1], O_RDWR | O_CREAT | O_TRUNC, 0644);

	if (fd < 0)
		err(1, "%s", argv[argc - 1]);
	MUST((job.writer = bt_writer_new(fd, &job.error)));
	copy_event(&job);
	copy_features(&job);
	copy_records(&job);
	if (!job.trace.count)
		repeat_samples(&job, times);
	else if (job.mode == MODE_REPEAT)
		repeat_trace(&job, times);
	else
		rewrite_trace(&job, argv[argc - 2]);
	if (!bt_writer_finish(job.writer, &job.error))
		errx(1, "%s", job.error.message);
	bt_writer_free(job.writer);
	vec_free(&job.trace);
	vec_free(&job.samples);
	return 0;
}
