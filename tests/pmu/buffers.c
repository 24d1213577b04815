/* The kernel's side of the rings. */
#include <support/util.h>

#include "tests/pmu/simulator.h"

enum {
	AUX_RESERVE = 256 /* more than one instruction can fill */
};

static void copy_in(uint8_t *ring, size_t ring_size, uint64_t *position, const void *data,
		    size_t size)
{
	for (size_t i = 0; i < size; i++)
		ring[(*position)++ % ring_size] = ((const uint8_t *)data)[i];
}

static void wake(const struct sim_buffer *buffer)
{
	for (const struct sim_event *event = sim_events; event < sim_events + SIM_MAX_EVENTS;
	     event++) {
		char byte = 0;

		if (!event->is_open || event->buffer != buffer || event->waker < 0)
			continue;
		MUST(read(event->fd, &byte, 1) <= 1 && write(event->waker, &byte, 1) == 1);
	}
}

static bool put_record(struct sim_event *event, const struct sim_thread *thread,
		       struct perf_event_header header, const void *body, size_t size)
{
	struct sim_buffer *buffer = event->buffer;
	struct perf_event_mmap_page *control = buffer->control;
	uint8_t *data = (uint8_t *)control + SIM_PAGE;
	const struct pmu_sample_id sample_id = { thread->pid, thread->tid, __builtin_ia32_rdtsc(),
						 event->cpu, 1000 + event->fd };
	const size_t tail_size = header.type == PERF_RECORD_SAMPLE ? 0 : sizeof(sample_id);
	uint64_t head = control->data_head;

	header.size = sizeof(header) + size + tail_size;
	if (head + header.size - __atomic_load_n(&control->data_tail, __ATOMIC_ACQUIRE) >=
	    buffer->data_size)
		return false;
	copy_in(data, buffer->data_size, &head, &header, sizeof(header));
	copy_in(data, buffer->data_size, &head, body, size);
	copy_in(data, buffer->data_size, &head, &sample_id, tail_size);
	__atomic_store_n(&control->data_head, head, __ATOMIC_RELEASE);
	if (head - buffer->woken_at > event->attr.wakeup_watermark) {
		buffer->woken_at = head;
		wake(buffer);
	}
	return true;
}

void sim_emit(struct sim_event *event, const struct sim_thread *thread, uint32_t type,
	      uint16_t misc, const void *body, size_t size)
{
	struct sim_buffer *buffer = event->buffer;
	const uint64_t lost[] = { 1000 + event->fd, buffer->lost };

	if (buffer->lost &&
	    put_record(event, thread, (struct perf_event_header){ PERF_RECORD_LOST, 0, 0 }, lost,
		       sizeof(lost)))
		buffer->lost = 0;
	if (buffer->lost ||
	    !put_record(event, thread, (struct perf_event_header){ type, misc, 0 }, body, size))
		buffer->lost++;
}

void sim_publish(struct sim_buffer *buffer)
{
	if (buffer->aux)
		__atomic_store_n(&buffer->control->aux_head,
				 buffer->overwrites ? buffer->aux_written % buffer->aux_size
						    : buffer->aux_written,
				 __ATOMIC_RELEASE);
}

void sim_trace(struct sim_event *event, const struct sim_thread *thread, const uint8_t *bytes,
	       size_t size)
{
	struct sim_buffer *buffer = event->buffer;
	const uint64_t head = buffer->control->aux_head;
	const uint64_t tail = __atomic_load_n(&buffer->control->aux_tail, __ATOMIC_ACQUIRE);
	const bool is_full =
		!buffer->overwrites && buffer->aux_written + AUX_RESERVE - tail > buffer->aux_size;
	const uint64_t truncation[] = { head, buffer->aux_written - head, PERF_AUX_FLAG_TRUNCATED };

	if (!is_full)
		copy_in(buffer->aux, buffer->aux_size, &buffer->aux_written, bytes, size);
	if (is_full && event->is_enabled) {
		sim_emit(event, thread, PERF_RECORD_AUX, 0, truncation, sizeof(truncation));
		event->is_enabled = false;
	}
	if (!buffer->overwrites &&
	    (is_full || buffer->aux_written - head >= buffer->aux_size / 2)) {
		sim_publish(buffer);
		wake(buffer);
	}
}
