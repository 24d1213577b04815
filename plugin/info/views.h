/* The info and dump views, for the table in plugin/commands.c. */
#ifndef PLUGIN_INFO_VIEWS_H
#define PLUGIN_INFO_VIEWS_H

#include "plugin/view/job.h"

enum status view_info(struct job *job);
enum status view_dump(struct job *job);

#endif
