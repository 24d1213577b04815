/* The views that compare: diff, with older recordings, and calls --explain, of two calls. */
#ifndef PLUGIN_DIFF_VIEWS_H
#define PLUGIN_DIFF_VIEWS_H

#include "plugin/view/job.h"

#include <btplug/index.h>

/*
 * Sorts the operands, which the parser has left in `old_inputs`, into FUNC, the old recordings and
 * the new one. If the host chooses the recording, that recording is the new one.
 */
bool diff_sort_operands(struct request *request, bool host_has_recording, struct bt_error *error);
bool diff_check_request(const struct request *request, struct bt_error *error);

/* Where a decision's row is in the new recording. */
struct row_position {
	bool is_known;
	struct bt_position position;
};

typedef VEC(struct row_position) row_positions;

enum status view_diff(struct job *job);

/* With --flow, this form also appends the position of each row that it prints. */
enum status view_diff_with_positions(struct job *job, row_positions *positions);

bool explain_check_request(const struct request *request, struct bt_error *error);

/* A plain table has both the functions and the decisions. Any other output has one kind of row. */
static inline bool explain_lists_decisions(const struct request *request)
{
	return request->flow || (request->format == FORMAT_TABLE && !request->fields);
}

/* Appends the position of each decision that it prints, unless `positions` is NULL. */
enum status view_explain(struct job *job, row_positions *positions);

#endif
