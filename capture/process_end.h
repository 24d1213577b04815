/* Stores how the command ended in a hardware recording, where `btplug info` shows it. */
#ifndef CAPTURE_PROCESS_END_H
#define CAPTURE_PROCESS_END_H

#include "capture/common/capture.h"

/*
 * Adds BT_PERF_FEATURE_PROCESSES to the capture's complete draft. Only the command's own process
 * is listed, because only its parent learns a process's status. Which thread took a fatal signal
 * is unknown.
 */
bool process_end_store(const struct capture *capture, const struct process *process,
		       struct bt_error *error);

#endif
