/* The memory that the kernel shares for one CPU: a ring of records and, for PT, an AUX ring. */
#ifndef CAPTURE_PMU_RING_H
#define CAPTURE_PMU_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring_shape {
	size_t data_size; /* a power of two, and whole pages */
	size_t aux_size;  /* likewise, or 0 */
	bool overwrites;  /* applies to the AUX ring; the data ring never overwrites */
};

/* Zero-initialize to get an unmapped ring. */
struct ring {
	struct ring_shape shape;
	struct perf_event_mmap_page *control;
	uint8_t *aux;
};

/* How the kernel turns TSC values into the times of its records. */
struct ring_clock {
	uint64_t zero;
	uint32_t multiplier;
	uint16_t shift;
};

/*
 * A range in the stream of all bytes written. A byte's offset is its position modulo the ring size.
 */
struct ring_span {
	uint64_t begin;
	uint64_t end;
};

/* Returns false and sets errno on failure. Call ring_unmap in either case. */
bool ring_map(struct ring *ring, int fd, struct ring_shape shape);
void ring_unmap(struct ring *ring);

/*
 * Replaces the kernel's memory by a private copy, which can be read as before. The events must
 * be disabled, and the records drained. Returns false, and changes nothing, on allocation failure.
 */
bool ring_detach(struct ring *ring);

/*
 * Passes a copy of each new record to `visit`, and frees the space for the kernel. Returns false if
 * the ring was so full that later records may have been lost.
 */
bool ring_drain(struct ring *ring, void (*visit)(void *context, struct perf_event_header *record),
		void *context);

/* Returns false if the kernel's clock is not the TSC. */
bool ring_read_clock(const struct ring *ring, struct ring_clock *clock);
uint64_t ring_clock_time(const struct ring_clock *clock, uint64_t tsc);

/* Returns what the AUX ring holds. In overwrite mode, this is valid only while tracing is off. */
struct ring_span ring_aux_span(const struct ring *ring);
bool ring_aux_has_wrapped(const struct ring *ring);
void ring_aux_copy(const struct ring *ring, struct ring_span span, uint8_t *copy);

/* Lets the kernel reuse the bytes before `position`. */
void ring_aux_release(struct ring *ring, uint64_t position);

#endif
