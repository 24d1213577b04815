#include "capture/pmu/aux_snapshot.h"

#include <intel-pt.h>
#include <stdlib.h>

#include <support/util.h>

enum {
	TSC_BITS_LEFT_OUT = 8, /* a TSC packet holds only the low 56 bits */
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

bool aux_snapshot_list_psbs(const struct aux_snapshot *snapshot, psb_list *psbs)
{
	struct pt_packet_decoder *packets = open_packets(snapshot);
	bool fits = true;

	for (struct psb psb; fits && next_psb(snapshot, packets, &psb);)
		fits = vec_push(psbs, psb);
	pt_pkt_free_decoder(packets);
	return fits;
}

/* Reads a snapshot packet by packet, and keeps what later packets depend on. */
struct scan {
	struct aux_snapshot part;
	struct pt_packet_decoder *packets;
	struct pt_packet packet;
	size_t boundary; /* where the packet begins, or the PSB+ that contains it */
	size_t end;      /* of the packet */
	bool is_in_psb;
	uint64_t time; /* of the latest TSC packet */
	uint64_t ip;   /* of the latest packet that had one */
};

/* Starts at the last PSB at or before `time`. */
static struct scan start_scan(const struct aux_snapshot *snapshot, uint64_t time)
{
	struct scan scan = { .part = *snapshot };

	aux_snapshot_begin_before(&scan.part, time);
	scan.packets = open_packets(&scan.part);
	if (scan.packets)
		pt_pkt_sync_set(scan.packets, 0);
	return scan;
}

static uint64_t expand_ip(const struct pt_packet_ip *packet, uint64_t last)
{
	static const uint64_t kept[] = { [pt_ipc_suppressed] = UINT64_MAX,
					 [pt_ipc_update_16] = UINT64_MAX << 16,
					 [pt_ipc_update_32] = UINT64_MAX << 32,
					 [pt_ipc_update_48] = UINT64_MAX << 48,
					 [pt_ipc_full] = 0 };

	return (last & kept[packet->ipc]) | (packet->ip & ~kept[packet->ipc]);
}

static bool next_packet(struct scan *scan)
{
	const struct pt_packet *packet = &scan->packet;
	uint64_t offset;

	if (!scan->packets || pt_pkt_next(scan->packets, &scan->packet, sizeof(scan->packet)) < 0)
		return false;
	pt_pkt_get_offset(scan->packets, &offset);
	scan->end = scan->part.begin + offset;
	if (!scan->is_in_psb)
		scan->boundary = scan->end - packet->size;
	if (packet->type == ppt_psb || packet->type == ppt_psbend || packet->type == ppt_ovf)
		scan->is_in_psb = packet->type == ppt_psb;
	if (packet->type == ppt_psb || packet->type == ppt_ovf)
		scan->ip = 0;
	else if (packet->type == ppt_tsc)
		scan->time = time_of(&scan->part, packet->payload.tsc.tsc);
	else if (packet->type == ppt_fup || packet->type == ppt_tip ||
		 packet->type == ppt_tip_pge || packet->type == ppt_tip_pgd)
		scan->ip = expand_ip(&packet->payload.ip, scan->ip);
	return true;
}

void aux_snapshot_end_before(struct aux_snapshot *snapshot, uint64_t time)
{
	struct scan scan = start_scan(snapshot, time);

	snapshot->end = scan.part.begin;
	while (next_packet(&scan) && scan.time <= time)
		if (scan.packet.type == ppt_tsc)
			snapshot->end = scan.boundary;
	pt_pkt_free_decoder(scan.packets);
}

void aux_snapshot_end_after(struct aux_snapshot *snapshot, uint64_t time)
{
	struct scan scan = start_scan(snapshot, time);

	while (next_packet(&scan) && scan.time <= time)
		continue;
	if (scan.time > time)
		snapshot->end = scan.boundary;
	pt_pkt_free_decoder(scan.packets);
}

static size_t count_hits_after(const struct breakpoint_hit *hit, uint64_t time)
{
	size_t count = 0;

	while (count < hit->time_count && hit->times[hit->time_count - 1 - count] >= time)
		count++;
	return count;
}

/*
 * In the trace, a breakpoint's exception is a FUP at its address and then a TIP.PGD. Packets are
 * not dated precisely enough to tell one exception from the next, so they are counted from the
 * last PSB, whose time is exact. Several interruptions with no progress in between count as one.
 */
bool aux_snapshot_end_at_hit(struct aux_snapshot *snapshot, const struct breakpoint_hit *hit)
{
	/* The last PSB can lie between an exception and its sample, so start one PSB earlier. */
	struct scan scan = start_scan(snapshot, MAX(last_psb(snapshot, hit->time).time, 1) - 1);
	bool is_at_breakpoint = false;
	size_t to_go = 0, end = 0, overflow = 0;

	while (!end && next_packet(&scan) && (scan.time <= hit->time || is_at_breakpoint)) {
		const enum pt_packet_type type = scan.packet.type;

		if (type == ppt_psbend && !is_at_breakpoint) {
			to_go = count_hits_after(hit, scan.time);
			overflow = 0;
		} else if (type == ppt_ovf) {
			overflow = overflow ? overflow : scan.boundary;
			to_go = 0;
			is_at_breakpoint = false;
		} else if (type == ppt_fup && !scan.is_in_psb && scan.ip == hit->ip) {
			is_at_breakpoint = is_at_breakpoint || to_go > 0;
		} else if (type == ppt_tip_pgd && is_at_breakpoint && to_go == 1) {
			end = scan.end;
		} else if (is_at_breakpoint &&
			   (type == ppt_tnt_8 || type == ppt_tnt_64 || type == ppt_tip ||
			    ((type == ppt_fup || type == ppt_tip_pge) && scan.ip != hit->ip))) {
			to_go--;
			is_at_breakpoint = false;
		}
	}
	pt_pkt_free_decoder(scan.packets);
	if (end || overflow)
		snapshot->end = end ? end : overflow;
	else
		aux_snapshot_end_before(snapshot, hit->time);
	return end != 0;
}
