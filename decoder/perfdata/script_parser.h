/*
 * The text that `perf script -F brstack` prints, with whatever other fields.
 * Nothing says which those were, so a column is taken only where its form or
 * its place leaves no doubt.
 */
#ifndef DECODER_PERFDATA_SCRIPT_PARSER_H
#define DECODER_PERFDATA_SCRIPT_PARSER_H

#include "decoder/perfdata/record.h"

enum {
	MAX_SCRIPT_ENTRIES = 2048 /* in a line */
};

/* What stands before a line's branch stack or record. */
struct script_columns {
	struct perf_origin origin; /* the pid is unknown unless it came with the tid */
	const char *comm;          /* or NULL */
	bool has_ip;
	uint64_t ip;
};

enum script_line_type {
	SCRIPT_OTHER,   /* blank, a comment, or a record of no use */
	SCRIPT_HEADING, /* columns alone: a call chain and the stack may follow */
	SCRIPT_FRAME,   /* of a call chain */
	SCRIPT_STACK,
	SCRIPT_MMAP,
	SCRIPT_FORK,
};

struct script_line {
	enum script_line_type type;
	bool damaged; /* a stack then has the entries before the damage */
	struct script_columns columns;
	struct perf_mmap mmap;
	struct bt_thread child;
	struct bt_thread parent;
	VEC(struct bt_stack_entry) entries; /* reused from line to line */
};

/* Cuts the text up, and points into it. False if memory is short. */
bool script_parse_line(char *text, struct script_line *line);

#endif
