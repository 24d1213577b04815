#include "decoder/recording/recording.h"

#include <btplug/processes.h>

#include <signal.h>

const struct bt_process *bt_recording_process(const struct bt_recording *recording, size_t index)
{
	const struct process_features *recorded = &recording->container.header.recorded;

	return index < recorded->processes.count ? &recorded->processes.items[index] : NULL;
}

const struct bt_process *bt_recording_killed_process(const struct bt_recording *recording,
						     int32_t tid)
{
	const uint64_t number =
		map_get(&recording->container.header.recorded.killed_by_tid, (uint32_t)tid, 0);

	return number ? bt_recording_process(recording, number - 1) : NULL;
}

bool bt_signal_is_crash(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}
