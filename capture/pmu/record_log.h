/* Records in the order that they came, with their times. All zeroes is an empty journal. */
#ifndef CAPTURE_PMU_RECORD_LOG_H
#define CAPTURE_PMU_RECORD_LOG_H

#include <btplug/writer.h>
#include <support/vec.h>

struct journal {
	VEC(uint8_t) bytes;
	VEC(struct journal_entry {
		uint64_t time;
		uint64_t offset;
	}) entries;
	uint64_t whole_since; /* records from before this time are missing */
};

/* When memory is short, the record counts as missing. */
void journal_add(struct journal *journal, const struct perf_event_header *record, uint64_t time);

/* If it holds more than `limit` bytes, forgets the oldest records, with some room to spare. */
void journal_bound(struct journal *journal, size_t limit);

/* The index of the first record that lies within the last `size` bytes. */
size_t journal_tail(const struct journal *journal, size_t size);

const struct perf_event_header *journal_record(const struct journal *journal, size_t index);

/* Whether that record says that a thread has come onto the CPU. */
bool journal_is_arrival(const struct journal *journal, size_t index);

bool journal_write(const struct journal *journal, size_t first, struct bt_writer *writer,
		   struct bt_error *error);

/* Leaves no records, and `whole_since` as it was. */
void journal_free(struct journal *journal);

#endif
