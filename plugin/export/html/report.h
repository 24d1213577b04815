/* The parts of the HTML report. It has no script, and refers to nothing outside itself. */
#ifndef PLUGIN_EXPORT_HTML_REPORT_H
#define PLUGIN_EXPORT_HTML_REPORT_H

#include "plugin/export/export.h"
#include "plugin/rankings/profile_view.h"

#include <btplug/functions.h>

struct report {
	struct exporter *exporter;
	struct job *job;
	struct text *out;
	struct request request; /* the job's for now: its limit is that of the table in hand */
	struct bt_profile *profile;
	const struct bt_counts *counts;
	VEC(struct bt_branch) branches;                /* with those of all commands added up */
	VEC(const struct bt_function_cost *) featured; /* each has a section, "#f1" and so on */
	size_t with_paths; /* how many of them; each takes two more walks */
	bool lacks_graphviz;
	struct bt_error graphviz_problem;
};

extern const char report_style[];

/* So that it stays text, in an element or in a quoted attribute. */
void report_text(struct report *report, const char *text);

/* A paragraph that stands out. */
void report_note(struct report *report, const char *text);

/* A value as a table for people shows it. */
void report_value(struct report *report, struct value value);

/* The number of a function's section; 0 if it has none. */
size_t report_section_of(const struct report *report, const struct bt_place *entry);

/* Readies a ranking of at most `limit` rows, and leaves them in `shown`. */
void report_rank(struct report *report, struct ranking *ranking, const struct ranking_shape *shape,
		 void *data, size_t row_count, uint64_t limit);

/* Cells for the chosen columns, without the row around them. A sparse row leaves zeroes blank. */
void report_headings(struct report *report, const struct ranking *ranking);
void report_cell(struct report *report, struct ranking *ranking, size_t row, enum field field,
		 bool is_sparse);

/* All of a ranking's shown rows. `own_cell` may be NULL, and is true if it has written the cell. */
void report_table(struct report *report, struct ranking *ranking,
		  bool (*own_cell)(struct report *report, struct ranking *ranking, size_t row,
				   enum field field));

bool report_flame_graph(struct report *report);

/* The source, the assembly and the paths of one of `featured`. */
bool report_function(struct report *report, size_t index);

#endif
