#include "decoder/pt/packet/packet.h"

#include <support/util.h>

#define TMA_RESERVED UINT64_C(0xfe00ff0000)

enum {
	IN_BLOCK = IN_BLOCK_OF_4 | IN_BLOCK_OF_8,
	BBP_ITEMS_OF_4 = 0x80,
	TRIG_HAS_COUNT = 0x40,
	TRIG_HAS_IP = 0x80,
};

static const struct packet end_of_data = { .type = PACKET_END };
static const struct packet invalid = { .type = PACKET_INVALID };

/* A packet of `size` bytes whose value starts after `header` of them. */
static struct packet sized(const struct packet_stream *stream, enum packet_type type, size_t header,
			   size_t size)
{
	const size_t left = (size_t)(stream->end - stream->at), bytes = MIN(size - header, 8);
	struct packet packet = { .type = type, .size = (uint8_t)size };

	if (size > left)
		return end_of_data;
	if (bytes && left >= header + 8)
		packet.value = word_at(stream->at + header) & UINT64_MAX >> (64 - 8 * bytes);
	else
		for (size_t i = 0; i < bytes; i++)
			packet.value |= (uint64_t)stream->at[header + i] << 8 * i;
	return packet;
}

static struct packet with_ip(struct packet packet, bool has_ip)
{
	packet.has_ip = has_ip && packet.type != PACKET_END;
	return packet;
}

static struct packet read_cyc(const struct packet_stream *stream)
{
	struct packet packet = { .type = PACKET_CYC, .size = 1, .value = *stream->at >> 3 };
	bool more = *stream->at & 4;

	/* SKD007: an OVF may take the place of all but the first byte. */
	if (more && stream->skd007 && stream->end - stream->at > 2 && stream->at[1] == 0x02 &&
	    stream->at[2] == 0xf3)
		return packet;
	for (unsigned shift = 5; more; shift += 7) {
		if (stream->at + packet.size == stream->end)
			return end_of_data;
		if (shift >= 64)
			return invalid;
		packet.value |= (uint64_t)(stream->at[packet.size] >> 1) << shift;
		more = stream->at[packet.size++] & 1;
	}
	return packet;
}

static struct packet read_mode(const struct packet_stream *stream)
{
	struct packet packet = sized(stream, PACKET_MODE_EXEC, 1, 2);

	if (packet.value >> 5 > 1)
		return invalid;
	if (packet.value >> 5)
		packet.type = PACKET_MODE_TSX;
	packet.value &= 3;
	return packet;
}

static struct packet read_psb(struct packet_stream *stream)
{
	const struct packet packet = sized(stream, PACKET_PSB, PSB_SIZE, PSB_SIZE);

	if (packet.type == PACKET_END)
		return packet;
	if (word_at(stream->at) != PSB_WORD || word_at(stream->at + 8) != PSB_WORD)
		return invalid;
	stream->last_ip = 0;
	return packet;
}

/* SKZ84: in a guest with its own TSC, a TMA is corrupt and a stray byte follows it. */
static struct packet read_tma(const struct packet_stream *stream)
{
	const struct packet packet = sized(stream, PACKET_TMA, 2, 7);

	if (!(packet.value & TMA_RESERVED))
		return packet;
	return stream->skz84 ? sized(stream, PACKET_CORRUPT_TMA, 2, 8) : invalid;
}

static struct packet read_trig(const struct packet_stream *stream)
{
	const uint8_t flags = stream->end - stream->at > 1 ? stream->at[1] : 0;

	return with_ip(sized(stream, PACKET_TRIG, 1, flags & TRIG_HAS_COUNT ? 5 : 3),
		       flags & TRIG_HAS_IP);
}

static struct packet read_extended(struct packet_stream *stream)
{
	struct packet packet;

