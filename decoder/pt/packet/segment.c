#include "decoder/pt/packet/segment.h"

#include <support/util.h>

bool segment_seek(const struct pt_stream *stream, struct pt_position *position, uint64_t *skipped)
{
	for (; position->extent < stream->extents.count; position->extent++, position->offset = 0) {
		const struct pt_extent *extent = &stream->extents.items[position->extent];
		const uint8_t *from = extent->data + position->offset,
			      *end = extent->data + extent->size;
		const uint8_t *psb = psb_find(from, end);

		/* The unwritten part of a ring buffer holds zeroes, which are not lost trace. */
		from = padding_skip(from, psb ? psb : end);
		*skipped += (uint64_t)((psb ? psb : end) - from);
		if (psb) {
			position->offset = (size_t)(psb - extent->data);
			return true;
		}
	}
	return false;
}

bool segment_seek_back(const struct pt_stream *stream, struct pt_position *position)
{
	for (size_t i = MIN(position->extent + 1, stream->extents.count); i--;) {
		const struct pt_extent *extent = &stream->extents.items[i];
		const size_t size = i == position->extent ? position->offset : extent->size;
		const uint8_t *psb = psb_find_last(extent->data, extent->data + size);

		if (psb) {
			*position = (struct pt_position){ i, (size_t)(psb - extent->data) };
			return true;
		}
	}
	return false;
}

static bool only_states_status(const struct packet *packet)
{
	const enum packet_type type = packet->type;

	return type == PACKET_PAD || type == PACKET_MODE_EXEC || type == PACKET_MODE_TSX ||
	       type == PACKET_PIP || type == PACKET_VMCS || type == PACKET_MNT ||
	       (type >= PACKET_TSC && type <= PACKET_CBR) || packet_is_skipped(type) ||
	       packet->is_bound;
}

/* BDM70: a PSB+ just before tracing comes on has a FUP, as if it were on already. */
static bool enable_follows(struct packet_stream packets)
{
	struct packet packet;

	do
		packet = packet_next(&packets);
	while (only_states_status(&packet) ||
	       (packet.type >= PACKET_EXSTOP && packet.type <= PACKET_PWRX));
	return packet.type == PACKET_TIP_PGE;
}

static struct psb_header read_header(const struct pt_trace *trace, const struct pt_segment *segment)
{
	struct packet_stream packets = trace_packets(trace, segment->begin, segment->end);
	struct clock clock = { .config = &trace->clock,
			       .reference = segment->reference,
			       .limit = BT_NO_TIME };
	struct psb_header header = { .time = BT_NO_TIME };
	struct packet packet;

	packet_next(&packets); /* the PSB */
	do {
		packet = packet_next(&packets);
		if (packet.type == PACKET_TSC && clock_apply(&clock, &packet)) {
			header.time = clock_time(&clock);
			header.tsc = clock.tsc;
		}
		if (packet.type == PACKET_MODE_TSX)
			header.in_transaction = packet.value & MODE_TSX_INSIDE;
		if (packet.type == PACKET_FUP && !packet.is_bound) {
			header.states_ip = packet.has_ip;
			header.ip = packet.value;
		}
	} while (only_states_status(&packet) || packet.type == PACKET_FUP);
	header.end = packet.type;
	header.size = (size_t)(packets.at - segment->begin);
	header.enabled = header.states_ip && !enable_follows(packets);
	return header;
}

/* Moves to the next PSB or to a break in the stream, and returns how many bytes that passed. */
static size_t find_end(const struct pt_stream *stream, struct pt_position *position, bool *lost)
{
	for (size_t size = 0, skip = PSB_SIZE;; skip = 0) {
		const struct pt_extent *extent = &stream->extents.items[position->extent];
		const uint8_t *from = extent->data + position->offset,
			      *end = extent->data + extent->size;
		const uint8_t *psb = psb_find(from + skip, end);

		size += (size_t)((psb ? psb : end) - from);
		*lost = !psb && extent->lost_after;
		*position =
			psb ? (struct pt_position){ position->extent, (size_t)(psb - extent->data) }
			    : (struct pt_position){ position->extent + 1, 0 };
		if (psb || *lost || position->extent == stream->extents.count)
			return size;
	}
}

static void gather(const struct pt_extent *extent, size_t offset, uint8_t *copy, size_t size)
{
	for (; size; extent++, offset = 0) {
		const size_t part = MIN(size, extent->size - offset);

		copy = mempcpy(copy, extent->data + offset, part);
		size -= part;
	}
}

bool segment_read(const struct pt_trace *trace, const struct pt_stream *stream,
		  struct pt_position *position, struct pt_segment *segment)
{
	const struct pt_extent *extent = &stream->extents.items[position->extent];
	const size_t offset = position->offset;
	size_t size;

	*segment = (struct pt_segment){ .stream = stream,
					.begin = extent->data + offset,
					.reference = extent->reference };
	size = find_end(stream, position, &segment->lost_after);
	if (size > extent->size - offset) {
		segment->begin = segment->copy = malloc(size);
		if (!segment->copy)
			return false;
		gather(extent, offset, segment->copy, size);
	}
	segment->end = segment->begin + size;
	segment->header = read_header(trace, segment);
	return true;
}

void segment_release(struct pt_segment *segment)
{
	free(segment->copy);
	segment->copy = NULL;
}
