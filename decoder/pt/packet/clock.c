#include "decoder/pt/packet/clock.h"

#include <support/util.h>

enum {
	TSC_PACKET_BITS = 56,
	TMA_CTC_MASK = 0xffff,
};

static void set_tsc(struct clock *clock, uint64_t low)
{
	const uint64_t period = UINT64_C(1) << TSC_PACKET_BITS;
	const uint64_t ahead = (low - clock->reference) & (period - 1);
	const uint64_t later = clock->reference + ahead;

	clock->tsc = ahead > period / 2 && later >= period ? later - period : later;
	clock->has_tsc = true;
	clock->cycles = 0;
	clock->ctc_mask = 0;
}

bool clock_apply_timing(struct clock *clock, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_MTC:
		clock_apply_mtc(clock, (uint8_t)packet->value);
		return true;
	case PACKET_TSC:
		set_tsc(clock, packet->value);
		return true;
	case PACKET_TMA:
		clock->aligned_tsc = clock->tsc - (packet->value >> 24 & 0x1ff);
		clock->ticks = 0;
		clock->ctc = packet->value & TMA_CTC_MASK;
		clock->ctc_mask = TMA_CTC_MASK;
		return true;
	case PACKET_CBR:
		if (!packet->value || !clock->config->nominal_ratio)
			return true;
		clock->tsc = clock_tsc(clock);
		clock->cycles = 0;
		clock->tsc_per_cycle =
			(uint32_t)(((uint64_t)clock->config->nominal_ratio << 16) / packet->value);
		clock->needs_calibration = false;
		return true;
	default:
		return false;
	}
}
