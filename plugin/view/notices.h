/* Messages about a recording that several views share. */
#ifndef PLUGIN_VIEW_NOTICES_H
#define PLUGIN_VIEW_NOTICES_H

#include "plugin/view/job.h"

#define SAMPLES_LACK_RUNS                                                                          \
	"perf's samples do not say which instructions ran; leave out perf's options, so that btplug decodes the trace itself"

/*
 * Returns a sentence that suggests --symfs, or NULL if no missing binary could be supplied that
 * way.
 */
const char *symfs_advice(const struct bt_recording *recording);

/* Names the binaries that were needed and not found, or whose debug information is unreadable. */
void job_tell_missing(const struct job *job);

/*
 * Returns why a binary has no line information, or what to do about it, as the end of a sentence.
 * `binary` is a place's, or NULL for the recording as a whole.
 */
const char *no_lines_advice(const struct bt_recording *recording, const char *binary);

/* On a hybrid CPU, reports which kind of core a profile's cycles come from. */
void tell_hybrid(const struct job *job);

/* Reports the warnings from opening a recording, and from each recording merged into it. */
void tell_warnings(const struct host *host, const struct bt_recording *recording);

/* Reports that there is no branch data, and how to record some. */
void tell_no_branches(const struct host *host, const struct bt_summary *summary);

#endif
