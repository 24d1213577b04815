/* Tests threads, CPUs and times against a struct bt_selection. An empty list selects everything. */
#ifndef DECODER_SIDEBAND_SELECTION_H
#define DECODER_SIDEBAND_SELECTION_H

#include <btplug/history.h>

bool selection_has_thread(const struct bt_selection *selection, const struct bt_thread *thread);
bool selection_has_cpu(const struct bt_selection *selection, int32_t cpu);
bool selection_has_time(const struct bt_selection *selection, uint64_t time);

/* Tests a batch's thread, comm, CPU and kind of core, but not its times. */
bool selection_has_batch(const struct bt_selection *selection, const struct bt_batch *batch);

#endif
