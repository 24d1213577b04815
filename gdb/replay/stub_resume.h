/* The stub's part while GDB waits for a stop: moving through the history, and saying why it ended.
 */
#ifndef GDB_REPLAY_STUB_RESUME_H
#define GDB_REPLAY_STUB_RESUME_H

#include "gdb/replay/stub.h"
#include "plugin/text/host.h"

/* Adds the stop reply to `reply`. `named` is the only thread that may run, or NULL. */
void stub_resume(struct stub *stub, struct replay_thread *named, enum bt_direction direction,
		 bool steps, struct text *reply);

/*
 * Says why and disconnects, rather than report a stop that may be wrong, if a file has been
 * truncated or overwritten. Call this only while GDB waits for a stop.
 */
void stub_check_files(struct stub *stub);

/* Returns true, and says which file has been overwritten, if the replay cannot go on. */
bool stub_tell_if_stale(const struct stub *stub, const struct host *host);

#endif
