/* The diff view, which compares the job's recording with older ones. */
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

/* Where a row of --flow is in the new recording. */
struct row_position {
	bool is_known;
	struct bt_position position;
};

typedef VEC(struct row_position) row_positions;

enum status view_diff(struct job *job);

/* With --flow, this form also appends the position of each row that it prints. */
enum status view_diff_with_positions(struct job *job, row_positions *positions);

#endif
