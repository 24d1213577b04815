/*
 * The values of recorded processes, from outside the recorder: those of a process that the debugger
 * has stopped, and the images that ended processes have left in the spool.
 */
#ifndef CAPTURE_SOFTWARE_VALUE_STORE_H
#define CAPTURE_SOFTWARE_VALUE_STORE_H

#include <sys/types.h>

#include <btplug/values.h>
#include <btplug/writer.h>

#include "capture/software/spool_reader.h"

/* The spool must have been collected. The source does not depend on the spool afterwards. */
bool value_store_open(const struct spool *spool, pid_t pid, struct bt_value_source *source,
		      struct bt_error *error);

/*
 * Adds the values of every process that has any to a recording, compressed. The spool must have
 * been collected.
 */
bool value_store_write(const struct spool *spool, struct bt_writer *writer, struct bt_error *error);

#endif
