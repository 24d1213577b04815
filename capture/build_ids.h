/* Names the files that a recorded program had mapped by their build ids. */
#ifndef CAPTURE_BUILD_IDS_H
#define CAPTURE_BUILD_IDS_H

#include <btplug/writer.h>

#include "capture/spool.h"

/* Leaves out a file that has none, or that was removed or replaced after it was mapped. */
bool build_ids_write(const struct spool *spool, struct bt_writer *writer, struct bt_error *error);

#endif
