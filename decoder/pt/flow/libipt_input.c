#include "decoder/pt/flow/libipt_input.h"

#include <stdlib.h>

enum {
	FULL_IP = 6 << 5, /* in a packet's header */
	MAX_GROWTH = 3,   /* from an IP packet of 3 bytes to one of 9 */
};

struct copier {
	uint8_t *out;
	uint64_t mode;         /* of the last MODE.Exec */
	bool awaits_fup;       /* a packet that libipt knows has announced one */
	bool fup_stands_alone; /* no TIP is to follow it */
};

static bool is_left_out(const struct copier *copier, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_MWAIT: /* while tracing is off, libipt 2.0 gives it the next interrupt's FUP */
	case PACKET_PWRE:
	case PACKET_PWRX:
	case PACKET_MNT:
	case PACKET_PAD:
	case PACKET_TSC ... PACKET_CBR: /* the timing reader takes these from the segment itself */
		return true;
	case PACKET_EXSTOP:
		return !packet->has_ip;
	case PACKET_FUP:
		return packet->is_bound && !copier->awaits_fup;
	case PACKET_MODE_EXEC: /* event trace repeats it whenever the interrupt flag changes */
		return packet->value == copier->mode;
	default:
		return packet_is_skipped(packet->type);
	}
}

/* Addresses are written in full, since the one before may have been in a FUP that was left out. */
static void copy_packet(struct copier *copier, const struct packet *packet, const uint8_t *bytes)
{
	if (packet->has_ip && packet->type >= PACKET_TIP && packet->type <= PACKET_FUP) {
		*copier->out++ = (*bytes & 0x1f) | FULL_IP;
		copier->out = mempcpy(copier->out, &packet->value, sizeof(packet->value));
	} else {
		copier->out = mempcpy(copier->out, bytes, packet->size);
	}
}

/* Notes a packet that was copied. Returns true if it is not the first half of a pair. */
static bool completes_event(struct copier *copier, const struct packet *packet)
{
	const bool fup_stood_alone = copier->fup_stands_alone;

	switch (packet->type) {
	case PACKET_MODE_EXEC:
		copier->mode = packet->value;
		return false;
	case PACKET_MODE_TSX:
		copier->awaits_fup = true;
		copier->fup_stands_alone = !(packet->value & MODE_TSX_ABORT);
		return false;
	case PACKET_EXSTOP:
		copier->awaits_fup = true;
		return false;
	case PACKET_PTW:
		copier->awaits_fup = copier->fup_stands_alone = packet->has_ip;
		return !packet->has_ip;
	case PACKET_FUP:
		copier->awaits_fup = copier->fup_stands_alone = false;
		return fup_stood_alone;
	default:
		if (!packet_is_flow(packet->type) && packet->type != PACKET_PSBEND)
			return false;
		copier->awaits_fup = false;
		copier->fup_stands_alone = packet->type == PACKET_OVF;
		return true;
	}
}

/*
 * libipt reads ahead, and fails the event before a packet that is damaged, truncated, or half of a
 * pair. So its input ends with the last packet that is complete by itself.
 */
bool libipt_input_prepare(struct libipt_input *input, const struct pt_trace *trace,
			  const struct pt_segment *segment)
{
	struct packet_stream packets = trace_packets(trace, segment->begin, segment->end);
	struct copier copier = { .out = malloc(MAX_GROWTH * (size_t)(packets.end - packets.at)),
				 .mode = UINT64_MAX };
	struct packet packet;

	input->begin = copier.out;
	if (!input->begin)
		return false;
	input->end = input->begin + PSB_SIZE;
	while ((packet = packet_next(&packets)).size) {
		/* BDM70: PSB+ may have a FUP though tracing is off. */
		const bool is_stray = packet.type == PACKET_FUP && !segment->header.enabled &&
				      packets.at <= segment->begin + segment->header.size;

		if (is_stray || is_left_out(&copier, &packet))
			continue;
		copy_packet(&copier, &packet, packets.at - packet.size);
		if (completes_event(&copier, &packet))
			input->end = copier.out;
	}
	input->damaged = packet.type == PACKET_INVALID;
	return true;
}
