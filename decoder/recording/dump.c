/* Lists the records, branch stack entries and PT packets of a recording, for <btplug/dump.h>. */
#include "decoder/perfdata/record_text.h"
#include "decoder/pt/packet/packet_text.h"
#include "decoder/recording/recording.h"

#include <btplug/dump.h>

/* IP compression and a block of PEBS packets continue from one record of a stream to the next. */
enum carried {
	CARRIED_IP,
	CARRIED_CONTEXT,
};

struct dump {
	const struct bt_recording *recording;
	bool (*visit)(void *context, const struct bt_dump_row *row);
	void *context;
	char detail[DESCRIPTION_SIZE];
	struct map carried; /* by stream and enum carried */
};

static bool visit_row(struct dump *dump, enum bt_dump_layer layer, uint64_t offset, uint64_t size,
		      const char *name)
{
	const struct bt_dump_row row = { layer, offset, size, name, dump->detail };

	return dump->visit(dump->context, &row);
}

/* Padding is one row, and so is whatever lies between a bad packet and the next PSB. */
static bool dump_packets(struct dump *dump, struct reader bytes, uint64_t offset, uint32_t stream)
{
	struct packet_stream packets =
		trace_packets(&dump->recording->trace, bytes.at, bytes.at + bytes.left);

	packets.last_ip = map_get(&dump->carried, stream, CARRIED_IP);
	packets.context = (uint8_t)(map_get(&dump->carried, stream, CARRIED_CONTEXT) >> 1);
	while (packets.at < packets.end) {
		const uint8_t *begin = packets.at;
		const struct packet packet = packet_next(&packets);

		while (packet.type == PACKET_PAD && packets.at < packets.end && !*packets.at)
			packets.at++;
		if (!packet.size && !(packets.at = psb_find(begin + 1, packets.end)))
			packets.at = packets.end;
		describe_packet(&packet, dump->detail, sizeof(dump->detail));
		if (!visit_row(dump, BT_DUMP_PACKET, offset + (uint64_t)(begin - bytes.at),
			       (uint64_t)(packets.at - begin), packet_name(packet.type)))
			return false;
	}
	/* A map cannot hold 0. Setting bit 0 is harmless, since every IP replaces the low bits. */
	if (map_put(&dump->carried, stream, CARRIED_IP, packets.last_ip | 1) &&
	    map_put(&dump->carried, stream, CARRIED_CONTEXT, 2U * packets.context + 1))
		return true;
	dump->recording->binaries->out_of_memory = true;
	return false;
}

static uint32_t stream_of(const struct perf_record *auxtrace)
{
	struct reader index =
		reader_slice(auxtrace->body, offsetof(struct bt_perf_auxtrace, idx), 4);

	return read_u32(&index);
}

static bool dump_sample(struct dump *dump, const struct perf_record *record)
{
	const struct perf_event *event =
		header_event_of(&dump->recording->container.header, record);
	const uint64_t place = record->offset + sizeof(struct perf_event_header); /* of its body */
	struct perf_sample sample;

	if (!event || !sample_parse(&event->attr, record->body, &sample))
		return true;
	for (uint64_t i = 0; i < sample.entry_count; i++) {
		struct bt_stack_entry entry;
		const uint8_t *bytes = sample.entries + i * sizeof(entry);

		memcpy(&entry, bytes, sizeof(entry));
		describe_entry(&entry, dump->detail);
		if (!visit_row(dump, BT_DUMP_ENTRY, place + (uint64_t)(bytes - record->body.at),
			       sizeof(entry), "BRANCH"))
			return false;
	}
	return !sample.aux.left || !dump->recording->trace.described ||
	       dump_packets(dump, sample.aux, place + (uint64_t)(sample.aux.at - record->body.at),
			    UINT32_MAX);
}

void bt_recording_dump(const struct bt_recording *recording,
		       bool (*visit)(void *context, const struct bt_dump_row *row), void *context)
{
	struct dump dump = { .recording = recording, .visit = visit, .context = context };
	struct record_cursor cursor = container_records(&recording->container, NULL);
	struct perf_record record;
	bool going = recording->summary.container != BT_CONTAINER_RAW ||
		     dump_packets(&dump, file_reader(&recording->file), 0, 0);

	while (going && record_next(&cursor, &record)) {
		const char *name =
			describe_record(&recording->container.header, &record, dump.detail);

		going = visit_row(&dump, BT_DUMP_RECORD, record.offset,
				  sizeof(struct perf_event_header) + record.body.left, name);
		if (going && record.type == PERF_RECORD_SAMPLE)
			going = dump_sample(&dump, &record);
		if (going && record.type == BT_PERF_RECORD_AUXTRACE && recording->trace.described)
			going = dump_packets(&dump, record.payload,
					     record.offset + sizeof(struct perf_event_header) +
						     record.body.left,
					     stream_of(&record));
	}
	map_free(&dump.carried);
}
