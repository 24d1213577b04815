#include "capture/pmu/record_log.h"

#include <support/util.h>

#include "capture/common/records.h"

void journal_add(struct journal *journal, const struct perf_event_header *record, uint64_t time)
{
	if (!vec_reserve(&journal->bytes, record->size) ||
	    !vec_push(&journal->entries, (struct journal_entry){ time, journal->bytes.count })) {
		journal->whole_since = MAX(journal->whole_since, time + 1);
		return;
	}
	memcpy(journal->bytes.items + journal->bytes.count, record, record->size);
	journal->bytes.count += record->size;
}

size_t journal_tail(const struct journal *journal, size_t size)
{
	if (size >= journal->bytes.count)
		return 0;
	return vec_rank(&journal->entries, offset, journal->bytes.count - size - 1);
}

void journal_bound(struct journal *journal, size_t limit)
{
	const size_t first =
		journal->bytes.count > limit ? journal_tail(journal, limit / 4 * 3) : 0;
	struct journal_entry kept;

	if (!first || first == journal->entries.count)
		return;
	kept = journal->entries.items[first];
	journal->whole_since = MAX(journal->whole_since, kept.time);
	journal->bytes.count -= kept.offset;
	journal->entries.count -= first;
	memmove(journal->bytes.items, journal->bytes.items + kept.offset, journal->bytes.count);
	vec_each(entry, &journal->entries)
		*entry = (struct journal_entry){ entry[first].time,
						 entry[first].offset - kept.offset };
}

const struct perf_event_header *journal_record(const struct journal *journal, size_t index)
{
	return (const void *)(journal->bytes.items + journal->entries.items[index].offset);
}

bool journal_is_arrival(const struct journal *journal, size_t index)
{
	const struct perf_event_header *record = journal_record(journal, index);

	return record->type == PERF_RECORD_ITRACE_START ||
	       (record->type == PERF_RECORD_SWITCH &&
		!(record->misc & PERF_RECORD_MISC_SWITCH_OUT));
}

bool journal_write(const struct journal *journal, size_t first, struct bt_writer *writer,
		   struct bt_error *error)
{
	for (size_t i = first; i < journal->entries.count; i++)
		if (!record_write(writer, journal_record(journal, i), error))
			return false;
	return true;
}

void journal_free(struct journal *journal)
{
	vec_free(&journal->bytes);
	vec_free(&journal->entries);
}
