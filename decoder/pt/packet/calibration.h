/*
 * Finds how long a cycle takes where no CBR packet says so. It reads ahead to the next MTC or TSC
 * packet, and divides the time until then by the cycles until then.
 */
#ifndef DECODER_PT_PACKET_CALIBRATION_H
#define DECODER_PT_PACKET_CALIBRATION_H

#include "decoder/pt/packet/clock.h"

/*
 * Call this when a TSC or MTC packet has set the clock; `packets` are those after it. `end_tsc`, if
 * not NULL, is the time at their end. An interval that cannot be measured keeps the last rate.
 */
void clock_calibrate(struct clock *clock, struct packet_stream packets, const uint64_t *end_tsc);

/*
 * Returns the first rate that can be measured, as in struct clock, or 0 if none is needed or found.
 */
uint32_t first_tsc_per_cycle(const struct clock_config *config, struct packet_stream packets);

#endif
