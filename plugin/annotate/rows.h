/* The rows of the annotate view, which are a function's instructions or its source lines. */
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
	/* For a source line: its first instruction, with the counts of all its instructions. */
	struct bt_annotated sum;
	struct bt_line line;
	uint64_t weight;  /* samples, or instructions */
	uint64_t decided; /* executions of conditional branches */
	uint64_t taken;   /* how many of those were taken */
	/*
	 * The cost of the basic block that ends here, or a source line's share. Only the time and
	 * the estimate and saturation marks are used.
	 */
	struct bt_cost cost;
	double cycles;      /* scaled up to include untimed executions */
	double timed_insns; /* scaled in the same way */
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

/*
 * The shapes for rows by instruction and by line. The ranking's `data` is a struct profile_view,
 * whose `context` is a struct annotated_function.
 */
extern const struct ranking_shape annotated_shapes[2];

/* Returns a column's description for the legend, or NULL if it needs none. */
const char *annotated_meaning(const struct annotated_function *annotated, enum field field);

/* Fills in the rows and the totals. Returns false on allocation failure. */
bool annotated_read(struct annotated_function *annotated, const struct bt_annotated *insns,
		    size_t count);

/*
 * If a source file that was shown is newer than the binary, adds a warning to `note` and returns
 * true.
 */
bool annotated_has_newer_source(const struct annotated_function *annotated, struct text *note);

void annotated_free(struct annotated_function *annotated);

/* Prints the table and its legend. */
void annotated_print(struct annotated_function *annotated, struct ranking *ranking);

#endif
