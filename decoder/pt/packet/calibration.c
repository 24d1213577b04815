#include "decoder/pt/packet/calibration.h"

static void set_rate(struct clock *clock, uint64_t end_tsc, uint64_t cycles)
{
	const uint64_t ticks = end_tsc - clock->tsc;

	if (cycles && end_tsc > clock->tsc && ticks <= UINT64_MAX >> 16 &&
	    (ticks << 16) / cycles <= UINT32_MAX)
		clock->tsc_per_cycle = (uint32_t)((ticks << 16) / cycles);
}

void clock_calibrate(struct clock *clock, struct packet_stream packets, const uint64_t *end_tsc)
{
	struct clock ahead = *clock;
	uint64_t cycles = 0;
	/*
	 * A TSC packet also follows a sleep or a context switch, in which no cycles were counted.
	 */
	bool may_have_stopped = false;
	struct packet packet;

	while ((packet = packet_next(&packets)).size) {
		const bool sets_time = clock_is_set_by(&ahead, &packet);

		clock_apply(&ahead, &packet);
		if (sets_time && (packet.type == PACKET_MTC || !may_have_stopped))
			set_rate(clock, ahead.tsc, cycles);
		if (sets_time || !ahead.needs_calibration || packet.type == PACKET_OVF)
			return;
		if (packet.type == PACKET_CYC)
			cycles += packet.value;
		if (packet.type == PACKET_TIP_PGE)
			may_have_stopped = false;
		may_have_stopped |= packet.type == PACKET_TIP_PGD || packet.type == PACKET_EXSTOP;
	}
	if (end_tsc && packet.type == PACKET_END)
		set_rate(clock, *end_tsc, cycles);
}

uint32_t first_tsc_per_cycle(const struct clock_config *config, struct packet_stream packets)
{
	struct clock clock = { .config = config, .needs_calibration = true };
	struct packet packet;

	while (clock.needs_calibration && !clock.tsc_per_cycle &&
	       (packet = packet_next(&packets)).size) {
		const bool sets_time = clock_is_set_by(&clock, &packet);

		clock_apply(&clock, &packet);
		if (sets_time)
			clock_calibrate(&clock, packets, NULL);
	}
	return clock.needs_calibration ? clock.tsc_per_cycle : 0;
}
