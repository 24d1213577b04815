/*
 * A list of perf records in the order of their arrival, each with its time. Zero-initialize to get
 * an empty log.
 */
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
	bool is_out_of_memory;   /* a record could not be added, so record_log_write fails */
};

/* Appends a copy of the record. On allocation failure, sets `is_out_of_memory`. */
void record_log_add(struct record_log *log, const struct perf_event_header *record, uint64_t time);

/* If the log holds more than `limit` bytes, drops the oldest records down to 3/4 of `limit`. */
void record_log_trim(struct record_log *log, size_t limit);

/* Returns the index of the first record that lies within the last `size` bytes. */
size_t record_log_tail(const struct record_log *log, size_t size);

const struct perf_event_header *record_log_at(const struct record_log *log, size_t index);

/* Returns true if the record says that a thread has been switched onto the CPU. */
bool record_log_is_switch_in(const struct record_log *log, size_t index);

/* Writes the records from index `first` on, except those later than `until`. */
bool record_log_write(const struct record_log *log, size_t first, uint64_t until,
		      struct bt_writer *writer, struct bt_error *error);

/* Frees the records. The log can be used again, and keeps its other members. */
void record_log_free(struct record_log *log);

#endif
