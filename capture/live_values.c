#include "capture/live_values.h"

#include "capture/software/value_store.h"

bool live_keeps_values(const struct live *live)
{
	return live->debuggee && live->debuggee->spool.header->values.log_bytes;
}

struct bt_values *live_values(const struct live *live, struct bt_index *index, pid_t pid,
			      struct bt_error *error)
{
	struct bt_value_source source;

	if (!live_keeps_values(live)) {
		bt_fail(error, "the live history was recorded without values");
		return NULL;
	}
	return spool_collect(&live->debuggee->spool, error) &&
			       value_store_open(&live->debuggee->spool, pid, &source, error)
		       ? bt_values_new(index, &source, error)
		       : NULL;
}
