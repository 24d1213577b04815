/* The rows of the annotate view, which are a function's instructions or its source lines. */
#ifndef PLUGIN_ANNOTATE_ROWS_H
#define PLUGIN_ANNOTATE_ROWS_H

#include "plugin/rankings/profile_view.h"
#include "plugin/view/place_text.h"
#include "plugin/view/source_text.h"

#include <btplug/annotation.h>
#include <btplug/inlines.h>

enum {
	HOT_PERCENT = 5
};

struct annotated_row {
	/* For a source line: its first instruction, with the counts of all its instructions. */
	struct bt_annotated sum;
	struct bt_line line;
	/* The line that the row is listed under. It differs from `line` only in a detail. */
	struct bt_line charged;
	/*
	 * In a detail, which is library code under the line that it was charged to: its function.
	 */
	const char *library_function;
	uint32_t copy;    /* an index of bt_copies_list */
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
	struct bt_function function;    /* with `copies`, the container of the first copy */
	const struct bt_copies *copies; /* NULL for the whole of `function` */
	bool by_line;
	bool charges_library; /* by line: inlined library code counts for the line that called it */
	bool has_details;     /* that code also has rows of its own */
	bool has_library_code;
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
bool annotated_read(struct annotated_function *annotated, const struct bt_profile *profile,
		    struct bt_error *error);

/* Returns the copy that a row belongs to, or NULL if a whole function is annotated. */
const struct bt_copy *annotated_copy(const struct annotated_function *annotated, size_t row);

/*
 * If a source file that was shown is newer than the binary, adds a warning to `note` and returns
 * true.
 */
bool annotated_has_newer_source(const struct annotated_function *annotated, struct text *note);

void annotated_free(struct annotated_function *annotated);

/* Prints the table and its legend. */
void annotated_print(struct annotated_function *annotated, struct ranking *ranking);

#endif
