/*
 * Parses the lines of `perf script -F brstack`, which may have any other fields too. The text does
 * not say which fields were chosen, so a column is used only if its form or position is
 * unambiguous.
 */
#ifndef DECODER_PERFDATA_SCRIPT_PARSER_H
#define DECODER_PERFDATA_SCRIPT_PARSER_H

#include "decoder/perfdata/record.h"

enum {
	MAX_SCRIPT_ENTRIES = 2048 /* in a line */
};

/* The columns that precede a line's branch stack or record. */
struct script_columns {
	struct perf_origin origin; /* the pid is unknown unless it came with the tid */
	const char *comm;          /* or NULL */
	const char *event;         /* not terminated; or NULL */
	size_t event_length;
	bool has_ip;
	uint64_t ip;
};

enum script_line_type {
	SCRIPT_OTHER,   /* a blank line, a comment, or an unused record */
	SCRIPT_HEADING, /* columns alone: a call chain and the stack may follow */
	SCRIPT_FRAME,   /* one frame of a call chain */
	SCRIPT_STACK,
	SCRIPT_MMAP,
	SCRIPT_FORK,
	SCRIPT_COUNT, /* how often the next sample occurred, in llvm-profgen's aggregated text */
};

struct script_line {
	enum script_line_type type;
	bool damaged; /* a damaged stack keeps the entries before the damage */
	struct script_columns columns;
	uint64_t count;
	struct perf_mmap mmap;
	struct bt_thread child;
	struct bt_thread parent;
	VEC(struct bt_stack_entry) entries; /* reused from line to line */
};

/*
 * Parses one line. Modifies `text`, and `line` points into it. Returns false on allocation failure.
 */
bool script_parse_line(char *text, struct script_line *line);

#endif
