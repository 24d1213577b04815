/*
 * Recordings and binaries are mapped, so reading one that has been truncated raises SIGBUS. A
 * signal handler belongs to the whole process, so the core leaves it to its hosts. This one lets
 * the read go on with zeros, which the core takes for damage, and then the command fails.
 */
#ifndef PLUGIN_VIEW_TRUNCATION_H
#define PLUGIN_VIEW_TRUNCATION_H

#include "plugin/text/host.h"

#include <btplug/recording.h>

/*
 * Installs the handler. With a `thread_name`, it acts only for threads of that name, which new
 * threads inherit, and leaves others to the previous handler. A thread must not block SIGBUS.
 */
void truncation_guard_begin(const char *thread_name);
void truncation_guard_end(void);

/* Returns whether zeros have been read that truncation_check has not reported yet. */
bool truncation_is_pending(void);

/*
 * Returns a number that changes whenever a page of a truncated file is replaced with zeros. The
 * zeros stay mapped, so a host that keeps a recording open must then close it.
 */
unsigned truncation_count(void);

/*
 * Returns `status`, or STATUS_UNUSABLE after reporting that zeros have been read. `recording` names
 * the file, and may be NULL.
 */
enum status truncation_check(const struct host *host, const struct bt_recording *recording,
			     enum status status);

#endif
