#include "gdb/session/values.h"

#include "capture/live_values.h"
#include "gdb/session/histories.h"
#include "gdb/session/recording_state.h"

static int32_t pid_at(const struct call *call, struct bt_position position)
{
	return bt_index_thread(call->histories->index, position.thread)->pid;
}

bool values_are_recorded(const struct call *call, struct bt_position position)
{
	return call->histories->shows_live
		       ? live_keeps_values(&call->recorder->live)
		       : bt_values_are_stored(call->histories->shown, pid_at(call, position));
}

struct bt_values *values_open(const struct call *call, struct bt_position position)
{
	struct bt_index *index = call->histories->index;
	struct bt_values *values;
	struct bt_error error;
	const char *problem;

	if (!values_are_recorded(call, position))
		return NULL;
	values = call->histories->shows_live
			 ? live_values(&call->recorder->live, index, pid_at(call, position), &error)
			 : bt_values_load(index, pid_at(call, position), &error);
	/* Registers without memory would give GDB no stack to unwind. */
	problem = values ? bt_values_summary(values)->memory_problem : error.message;
	if (!problem)
		return values;
	host_tell(call->host, "the recorded values cannot be used: %s", problem);
	bt_values_free(values);
	return NULL;
}
