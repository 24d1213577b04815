/*
 * Tracks the time from a trace's timing packets. TSC sets the clock, MTC advances it in steps of
 * the crystal clock, and CYC with CBR estimates the time between those. Without CBR, calibration.h
 * finds the rate. The clock never runs backwards.
 */
#ifndef DECODER_PT_PACKET_CLOCK_H
#define DECODER_PT_PACKET_CLOCK_H

#include "decoder/perfdata/tsc.h"
#include "decoder/pt/packet/packet.h"

#include <btplug/history.h>
#include <support/util.h>

struct clock_config {
	bool converts; /* ticks can be converted to perf's time */
	struct tsc_conversion tsc;
	uint8_t mtc_shift;
	uint8_t nominal_ratio;
	uint32_t tsc_per_ctc[2]; /* numerator and denominator */
	uint32_t tsc_per_cycle;  /* until a CBR packet or calibration gives a better value */
};

struct clock {
	const struct clock_config *config;
	uint64_t reference; /* a nearby TSC value; supplies the top byte, which packets lack */
	uint64_t limit;     /* the time at which the next segment begins */
	bool has_tsc;
	uint64_t tsc;
	uint64_t cycles;        /* since `tsc` */
	uint32_t tsc_per_cycle; /* in 65536ths */
	uint64_t aligned_tsc;   /* at the crystal tick that TMA named */
	uint64_t ticks;         /* since then */
	uint32_t ctc;
	uint32_t ctc_mask; /* the bits of `ctc` that are known; 0 before a TMA */
	uint64_t latest;
	bool needs_calibration; /* cycles give the time, and no CBR packet has given their rate */
};

static inline void clock_apply_mtc(struct clock *clock, uint8_t mtc)
{
	const struct clock_config *config = clock->config;
	const uint32_t mask = (0x100U << config->mtc_shift) - 1;
	const uint32_t ctc = (uint32_t)mtc << config->mtc_shift;

	if (!clock->ctc_mask || !config->tsc_per_ctc[1])
		return;
	clock->ticks += (ctc - clock->ctc) & clock->ctc_mask & mask;
	clock->ctc = ctc;
	clock->ctc_mask = mask;
	clock->tsc =
		clock->aligned_tsc + clock->ticks * config->tsc_per_ctc[0] / config->tsc_per_ctc[1];
	clock->cycles = 0;
}

bool clock_apply_timing(struct clock *clock, const struct packet *packet);

/*
 * Applies a TSC, TMA, MTC or CBR packet, and returns false for any other. The caller adds CYC. Most
 * packets are about branches, and need no call.
 */
static inline bool clock_apply(struct clock *clock, const struct packet *packet)
{
	return packet->type >= PACKET_TSC && clock_apply_timing(clock, packet);
}

/* Whether a packet states the time. An MTC does so only after a TMA. */
static inline bool clock_is_set_by(const struct clock *clock, const struct packet *packet)
{
	return packet->type == PACKET_TSC ||
	       (packet->type == PACKET_MTC && clock->ctc_mask && clock->config->tsc_per_ctc[1]);
}

/* Estimates the current TSC value from the last timing packet and the cycles since. */
static inline uint64_t clock_tsc(const struct clock *clock)
{
	return clock->tsc + (clock->cycles * clock->tsc_per_cycle >> 16);
}

/* Returns the current time in nanoseconds, or BT_NO_TIME. */
static inline uint64_t clock_time(struct clock *clock)
{
	const struct clock_config *config = clock->config;
	uint64_t time;

	if (!clock->has_tsc || !config->converts)
		return BT_NO_TIME;
	time = tsc_to_time(&config->tsc, clock_tsc(clock));
	time = MIN(time, clock->limit);
	clock->latest = MAX(clock->latest, time);
	return clock->latest;
}

#endif
