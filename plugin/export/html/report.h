/*
 * The state and the helpers that the parts of the HTML report share. The report can be read
 * without script, and refers to nothing outside its own file.
 */
#ifndef PLUGIN_EXPORT_HTML_REPORT_H
#define PLUGIN_EXPORT_HTML_REPORT_H

#include "plugin/calls/function_totals.h"
#include "plugin/export/export.h"
#include "plugin/rankings/profile_view.h"

#include <btplug/functions.h>

enum {
	REPORT_NAME_WIDTH = 72
};

/* A call stack that is wide enough to be a box of the flame graph. */
struct wide_stack {
	const char *name; /* of its innermost frame */
	uint64_t weight;  /* with its callees */
	uint32_t depth;
	uint32_t routine; /* NO_SITE if that frame is not a function */
};

struct report_stacks {
	VEC(struct wide_stack) wide; /* in preorder */
	enum weight weight;
	uint64_t total;
	bool was_full; /* as in struct stacks */
};

struct report {
	struct exporter *exporter;
	struct job *job;
	struct text *out;
	/* Replaces the job's request, so that each table can set its own limit and order. */
	struct request request;
	struct bt_profile *profile;
	const struct bt_counts *counts;
	VEC(struct bt_branch) branches;                /* added up over all thread names */
	VEC(const struct bt_function_cost *) featured; /* with sections "#f1" and so on */
	/* How many of those functions show their paths. Each needs another walk. */
	size_t with_paths;
	struct short_names names; /* of the functions that the report lists */
	struct function_totals totals;
	struct report_stacks stacks;
	bool lacks_graphviz;
	struct bt_error graphviz_problem;
};

extern const char report_style[];

/* Adds text, escaped for use in an element or in a quoted attribute. */
void report_text(struct report *report, const char *text);

/* Adds a highlighted paragraph. */
void report_note(struct report *report, const char *text);

/* Adds a value in the form that a table shows. */
void report_value(struct report *report, struct value value);

/* Adds a name that may have been shortened, with the whole name on hover if it was. */
void report_name(struct report *report, const char *shown, const char *whole);
void report_function_name(struct report *report, const struct bt_function *function);

/* Shortens the names in the shown rows of a ranking, for report_cell. */
void report_fit_names(struct ranking *ranking);

/* Returns the number of a function's section, or 0 if it has none. */
size_t report_section_of(const struct report *report, const struct bt_place *entry);

/* Begins a ranking, and chooses at most `limit` rows into its `shown`. */
void report_rank(struct report *report, struct ranking *ranking, const struct ranking_shape *shape,
		 void *data, size_t row_count, uint64_t limit);

/* These add cells without the enclosing row. With `is_sparse`, a zero is left blank. */
void report_headings(struct report *report, const struct ranking *ranking);
void report_cell(struct report *report, struct ranking *ranking, size_t row, enum field field,
		 bool is_sparse);

/*
 * Adds a table of the ranking's shown rows. `own_cell` may be NULL; it returns true if it has
 * written the cell itself.
 */
void report_table(struct report *report, struct ranking *ranking,
		  bool (*own_cell)(struct report *report, struct ranking *ranking, size_t row,
				   enum field field));

/*
 * Sets the report's `stacks` and `totals`. It needs no profile, so that the call tree and the
 * profile need not be in memory together.
 */
bool report_count_stacks(struct report *report);
void report_flame_graph(struct report *report);

/* Adds the section for one of `featured`: its source, assembly and paths. */
bool report_function(struct report *report, size_t index);

#endif
