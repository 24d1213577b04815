/*
 * Encodes one thread's control flow as Intel PT, the way hardware does when it
 * traces user mode only. It knows nothing of Valgrind, or of where its bytes go.
 */
#ifndef CAPTURE_RECORDER_ENCODER_H
#define CAPTURE_RECORDER_ENCODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	SINK_MIN_ROOM = 128,
	RETURN_STACK_DEPTH = 64,
};

/* Between the encoder's calls, and in refill, next is at the end of a packet. */
struct sink {
	uint8_t *next;
	uint8_t *end;
	void (*refill)(struct sink *sink); /* makes room for at least SINK_MIN_ROOM bytes */
	uint64_t (*now)(void);             /* for TSC packets */
	ptrdiff_t psb_period;              /* in bytes */
};

/* Starts as zeros but for sink: paused, and owing a PSB. */
struct encoder {
	struct sink *sink;
	bool enabled;
	ptrdiff_t until_psb; /* in bytes */
	uint64_t last_ip;
	uint32_t outcomes; /* not yet written: a stop bit, then one bit a branch */
	uint32_t return_top;
	uint32_t return_count;
	uint64_t returns[RETURN_STACK_DEPTH];
};

/* The thread is about to run at ip. Does nothing unless it is paused. */
void encoder_resume(struct encoder *encoder, uint64_t ip);

/* The thread is stopped before the instruction at ip. Does nothing if it is paused. */
void encoder_interrupt(struct encoder *encoder, uint64_t ip);

/* Takes count words in the form of events.h. Some events pause the thread. */
void encoder_run(struct encoder *encoder, const uint64_t *events, size_t count);

#endif
