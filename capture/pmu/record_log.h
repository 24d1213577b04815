/* Records in the order that they came, with their times. All zeroes is an empty journal. */
#ifndef CAPTURE_PMU_RECORD_LOG_H
#define CAPTURE_PMU_RECORD_LOG_H

#include <btplug/writer.h>
#include <support/vec.h>

struct record_log {
	VEC(uint8_t) bytes;
	VEC(struct record_log_entry {
		uint64_t time;
		uint64_t offset;
	}) entries;
	uint64_t complete_since; /* records from before this time are missing */
};

/* When memory is short, the record counts as missing. */
void record_log_add(struct record_log *log, const struct perf_event_header *record, uint64_t time);

/* If it holds more than `limit` bytes, forgets the oldest records, with some room to spare. */
void record_log_trim(struct record_log *log, size_t limit);

/* The index of the first record that lies within the last `size` bytes. */
size_t record_log_tail(const struct record_log *log, size_t size);

const struct perf_event_header *record_log_at(const struct record_log *log, size_t index);

/* Whether that record says that a thread has come onto the CPU. */
bool record_log_is_switch_in(const struct record_log *log, size_t index);

bool record_log_write(const struct record_log *log, size_t first, struct bt_writer *writer,
		      struct bt_error *error);

/* Leaves no records, and `whole_since` as it was. */
void record_log_free(struct record_log *log);

#endif
