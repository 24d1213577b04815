#include "capture/pmu/aux_snapshot.h"

#include <intel-pt.h>
#include <stdlib.h>

enum {
	TSC_BITS_LEFT_OUT = 8, /* a TSC packet holds only the low 56 bits */
};

struct psb {
	uint64_t offset;
	uint64_t time;
};

bool aux_snapshot_copy(struct aux_snapshot *snapshot, const struct ring *ring,
		       struct ring_span span)
{
	const size_t size = span.end - span.begin;

	*snapshot = (struct aux_snapshot){ .copy = malloc(size + 1),
					   .position = span.begin,
					   .end = size,
					   .tsc = __builtin_ia32_rdtsc() };
	if (!snapshot->copy)
		return false;
	ring_read_clock(ring, &snapshot->clock);
	ring_aux_copy(ring, span, snapshot->copy);
	return true;
}

void aux_snapshot_free(struct aux_snapshot *snapshot)
{
	free(snapshot->copy);
}

static uint64_t time_of(const struct aux_snapshot *snapshot, uint64_t packet_tsc)
{
	const int64_t ahead =
		(int64_t)((packet_tsc - snapshot->tsc) << TSC_BITS_LEFT_OUT) >> TSC_BITS_LEFT_OUT;

	return ring_clock_time(&snapshot->clock, snapshot->tsc + (uint64_t)ahead);
}

/* Returns NULL for an empty snapshot. */
static struct pt_packet_decoder *open_packets(const struct aux_snapshot *snapshot)
{
	const struct pt_config config = { .size = sizeof(config),
					  .begin = snapshot->copy + snapshot->begin,
					  .end = snapshot->copy + snapshot->end };

	return snapshot->begin < snapshot->end ? pt_pkt_alloc_decoder(&config) : NULL;
}

/* Finds the next PSB+ that has a TSC packet. Returns false at the end of the snapshot. */
static bool next_psb(const struct aux_snapshot *snapshot, struct pt_packet_decoder *packets,
		     struct psb *psb)
{
	struct pt_packet packet;

	while (packets && pt_pkt_sync_forward(packets) >= 0) {
		pt_pkt_get_sync_offset(packets, &psb->offset);
		psb->offset += snapshot->begin;
		while (pt_pkt_next(packets, &packet, sizeof(packet)) >= 0 &&
		       packet.type != ppt_psbend) {
			if (packet.type != ppt_tsc)
				continue;
			psb->time = time_of(snapshot, packet.payload.tsc.tsc);
			return true;
		}
	}
	return false;
}

void aux_snapshot_begin_after(struct aux_snapshot *snapshot, uint64_t time)
{
	struct pt_packet_decoder *packets = open_packets(snapshot);
	struct psb psb;
	bool found;

	while ((found = next_psb(snapshot, packets, &psb)) && psb.time < time)
		continue;
	snapshot->begin = found ? psb.offset : snapshot->end;
	snapshot->time = found ? psb.time : time;
	pt_pkt_free_decoder(packets);
}

static struct psb last_psb(const struct aux_snapshot *snapshot, uint64_t time)
{
	struct pt_packet_decoder *packets = open_packets(snapshot);
	struct psb last = { snapshot->begin, snapshot->time };

	for (struct psb psb; next_psb(snapshot, packets, &psb) && psb.time <= time;)
		last = psb;
	pt_pkt_free_decoder(packets);
	return last;
}

void aux_snapshot_begin_before(struct aux_snapshot *snapshot, uint64_t time)
{
	const struct psb psb = last_psb(snapshot, time);

	snapshot->begin = psb.offset;
	snapshot->time = psb.time;
}

void aux_snapshot_end_at_psb(struct aux_snapshot *snapshot)
{
	snapshot->end = last_psb(snapshot, UINT64_MAX).offset;
}
