/*
 * The export view. It looks up the format that --format names in a table, checks the other
 * options against that format, and runs the format's writer.
 */
#ifndef PLUGIN_EXPORT_FORMATS_H
#define PLUGIN_EXPORT_FORMATS_H

#include "plugin/view/job.h"

/* The view's help text, with a line for each format. */
extern const char export_details[];

/*
 * Refuses a missing or unknown format, and any option that the format does not use. With --help,
 * only an unknown format is refused.
 */
bool export_check_request(const struct request *request, struct bt_error *error);

/* The request must have passed export_check_request. */
enum status view_export(struct job *job);

#endif
