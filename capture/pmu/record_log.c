#include "capture/pmu/record_log.h"

#include <support/util.h>

#include "capture/common/records.h"

void record_log_add(struct record_log *log, const struct perf_event_header *record, uint64_t time)
{
	if (!vec_reserve(&log->bytes, record->size) ||
	    !vec_push(&log->entries, (struct record_log_entry){ time, log->bytes.count })) {
		log->is_out_of_memory = true;
		return;
	}
	memcpy(log->bytes.items + log->bytes.count, record, record->size);
	log->bytes.count += record->size;
}

size_t record_log_tail(const struct record_log *log, size_t size)
{
	if (size >= log->bytes.count)
		return 0;
	return vec_rank(&log->entries, offset, log->bytes.count - size - 1);
}

void record_log_trim(struct record_log *log, size_t limit)
{
	const size_t first = log->bytes.count > limit ? record_log_tail(log, limit / 4 * 3) : 0;
	struct record_log_entry kept;

	if (!first || first == log->entries.count)
		return;
	kept = log->entries.items[first];
	log->complete_since = MAX(log->complete_since, kept.time);
	log->bytes.count -= kept.offset;
	log->entries.count -= first;
	memmove(log->bytes.items, log->bytes.items + kept.offset, log->bytes.count);
	vec_each(entry, &log->entries)
		*entry = (struct record_log_entry){ entry[first].time,
						    entry[first].offset - kept.offset };
}

const struct perf_event_header *record_log_at(const struct record_log *log, size_t index)
{
	return (const void *)(log->bytes.items + log->entries.items[index].offset);
}

bool record_log_is_switch_in(const struct record_log *log, size_t index)
{
	const struct perf_event_header *record = record_log_at(log, index);

	return record->type == PERF_RECORD_ITRACE_START ||
	       (record->type == PERF_RECORD_SWITCH &&
		!(record->misc & PERF_RECORD_MISC_SWITCH_OUT));
}

bool record_log_write(const struct record_log *log, size_t first, uint64_t until,
		      struct bt_writer *writer, struct bt_error *error)
{
	if (log->is_out_of_memory)
		return bt_fail_no_memory(error);
	for (size_t i = first; i < log->entries.count; i++)
		if (log->entries.items[i].time <= until &&
		    !record_write(writer, record_log_at(log, i), error))
			return false;
	return true;
}

void record_log_free(struct record_log *log)
{
	vec_free(&log->bytes);
	vec_free(&log->entries);
}
