/*
 * Turns a branch stack into items. The run between two entries is accepted only if the code allows
 * it. Otherwise the entry becomes an item without a start, and with the reason.
 */
#ifndef DECODER_LBR_STACK_H
#define DECODER_LBR_STACK_H

#include <btplug/history.h>
#include <support/map.h>
#include <support/vec.h>

#include <linux/perf_event.h>

/* These say which branches an event's filter admits to its stacks. */
enum bt_stack_mode stack_mode_of(const struct perf_event_attr *attr);
bool stack_is_user_only(const struct perf_event_attr *attr);

struct stack_reader {
	enum bt_stack_mode mode;
	bool knows_code; /* the recording is of x86 */
	bool is_32bit;
	bool user_only;
	bool ignores_cycles;

	const struct bt_space *space; /* the space that `cache` belongs to */
	struct space_cache *cache;
	struct map cache_by_space;
	VEC(struct space_cache *) caches;
	VEC(struct bt_item) items;
};

/*
 * Fills `items` with the sample's marker and then its entries, oldest first. Returns false on
 * allocation failure.
 */
bool stack_read(struct stack_reader *reader, const struct bt_space *space,
		const struct bt_sample *sample, uint64_t time);
void stack_reader_free(struct stack_reader *reader);

static inline bool is_padding(const struct bt_stack_entry *entry)
{
	return !entry->from && !entry->to;
}

#endif
