/* Works out from a spool which processes ran, and how each of them ended. */
#ifndef CAPTURE_SOFTWARE_PROCESS_TABLE_H
#define CAPTURE_SOFTWARE_PROCESS_TABLE_H

#include <btplug/processes.h>
#include <support/vec.h>

#include "capture/software/spool_reader.h"

/* The processes in the order of their start. Zero-initialize it, and free it with vec_free. */
typedef VEC(struct bt_process) process_table;

/* The spool must have been collected. The strings point into it. */
bool process_table_build(process_table *table, const struct spool *spool, struct bt_error *error);

#endif
