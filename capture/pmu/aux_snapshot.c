#include "capture/pmu/aux_snapshot.h"

#include <intel-pt.h>
#include <stdlib.h>

enum {
	TSC_BITS_LEFT_OUT = 8, /* of a packet */
};

struct psb {
	uint64_t offset;
	uint64_t time;
};

bool excerpt_copy(struct excerpt *excerpt, const struct ring *ring, struct ring_span span)
{
	const size_t size = span.end - span.begin;

	*excerpt = (struct excerpt){ .copy = malloc(size + 1),
				     .place = span.begin,
				     .end = size,
				     .tsc = __builtin_ia32_rdtsc() };
	if (!excerpt->copy)
		return false;
	ring_read_clock(ring, &excerpt->clock);
	ring_aux_copy(ring, span, excerpt->copy);
	return true;
}

void excerpt_free(struct excerpt *excerpt)
{
	free(excerpt->copy);
}

static uint64_t time_of(const struct excerpt *excerpt, uint64_t packet_tsc)
{
	const int64_t ahead =
		(int64_t)((packet_tsc - excerpt->tsc) << TSC_BITS_LEFT_OUT) >> TSC_BITS_LEFT_OUT;

	return ring_clock_time(&excerpt->clock, excerpt->tsc + (uint64_t)ahead);
}

/* NULL for an empty excerpt. */
static struct pt_packet_decoder *open_packets(const struct excerpt *excerpt)
{
	const struct pt_config config = { .size = sizeof(config),
					  .begin = excerpt->copy + excerpt->begin,
					  .end = excerpt->copy + excerpt->end };

	return excerpt->begin < excerpt->end ? pt_pkt_alloc_decoder(&config) : NULL;
}

/* Finds the next PSB+ that has a time. */
static bool next_psb(const struct excerpt *excerpt, struct pt_packet_decoder *packets,
		     struct psb *psb)
{
	struct pt_packet packet;

	while (packets && pt_pkt_sync_forward(packets) >= 0) {
		pt_pkt_get_sync_offset(packets, &psb->offset);
		psb->offset += excerpt->begin;
		while (pt_pkt_next(packets, &packet, sizeof(packet)) >= 0 &&
		       packet.type != ppt_psbend) {
			if (packet.type != ppt_tsc)
				continue;
			psb->time = time_of(excerpt, packet.payload.tsc.tsc);
			return true;
		}
	}
	return false;
}

void excerpt_begin_after(struct excerpt *excerpt, uint64_t time)
{
	struct pt_packet_decoder *packets = open_packets(excerpt);
	struct psb psb;
	bool found;

	while ((found = next_psb(excerpt, packets, &psb)) && psb.time < time)
		continue;
	excerpt->begin = found ? psb.offset : excerpt->end;
	excerpt->time = found ? psb.time : time;
	pt_pkt_free_decoder(packets);
}

static struct psb last_psb(const struct excerpt *excerpt, uint64_t time)
{
	struct pt_packet_decoder *packets = open_packets(excerpt);
	struct psb last = { excerpt->begin, excerpt->time };

	for (struct psb psb; next_psb(excerpt, packets, &psb) && psb.time <= time;)
		last = psb;
	pt_pkt_free_decoder(packets);
	return last;
}

void excerpt_begin_before(struct excerpt *excerpt, uint64_t time)
{
	const struct psb psb = last_psb(excerpt, time);

	excerpt->begin = psb.offset;
	excerpt->time = psb.time;
}

void excerpt_end_at_psb(struct excerpt *excerpt)
{
	excerpt->end = last_psb(excerpt, UINT64_MAX).offset;
}
