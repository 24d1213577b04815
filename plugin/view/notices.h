/* What several views tell the user about a recording. */
#ifndef PLUGIN_VIEW_NOTICES_H
#define PLUGIN_VIEW_NOTICES_H

#include "plugin/view/job.h"

#define SAMPLES_LACK_RUNS                                                                          \
	"perf's samples do not say which instructions ran; leave out perf's options, so that btplug decodes the trace itself"

/* NULL unless it would help with a binary that is missing. */
const char *symfs_advice(const struct bt_recording *recording);

/* Names the binaries that were needed and not found, if any. */
void job_tell_missing(const struct job *job);

/* Whose cycles a profile has, if there is more than one kind of core. */
void tell_hybrid(const struct job *job);

/* Those of opening a recording, and each of its members. */
void tell_warnings(const struct host *host, const struct bt_recording *recording);

/* That there is no branch data, and how to record some. */
void tell_no_branches(const struct host *host, const struct bt_summary *summary);

#endif
