#include "capture/pmu/ring.h"

#include <sys/mman.h>

#include <support/util.h>

#include "capture/common/records.h"

enum {
	PAGE = 4096,
	MAX_PADDING = 512, /* no real trace has this many PAD bytes in a row */
};

bool ring_map(struct ring *ring, int fd, struct ring_shape shape)
{
	const size_t size = PAGE + shape.data_size;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return false;
	*ring = (struct ring){ shape, memory, NULL };
	if (!shape.aux_size)
		return true;
	ring->control->aux_offset = size;
	ring->control->aux_size = shape.aux_size;
	/* The kernel overwrites a ring that is mapped read-only. */
	memory = mmap(NULL, shape.aux_size, shape.overwrites ? PROT_READ : PROT_READ | PROT_WRITE,
		      MAP_SHARED, fd, (off_t)size);
	if (memory != MAP_FAILED)
		ring->aux = memory;
	return ring->aux;
}

void ring_unmap(struct ring *ring)
{
	if (ring->aux)
		munmap(ring->aux, ring->shape.aux_size);
	if (ring->control)
		munmap(ring->control, PAGE + ring->shape.data_size);
	*ring = (struct ring){ 0 };
}

static void copy_out(const uint8_t *ring, size_t ring_size, uint64_t position, void *copy,
		     size_t size)
{
	const size_t offset = position & (ring_size - 1), first = MIN(size, ring_size - offset);

	memcpy(mempcpy(copy, ring + offset, first), ring, size - first);
}

bool ring_drain(struct ring *ring, void (*visit)(void *context, struct perf_event_header *record),
		void *context)
{
	const uint8_t *data = (const uint8_t *)ring->control + PAGE;
	const size_t size = ring->shape.data_size;
	const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	const uint64_t tail = ring->control->data_tail;
	_Alignas(uint64_t) struct record record;
	uint64_t reached;

	for (uint64_t position = tail; position < head; position += record.header.size) {
		copy_out(data, size, position, &record.header, sizeof(record.header));
		if (record.header.size < sizeof(record.header))
			break;
		if (record.header.size > sizeof(record))
			continue;
		copy_out(data, size, position, &record, record.header.size);
		visit(context, &record.header);
	}
	reached = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
	return reached - tail + sizeof(record) < size;
}

bool ring_read_clock(const struct ring *ring, struct ring_clock *clock)
{
	const volatile struct perf_event_mmap_page *page = ring->control;
	uint32_t sequence;
	bool is_tsc;

	do {
		sequence = page->lock;
		*clock = (struct ring_clock){ page->time_zero, page->time_mult, page->time_shift };
		is_tsc = page->cap_user_time_zero;
	} while (page->lock != sequence);
	return is_tsc;
}

uint64_t ring_clock_time(const struct ring_clock *clock, uint64_t tsc)
{
	return clock->zero + (uint64_t)((unsigned __int128)tsc * clock->multiplier >> clock->shift);
}

static uint64_t aux_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->aux_head, __ATOMIC_ACQUIRE);
}

/*
 * In overwrite mode, PT's aux_head is an offset that does not count wraps. The ring starts as
 * zeroes, so a nonzero byte after the head shows that it has wrapped.
 */
bool ring_aux_has_wrapped(const struct ring *ring)
{
	const size_t size = ring->shape.aux_size;

	if (!ring->aux || !ring->shape.overwrites)
		return false;
	for (size_t i = MAX(aux_head(ring) & (size - 1), size - MAX_PADDING); i < size; i++)
		if (ring->aux[i])
			return true;
	return false;
}

struct ring_span ring_aux_span(const struct ring *ring)
{
	const uint64_t head = aux_head(ring), offset = head & (ring->shape.aux_size - 1);

	if (!ring->shape.overwrites)
		return (struct ring_span){ ring->control->aux_tail, head };
	if (ring_aux_has_wrapped(ring))
		return (struct ring_span){ offset, offset + ring->shape.aux_size };
	return (struct ring_span){ 0, offset };
}

void ring_aux_copy(const struct ring *ring, struct ring_span span, uint8_t *copy)
{
	copy_out(ring->aux, ring->shape.aux_size, span.begin, copy, span.end - span.begin);
}

static void *allocate_zeroes(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

bool ring_detach(struct ring *ring)
{
	struct ring copy = { ring->shape, allocate_zeroes(PAGE + ring->shape.data_size),
			     ring->aux ? allocate_zeroes(ring->shape.aux_size) : NULL };

	if (!copy.control || (ring->aux && !copy.aux)) {
		ring_unmap(&copy);
		return false;
	}
	*copy.control = *ring->control;
	copy.control->data_head = copy.control->data_tail;
	/* Pages that the trace never reached stay untouched, and take no memory. */
	if (ring->aux)
		memcpy(copy.aux, ring->aux, MIN(ring_aux_span(ring).end, ring->shape.aux_size));
	ring_unmap(ring);
	*ring = copy;
	return true;
}

void ring_aux_release(struct ring *ring, uint64_t position)
{
	__atomic_store_n(&ring->control->aux_tail, position, __ATOMIC_RELEASE);
}
