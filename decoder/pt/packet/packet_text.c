#include "decoder/pt/packet/packet_text.h"

#include <inttypes.h>
#include <stdio.h>

static void describe_tnt(uint64_t tnt, char *text)
{
	while (tnt != TNT_EMPTY)
		*text++ = tnt_take(&tnt, 1) & 1 ? 'T' : 'N';
	*text = '\0';
}

void describe_packet(const struct packet *packet, char *text, size_t size)
{
	static const char *const modes[] = { "16-bit", "64-bit", "32-bit", "reserved" };
	static const char *const transactions[] = { "outside", "inside", "aborted", "reserved" };
	const uint64_t value = packet->value;

	*text = '\0';
	switch (packet->type) {
	case PACKET_TNT:
		describe_tnt(value, text);
		break;
	case PACKET_TIP:
	case PACKET_TIP_PGE:
	case PACKET_TIP_PGD:
	case PACKET_FUP:
		if (packet->has_ip)
			snprintf(text, size, "0x%" PRIx64, value);
		break;
	case PACKET_MODE_EXEC:
	case PACKET_MODE_TSX:
		snprintf(text, size, "%s",
			 (packet->type == PACKET_MODE_EXEC ? modes : transactions)[value]);
		break;
	case PACKET_TMA:
		snprintf(text, size, "ctc=0x%" PRIx64 " fc=0x%" PRIx64, value & 0xffff,
			 value >> 24 & 0x1ff);
		break;
	case PACKET_CORRUPT_TMA:
		snprintf(text, size, "corrupt, with a stray byte (erratum SKZ84)");
		break;
	case PACKET_PIP:
		snprintf(text, size, "cr3=0x%" PRIx64 "%s", value >> 1 << 5,
			 value & 1 ? " guest" : "");
		break;
	case PACKET_CYC:
	case PACKET_CBR:
		snprintf(text, size, "%" PRIu64, value);
		break;
	default:
		if (packet->type >= PACKET_TSC && packet->type != PACKET_EXSTOP &&
		    packet->type != PACKET_BEP)
			snprintf(text, size, "0x%" PRIx64, value);
		break;
	}
}
