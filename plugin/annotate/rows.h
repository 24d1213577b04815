/* The rows of annotate: a function's instructions, or its source lines. */
#ifndef PLUGIN_ANNOTATE_ROWS_H
#define PLUGIN_ANNOTATE_ROWS_H

#include "plugin/rankings/profile_view.h"
#include "plugin/view/place_text.h"
#include "plugin/view/source_text.h"

#include <btplug/annotation.h>

enum {
	HOT_PERCENT = 5
};

struct annotated_row {
	struct bt_annotated sum; /* of a line: its first instruction, with the counts of all */
	struct bt_line line;
	uint64_t weight;  /* samples, or instructions */
	uint64_t decided; /* executions of conditional branches */
	uint64_t taken;   /* by those */
	/* Of a basic block, at its end, or a line's share: only its time and its marks. */
	struct bt_cost cost;
	double cycles;      /* of all executions, timed or not */
	double timed_insns; /* likewise */
};

struct annotated_function {
	struct bt_function function;
	bool by_line;
	bool by_samples;
	VEC(struct annotated_row) rows;
	uint64_t weight;
	uint64_t insns;
	uint64_t aborted;
	uint64_t judged;
	struct bt_cost cost;
	struct bt_disassembler *disassembler;
	struct source_files sources;
};

/* By instruction, and by line. Their `data` is a struct profiled whose `context` is the above. */
extern const struct ranking_shape annotated_shapes[2];

/* What a column says, for a legend; NULL if that is plain. */
const char *annotated_meaning(const struct annotated_function *annotated, enum field field);

/* Fills in the rows and the totals. False if memory is short. */
bool annotated_read(struct annotated_function *annotated, const struct bt_annotated *insns,
		    size_t count);

/* After the rows were shown: whether their source has changed since the build. Adds a sentence. */
bool annotated_has_newer_source(const struct annotated_function *annotated, struct text *note);

void annotated_free(struct annotated_function *annotated);

/* The table for people, with its legend. */
void annotated_print(struct annotated_function *annotated, struct ranking *ranking);

#endif