	if (stream->end - stream->at < 2)
		return end_of_data;
	switch (stream->at[1]) {
	case 0x03:
		packet = sized(stream, PACKET_CBR, 2, 4);
		packet.value &= 0xff;
		return packet;
	case 0x12:
	case 0x92:
		return with_ip(sized(stream, PACKET_PTW, 2, 6), stream->at[1] & 0x80);
	case 0x32:
	case 0xb2:
		return with_ip(sized(stream, PACKET_PTW, 2, 10), stream->at[1] & 0x80);
	case 0x13:
		packet = sized(stream, PACKET_CFE, 2, 4);
		return with_ip(packet, packet.value & 0x80);
	case 0x22:
		return sized(stream, PACKET_PWRE, 2, 4);
	case 0x23:
		return sized(stream, PACKET_PSBEND, 2, 2);
	case 0x33:
	case 0xb3:
		return with_ip(sized(stream, PACKET_BEP, 2, 2), stream->at[1] & 0x80);
	case 0x43:
		return sized(stream, PACKET_PIP, 2, 8);
	case 0x53:
		return sized(stream, PACKET_EVD, 3, 11);
	case 0x62:
	case 0xe2:
		return with_ip(sized(stream, PACKET_EXSTOP, 2, 2), stream->at[1] & 0x80);
	case 0x63:
		return sized(stream, PACKET_BBP, 2, 3);
	case 0x73:
		return read_tma(stream);
	case 0x82:
		return read_psb(stream);
	case 0x83:
		return sized(stream, PACKET_STOP, 2, 2);
	case 0xa2:
		return sized(stream, PACKET_PWRX, 2, 7);
	case 0xa3:
		packet = sized(stream, PACKET_TNT, 2, 8);
		return packet.type == PACKET_TNT && !packet.value ? invalid : packet;
	case 0xc2:
		return sized(stream, PACKET_MWAIT, 2, 10);
	case 0xc3:
		return sized(stream, PACKET_MNT, 3, 11);
	case 0xc8:
		return sized(stream, PACKET_VMCS, 2, 7);
	case 0xf3:
		return sized(stream, PACKET_OVF, 2, 2);
	default:
		return invalid;
	}
}

static unsigned context_after(const struct packet *packet, unsigned context)
{
	const unsigned outside_block = context & ~(unsigned)IN_BLOCK;
	const unsigned announced = packet->has_ip ? BINDS_FUP : 0;

	switch (packet->type) {
	case PACKET_TNT:
	case PACKET_PSBEND:
		return 0;
	case PACKET_PSB:
	case PACKET_OVF:
		return AWAITS_POSITION;
	case PACKET_MODE_TSX:
	case PACKET_MODE_EXEC:
		if (packet->type == PACKET_MODE_TSX && packet->value & MODE_TSX_ABORT)
			return context & AWAITS_POSITION;
		return context & AWAITS_POSITION ? outside_block : BINDS_FUP;
	case PACKET_CFE: /* without the IP bit, it may describe the interrupt of the next FUP */
		return (context & AWAITS_POSITION) | announced;
	case PACKET_PTW:
	case PACKET_BEP:
		return outside_block | announced;
	case PACKET_EXSTOP:
	case PACKET_TRIG:
		return context | announced;
	case PACKET_BBP:
		return outside_block |
		       (packet->value & BBP_ITEMS_OF_4 ? IN_BLOCK_OF_4 : IN_BLOCK_OF_8);
	case PACKET_STOP:
	case PACKET_PIP:
	case PACKET_VMCS:
	case PACKET_MWAIT:
	case PACKET_EVD:
		return outside_block;
	default:
		return context;
	}
}

static struct packet advance(struct packet_stream *stream, struct packet packet)
{
	stream->at += packet.size;
	return packet;
}

static struct packet advance_in_context(struct packet_stream *stream, struct packet packet)
{
	stream->context = (uint8_t)context_after(&packet, stream->context);
	return advance(stream, packet);
}

static struct packet take_address(struct packet_stream *stream, enum packet_type type)
{
	const uint8_t header = *stream->at, context = stream->context;
	const unsigned size = ip_size(header);
	const struct packet payload = sized(stream, type, 1, 1 + size);

