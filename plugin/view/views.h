/* The functions behind the rows of the command table. */
#ifndef PLUGIN_VIEW_VIEWS_H
#define PLUGIN_VIEW_VIEWS_H

#include "plugin/view/job.h"

enum status view_info(struct job *job);
enum status view_history(struct job *job);
enum status view_dump(struct job *job);
enum status view_blocks(struct job *job);
enum status view_branches(struct job *job);
enum status view_functions(struct job *job);
enum status view_loops(struct job *job);
enum status view_annotate(struct job *job);
enum status view_paths(struct job *job);

#endif
