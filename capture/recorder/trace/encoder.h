/*
 * Encodes one thread's control flow as Intel PT, as hardware does when it traces user mode
 * only. The encoder is independent of Valgrind, and writes its packets to a sink.
 */
#ifndef CAPTURE_RECORDER_TRACE_ENCODER_H
#define CAPTURE_RECORDER_TRACE_ENCODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/recorder/trace/events.h"

enum {
	SINK_MIN_ROOM = 128,
	RETURN_STACK_DEPTH = 64,
	SHORTEST_SEGMENT = 256, /* in bytes; a PSB+ takes about 35 */
	STOPS_PER_SEGMENT = 8,
};

/* A buffer for packets. Between calls of the encoder, and in refill, `next` ends a packet. */
struct sink {
	uint8_t *next;
	uint8_t *end;
	void (*refill)(struct sink *sink); /* makes room for at least SINK_MIN_ROOM bytes */
	uint64_t (*now)(void);             /* for TSC packets */
	ptrdiff_t psb_period;              /* in bytes */
	/*
	 * Takes the events for the shadow stack, in step with the packets. NULL if there are none.
	 */
	void (*follow_stack)(struct sink *sink, enum event_kind kind, uint64_t call, uint64_t sp);
};

/* Zero-initialize it and set `sink`. The encoder starts paused, and writes a PSB first. */
struct encoder {
	struct sink *sink;
	uint64_t time; /* of the last TSC packet */
	bool enabled;
	ptrdiff_t until_psb; /* in bytes */
	uint64_t last_ip;
	uint32_t outcomes; /* pending TNT bits: a stop bit, then one bit for each branch */
	uint32_t return_top;
	uint32_t return_count;
	uint64_t returns[RETURN_STACK_DEPTH];
};

/* Enables tracing at `ip`, where the thread is about to run. Does nothing unless paused. */
void encoder_resume(struct encoder *encoder, uint64_t ip);

/* Pauses tracing before the instruction at `ip`. Does nothing if already paused. */
void encoder_interrupt(struct encoder *encoder, uint64_t ip);

/*
 * Notes a stop in the debugger, which decodes the last segments at each hit of a breakpoint. To
 * keep those short, a PSB follows the next packet, unless the segment has few bytes and few stops.
 */
void encoder_note_stop(struct encoder *encoder);

/* Encodes `count` words in the format of events.h. System calls and traps pause tracing. */
void encoder_run(struct encoder *encoder, const uint64_t *events, size_t count);

#endif
