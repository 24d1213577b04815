#include "decoder/perfdata/record.h"

/* These flags are missing from the kernel headers of some supported systems. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_COUNTERS (1U << 19)

static const uint64_t tail_fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
				    PERF_SAMPLE_IDENTIFIER;
static const struct perf_origin nowhere = { BT_NO_ID, BT_NO_ID, BT_NO_ID, BT_NO_TIME };

enum record_state record_read(struct reader *records, struct perf_record *record)
{
	uint16_t size;

	*record = (struct perf_record){ .type = read_u32(records) };
	record->misc = read_u16(records);
	size = read_u16(records);
	if (records->failed)
		return RECORD_CUT;
	if (size < sizeof(struct perf_event_header) || record->type > UINT8_MAX)
		return RECORD_DAMAGED;
	record->body = read_part(records, size - sizeof(struct perf_event_header));
	return records->failed ? RECORD_CUT : RECORD_WHOLE;
}

uint64_t record_payload_size(const struct perf_record *record)
{
	struct reader body = record->body;

	if (record->type == BT_PERF_RECORD_AUXTRACE)
		return read_u64(&body);
	return record->type == BT_PERF_RECORD_HEADER_TRACING_DATA ? read_u32(&body) : 0;
}

static uint64_t words(uint64_t fields)
{
	return (uint64_t)__builtin_popcountll(fields);
}

static uint64_t read_if(struct reader *reader, uint64_t present)
{
	return present ? read_u64(reader) : 0;
}

/* Reads the fields from TID to CPU. A record's sample_id has the same order, without ADDR. */
static struct perf_origin read_origin(struct reader *reader, uint64_t fields, uint64_t *address)
{
	struct perf_origin origin = nowhere;

	if (fields & PERF_SAMPLE_TID) {
		origin.pid = read_i32(reader);
		origin.tid = read_i32(reader);
	}
	if (fields & PERF_SAMPLE_TIME)
		origin.time = read_u64(reader);
	*address = read_if(reader, fields & PERF_SAMPLE_ADDR);
	read_array(reader, words(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)), 8);
	if (fields & PERF_SAMPLE_CPU)
		origin.cpu = (int32_t)read_u64(reader);
	return origin;
}

static void skip_counter_values(struct reader *reader, uint64_t format)
{
	const uint64_t counters = format & PERF_FORMAT_GROUP ? read_u64(reader) : 1;

	read_array(
		reader,
		words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
		8);
	read_array(reader, counters, 8 * (1 + words(format & (PERF_FORMAT_ID | FORMAT_LOST))));
}

static void skip_registers(struct reader *reader, uint64_t mask)
{
	if (read_u64(reader) != PERF_SAMPLE_REGS_ABI_NONE)
		read_array(reader, words(mask), 8);
}

/* Skips from the end of the branch stack to the AUX data, and returns that data. */
static struct reader read_aux(struct reader *reader, const struct perf_event_attr *attr,
			      uint64_t entry_count)
{
	const uint64_t fields = attr->sample_type;

	if (attr->branch_sample_type & BRANCH_COUNTERS)
		read_array(reader, entry_count, 8);
	if (fields & PERF_SAMPLE_REGS_USER)
		skip_registers(reader, attr->sample_regs_user);
	if (fields & PERF_SAMPLE_STACK_USER)
		read_if(reader, read_part(reader, read_u64(reader)).left); /* dyn_size */
	read_if(reader, fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	read_array(reader, words(fields & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)), 8);
	if (fields & PERF_SAMPLE_REGS_INTR)
		skip_registers(reader, attr->sample_regs_intr);
	read_array(reader,
		   words(fields & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
				   PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)),
		   8);
	return read_part(reader, read_u64(reader));
}

bool sample_parse(const struct perf_event_attr *attr, struct reader body,
		  struct perf_sample *sample)
{
	const uint64_t fields = attr->sample_type;

	*sample = (struct perf_sample){ .has_stack = fields & PERF_SAMPLE_BRANCH_STACK };
	read_if(&body, fields & PERF_SAMPLE_IDENTIFIER);
	sample->ip = read_if(&body, fields & PERF_SAMPLE_IP);
	sample->has_ip = sample->ip != 0;
	sample->origin = read_origin(&body, fields, &sample->address);
	sample->period = read_if(&body, fields & PERF_SAMPLE_PERIOD);
	if (!(fields & PERF_SAMPLE_PERIOD) && !attr->freq)
		sample->period = attr->sample_period;
	if (fields & PERF_SAMPLE_READ)
		skip_counter_values(&body, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		read_array(&body, read_u64(&body), 8);
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = read_part(&body, read_u32(&body));
	if (sample->has_stack) {
		sample->entry_count = read_u64(&body);
		read_if(&body, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		sample->entries =
			read_array(&body, sample->entry_count, sizeof(struct bt_stack_entry));
	}
	if (fields & PERF_SAMPLE_AUX)
		sample->aux = read_aux(&body, attr, sample->entry_count);
	return !body.failed;
}

static struct reader last_words(const struct perf_record *record, uint64_t count)
{
	return reader_slice(record->body, record->body.left - 8 * count, 8 * count);
}

uint64_t record_event_id(const struct perf_event_attr *attr, const struct perf_record *record)
{
	const uint64_t fields = attr->sample_type;
	const bool identified = fields & PERF_SAMPLE_IDENTIFIER;
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	struct reader id;

	if (!identified && !(fields & PERF_SAMPLE_ID))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		id = reader_slice(record->body, identified ? 0 : 8 * words(fields & before), 8);
	else if (attr->sample_id_all)
		id = last_words(record, 1 + (identified ? 0 : words(fields & after)));
	else
		return 0;
	return read_u64(&id);
}

struct perf_origin record_origin(const struct perf_event_attr *attr,
				 const struct perf_record *record)
{
	const uint64_t fields = attr->sample_id_all ? attr->sample_type & tail_fields : 0;
	struct reader tail = last_words(record, words(fields));
	uint64_t no_address;
	const struct perf_origin origin = read_origin(&tail, fields, &no_address);

	return tail.failed ? nowhere : origin;
}

bool mmap_parse(const struct perf_record *record, struct perf_mmap *mmap)
{
	struct reader body = record->body;

	*mmap = (struct perf_mmap){ 0 };
	mmap->pid = read_i32(&body);
	mmap->tid = read_i32(&body);
	mmap->address = read_u64(&body);
	mmap->size = read_u64(&body);
	mmap->offset = read_u64(&body);
	if (record->type == PERF_RECORD_MMAP2) {
		const uint8_t id_size = (uint8_t)read_u32(&body);
		const uint8_t *id =
			read_bytes(&body, BT_PERF_BUILD_ID_MAX); /* or device and inode */

		if (id && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
			mmap->id = build_id_of(id, id_size);
		else if (id)
			memcpy(&mmap->inode, id + sizeof(uint32_t), sizeof(mmap->inode));
		read_u64(&body); /* protection and flags */
	}
	mmap->path = read_string(&body);
	return !body.failed;
}
