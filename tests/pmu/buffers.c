/* The kernel's side of the rings. */
#include <support/util.h>

#include "tests/pmu/simulator.h"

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

		if (!event->references || event->fd < 0 || event->buffer != buffer ||
		    event->waker < 0)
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
	const struct pmu_sample_id sample_id = { thread->pid, thread->tid, sim_now, event->cpu,
						 sim_id(event) };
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
	if (head - buffer->woken_at > buffer->watermark) {
		buffer->woken_at = head;
		wake(buffer);
	}
	return true;
}

void sim_emit(struct sim_event *event, const struct sim_thread *thread, uint32_t type,
	      uint16_t misc, const void *body, size_t size)
{
	struct sim_buffer *buffer = event->buffer;
	const uint64_t lost[] = { sim_id(event), buffer ? buffer->lost : 0 };

	if (!buffer)
		return;
	if (buffer->lost &&
	    put_record(event, thread, (struct perf_event_header){ PERF_RECORD_LOST, 0, 0 }, lost,
		       sizeof(lost)))
		buffer->lost = 0;
	if (buffer->lost ||
	    !put_record(event, thread, (struct perf_event_header){ type, misc, 0 }, body, size))
		buffer->lost++;
}

static void truncate_aux(struct sim_event *event, const struct sim_thread *thread)
{
	const uint64_t head = event->buffer->control->aux_head;
	const uint64_t record[] = { head, event->buffer->aux_written - head,
				    PERF_AUX_FLAG_TRUNCATED };

	sim_aux_end(event->buffer);
	sim_emit(event, thread, PERF_RECORD_AUX, 0, record, sizeof(record));
	event->is_enabled = false;
	wake(event->buffer);
}

/*
 * The ring consists of regions as large as the watermark, and the hardware can stop only at the
 * end of a region. The driver chooses that region now, and does not see what is freed later.
 */
void sim_aux_begin(struct sim_event *event, const struct sim_thread *thread)
{
	struct sim_buffer *buffer = event->buffer;
	const uint64_t tail = __atomic_load_n(&buffer->control->aux_tail, __ATOMIC_ACQUIRE);

	buffer->aux_stop =
		(tail + buffer->aux_size) / buffer->aux_watermark * buffer->aux_watermark;
	if (!buffer->overwrites && buffer->aux_stop <= buffer->aux_written)
		truncate_aux(event, thread);
}

void sim_aux_end(const struct sim_buffer *buffer)
{
	__atomic_store_n(&buffer->control->aux_head,
			 buffer->overwrites ? buffer->aux_written % buffer->aux_size
					    : buffer->aux_written,
			 __ATOMIC_RELEASE);
}

void sim_aux_write(struct sim_event *event, const struct sim_thread *thread, uint8_t byte)
{
	struct sim_buffer *buffer = event->buffer;

	if (!event->is_enabled)
		return;
	copy_in(buffer->aux, buffer->aux_size, &buffer->aux_written, &byte, 1);
	if (buffer->overwrites || buffer->aux_written % buffer->aux_watermark)
		return;
	if (buffer->aux_written == buffer->aux_stop) {
		truncate_aux(event, thread);
		return;
	}
	sim_aux_end(event->buffer);
	sim_aux_begin(event, thread);
	wake(buffer);
}
