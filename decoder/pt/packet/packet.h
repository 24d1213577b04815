/* Reads Intel PT packets, as volume 3 of Intel's Software Developer's Manual defines them. */
#ifndef DECODER_PT_PACKET_PACKET_H
#define DECODER_PT_PACKET_PACKET_H

#include "decoder/pt/packet/psb_search.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum packet_type {
	PACKET_END, /* no bytes, or too few for the packet that begins here */
	PACKET_INVALID,
	PACKET_PAD,
	PACKET_TNT, /* short or long: the bits, oldest highest, under a stop bit */
	PACKET_TIP,
	PACKET_TIP_PGE,
	PACKET_TIP_PGD,
	PACKET_FUP,
	PACKET_MODE_EXEC,
	PACKET_MODE_TSX,
	PACKET_PSB,
	PACKET_PSBEND,
	PACKET_OVF,
	PACKET_STOP,
	PACKET_TSC,
	PACKET_TMA, /* CTC in bits 0-15, the fast counter in 24-32 */
	PACKET_MTC,
	PACKET_CYC,
	PACKET_CBR,
	PACKET_PIP,
	PACKET_VMCS,
	PACKET_MNT,
	PACKET_PTW,
	PACKET_EXSTOP,
	PACKET_MWAIT,
	PACKET_PWRE,
	PACKET_PWRX,
	/* Decoding skips the rest: event trace, trigger tracing, PEBS, and a TMA under SKZ84. */
	PACKET_CFE,
	PACKET_EVD,
	PACKET_TRIG,
	PACKET_BBP,
	PACKET_BIP,
	PACKET_BEP,
	PACKET_CORRUPT_TMA,
};

enum {
	PSB_SIZE = 16,
	TNT_EMPTY = 1, /* the stop bit alone */
	TNT_SHORT_BITS = 6,
	MODE_EXEC_64 = 1 << 0,
	MODE_EXEC_32 = 1 << 1,
	MODE_TSX_INSIDE = 1 << 0,
	MODE_TSX_ABORT = 1 << 1,
};

struct packet {
	enum packet_type type;
	uint8_t size;
	bool has_ip;    /* TIP and FUP: states an address. Others: a bound FUP follows */
	bool is_bound;  /* a FUP that only gives the address of an earlier packet, and is no
			   interrupt */
	uint64_t value; /* an address is whole, not compressed */
};

/* What earlier packets mean for those that follow. */
enum packet_context {
	IN_BLOCK_OF_4 = 1 << 0, /* after BBP, some TNT headers begin a BIP of this many bytes */
	IN_BLOCK_OF_8 = 1 << 1,
	BINDS_FUP = 1 << 2,
	AWAITS_POSITION = 1 << 3, /* after PSB or OVF, a FUP says where execution stands */
};

struct packet_stream {
	const uint8_t *at;
	const uint8_t *end;
	uint64_t last_ip;
	uint8_t context; /* enum packet_context; a TNT or TIP clears it */
	/* The errata that change the size of a packet. */
	bool skd007;
	bool skz84;
};

/* Reads the next packet. The stream does not advance at PACKET_END or PACKET_INVALID. */
struct packet packet_next(struct packet_stream *stream);

const char *packet_name(enum packet_type type);

static inline bool packet_is_skipped(enum packet_type type)
{
	return type >= PACKET_CFE;
}

/* Whether a packet tells of a branch, or of tracing going on or off. */
static inline bool packet_is_flow(enum packet_type type)
{
	return (type >= PACKET_TNT && type <= PACKET_TIP_PGD) || type == PACKET_OVF;
}

static inline bool is_short_tnt(uint8_t byte)
{
	return !(byte & 1) && byte > 2;
}

static inline bool is_cyc(uint8_t byte)
{
	return (byte & 3) == 3;
}

static inline bool is_tip(uint8_t byte)
{
	return (byte & 0x1f) == 0x0d;
}

static inline unsigned tnt_count(uint64_t tnt)
{
	return 63U - (unsigned)__builtin_clzll(tnt);
}

/* Removes the oldest `count` bits, and returns them as a TNT of their own. */
static inline uint64_t tnt_take(uint64_t *tnt, unsigned count)
{
	const unsigned left = tnt_count(*tnt) - count;
	const uint64_t taken = *tnt >> left;
	const uint64_t stop = UINT64_C(1) << left;

	*tnt = stop | (*tnt & (stop - 1));
	return taken;
}

/* Returns the address size that an IP packet's header states; 0 if it has none or is reserved. */
static inline unsigned ip_size(uint8_t header)
{
	return 0x08066420U >> (header >> 3 & 0x1c) & 0xf;
}

/* Decompresses an address. Any bytes of `payload` beyond the packet's size are ignored. */
static inline uint64_t ip_expand(uint8_t header, uint64_t payload, uint64_t last_ip)
{
	/* By the form of the address: the bits that it takes from the last address. */
	static const uint64_t kept[8] = {
		[1] = UINT64_MAX << 16,
		[2] = UINT64_MAX << 32,
		[4] = UINT64_MAX << 48,
	};
	const unsigned form = header >> 5;

	if (form == 3)
		return (uint64_t)((int64_t)(payload << 16) >> 16);
	return payload ^ ((payload ^ last_ip) & kept[form]);
}

/* Reads a packet's address. It must have one, and eight bytes after its header must be readable. */
static inline uint64_t ip_read(const uint8_t *packet, uint64_t last_ip)
{
	return ip_expand(*packet, word_at(packet + 1), last_ip);
}

#endif