	if (header >> 5 && !size)
		return invalid;
	if (!payload.size)
		return end_of_data;
	if (size)
		stream->last_ip = ip_expand(header, payload.value, stream->last_ip);
	stream->context = type == PACKET_FUP ? context & IN_BLOCK : 0;
	return advance(stream,
		       (struct packet){ .type = type,
					.size = payload.size,
					.has_ip = size,
					.is_bound = type == PACKET_FUP && context & BINDS_FUP,
					.value = size ? stream->last_ip : 0 });
}

/* This is kept out of packet_next, which then needs to save no registers. */
__attribute__((noinline)) static struct packet take_other(struct packet_stream *stream,
							  uint8_t byte)
{
	switch (byte) {
	case 0x00:
		return advance(stream, (struct packet){ .type = PACKET_PAD, .size = 1 });
	case 0x02:
		return advance_in_context(stream, read_extended(stream));
	case 0x19:
		return advance(stream, sized(stream, PACKET_TSC, 1, 8));
	case 0x59:
		return advance(stream, sized(stream, PACKET_MTC, 1, 2));
	case 0x99:
		return advance_in_context(stream, read_mode(stream));
	case 0xd9:
		return advance_in_context(stream, read_trig(stream));
	default:
		return invalid;
	}
}

struct packet packet_next(struct packet_stream *stream)
{
	uint8_t byte;

	if (stream->at >= stream->end)
		return end_of_data;
	byte = *stream->at;
	if (is_short_tnt(byte)) {
		if (unlikely(stream->context & IN_BLOCK) && (byte & 7) == 4)
			return advance(stream, sized(stream, PACKET_BIP, 1,
						     stream->context & IN_BLOCK_OF_4 ? 5 : 9));
		stream->context = 0;
		return advance(stream, (struct packet){
					       .type = PACKET_TNT, .size = 1, .value = byte >> 1 });
	}
	if (is_cyc(byte))
		return advance(stream, read_cyc(stream));
	switch (byte & 0x1f) {
	case 0x01:
		return take_address(stream, PACKET_TIP_PGD);
	case 0x0d:
		return take_address(stream, PACKET_TIP);
	case 0x11:
		return take_address(stream, PACKET_TIP_PGE);
	case 0x1d:
		return take_address(stream, PACKET_FUP);
	default:
		return take_other(stream, byte);
	}
}

const char *packet_name(enum packet_type type)
{
	static const char *const names[] = {
		[PACKET_END] = "CUT",
		[PACKET_INVALID] = "INVALID",
		[PACKET_PAD] = "PAD",
		[PACKET_TNT] = "TNT",
		[PACKET_TIP] = "TIP",
		[PACKET_TIP_PGE] = "TIP.PGE",
		[PACKET_TIP_PGD] = "TIP.PGD",
		[PACKET_FUP] = "FUP",
		[PACKET_MODE_EXEC] = "MODE.Exec",
		[PACKET_MODE_TSX] = "MODE.TSX",
		[PACKET_PSB] = "PSB",
		[PACKET_PSBEND] = "PSBEND",
		[PACKET_OVF] = "OVF",
		[PACKET_STOP] = "STOP",
		[PACKET_TSC] = "TSC",
		[PACKET_TMA] = "TMA",
		[PACKET_MTC] = "MTC",
		[PACKET_CYC] = "CYC",
		[PACKET_CBR] = "CBR",
		[PACKET_PIP] = "PIP",
		[PACKET_VMCS] = "VMCS",
		[PACKET_MNT] = "MNT",
		[PACKET_PTW] = "PTW",
		[PACKET_EXSTOP] = "EXSTOP",
		[PACKET_MWAIT] = "MWAIT",
		[PACKET_PWRE] = "PWRE",
		[PACKET_PWRX] = "PWRX",
		[PACKET_CFE] = "CFE",
		[PACKET_EVD] = "EVD",
		[PACKET_TRIG] = "TRIG",
		[PACKET_BBP] = "BBP",
		[PACKET_BIP] = "BIP",
		[PACKET_BEP] = "BEP",
		[PACKET_CORRUPT_TMA] = "TMA",
	};

	return names[type];
}
