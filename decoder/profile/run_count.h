/*
 * One entry of a profile's first stage. A large program has hundreds of thousands, so an entry has
 * room for timing and prediction only once it has been given some.
 */
#ifndef DECODER_PROFILE_RUN_COUNT_H
#define DECODER_PROFILE_RUN_COUNT_H

#include "decoder/profile/cost.h"
#include "decoder/profile/cycle_bins.h"

/* The members of struct bt_item that a profile needs after counting. */
struct counted_item {
	uint64_t start;
	uint64_t from;
	uint64_t to;
	uint32_t insns;
	uint16_t flags; /* enum bt_item_flag */
	uint8_t type;   /* enum bt_item_type */
	uint8_t kind;   /* enum bt_kind */
};

struct run_timing {
	struct bt_cost cost;
	struct cycle_bins cycles; /* of the executions that have a start address */
};

/* As in struct bt_branch, except that the executions of BT_SPEC_UNKNOWN are not counted. */
struct run_outcomes {
	uint64_t speculation[BT_SPEC_CORRECT_PATH + 1];
	uint64_t judged;
	uint64_t mispredicted;
	uint64_t aborted;
	uint64_t led_astray;
};

/*
 * The totals for all items with the same type, kind and addresses. After compaction, an entry
 * covers all items with the same link-time places.
 */
struct run_count {
	uint64_t count;                /* for a sample, the sum of the periods */
	struct run_timing *timing;     /* or NULL */
	struct run_outcomes *outcomes; /* or NULL */
	const struct bt_space *space;
	const char *comm;
	struct counted_item item; /* the first item that was counted here */
};

static inline struct counted_item counted_item_of(const struct bt_item *item)
{
	return (struct counted_item){ item->start, item->from, item->to,  item->insns,
				      item->flags, item->type, item->kind };
}

static inline bool counted_item_has(const struct counted_item *item, unsigned flags)
{
	return (item->flags & flags) == flags;
}

/* Packs the part of an entry's key that is not an address into 24 bits. */
static inline uint64_t item_shape(struct counted_item item)
{
	return (item.flags & (BT_HAS_START | BT_HAS_FROM | BT_HAS_TO)) | (unsigned)item.type << 8 |
	       (unsigned)item.kind << 16;
}

/* These two make the part if the entry lacks it. They return NULL on allocation failure. */

static inline struct run_timing *run_count_timing(struct run_count *entry)
{
	return likely(entry->timing) ? entry->timing
				     : (entry->timing = calloc(1, sizeof(*entry->timing)));
}

static inline struct run_outcomes *run_count_outcomes(struct run_count *entry)
{
	return likely(entry->outcomes) ? entry->outcomes
				       : (entry->outcomes = calloc(1, sizeof(*entry->outcomes)));
}

/* Adds one entry's totals to another's. Returns false on allocation failure. */
bool run_count_add(struct run_count *sum, const struct run_count *entry);

void run_count_free(struct run_count *entry);

#endif
