/*
 * An item builder collects the items of one segment. The fast path, the libipt decoder and the
 * quick modes all write through it, so they agree on threads, times and cycles.
 *
 * An allocation failure sets `out_of_memory` in the decoded segment, which the caller must then
 * discard.
 */
#ifndef DECODER_PT_FLOW_ITEM_BUILDER_H
#define DECODER_PT_FLOW_ITEM_BUILDER_H

#include "decoder/pt/packet/segment.h"

enum {
	RETURN_STACK_SIZE = 64,      /* as in the processor */
	MAX_SEGMENT_ITEMS = 1 << 22, /* hardware puts at most some 400,000 branches between PSBs */
	MAX_PACKED_WORDS = 4 * MAX_SEGMENT_ITEMS,
};

/*
 * What the fast path makes of the runs in the middle of a slice. The runs at both ends are always
 * items, because stitching and the classification of pauses need them.
 */
enum decode_output {
	OUTPUT_ITEMS,       /* items, like the rest */
	OUTPUT_TOTALS,      /* only their totals */
	OUTPUT_CALLS,       /* items, except those that BT_DETAIL_CALLS leaves out */
	OUTPUT_PACKED_RUNS, /* packed runs, each with its share of the cycles */
	/* Packed runs that also have a share of the time. An ITEM_CLOCK stands in their place. */
	OUTPUT_TIMED_RUNS,
	/*
	 * Items, except that a run which jumps within its function may be left out. The next item
	 * then includes its instructions, so every function and call gets its exact cost.
	 */
	OUTPUT_CALL_COSTS,
	/*
	 * For a trace without cycles: packed runs, and for the same runs also the items of
	 * OUTPUT_CALL_COSTS, which have the flag ITEM_IS_PACKED.
	 */
	OUTPUT_PACKED_CALL_COSTS,
};

static inline bool output_has_call_costs(enum decode_output output)
{
	return output == OUTPUT_CALL_COSTS || output == OUTPUT_PACKED_CALL_COSTS;
}

/* A private bit of bt_item.flags. A settler uses the same bit, but only in a run with cycles. */
enum {
	ITEM_IS_PACKED = 1 << 14
};

/* Such an item's `cycle_tail` is a number of further packed items that follow it, or 0. */
static inline bool item_is_packed(const struct bt_item *item)
{
	return (item->flags & (ITEM_IS_PACKED | BT_HAS_CYCLES)) == ITEM_IS_PACKED;
}

/*
 * A private value of bt_item.type, far from the public ones. With OUTPUT_TIMED_RUNS, such an item
 * stands in the place of runs that were packed, and its `time` is that of the last of them. Time
 * attribution (history/attribution.c) begins a new interval at this item, and profile_walk.c then
 * drops it.
 */
enum {
	ITEM_CLOCK = 0x80
};

/* Whether an item only marks a point, and leaves the run or the cycles around it undivided. */
static inline bool item_is_marker(const struct bt_item *item)
{
	return item->type == BT_ITEM_PTWRITE || item->type == ITEM_CLOCK;
}

/* The totals of the runs for which no items were made. */
struct unlisted_totals {
	uint64_t insns;
	uint64_t branches;
	uint64_t pauses;
	uint64_t cycles;
};

/*
 * Consecutive items that have the same thread and address space. A pause is always the first item
 * of its slice, and a gap is the only one.
 */
struct slice {
	size_t first;
	struct context context;
	struct unlisted_totals unlisted;
	uint32_t packed_first;
	uint32_t packed_size;
};

/* A CYC packet gave `cycles` when the run `item` had executed `position` instructions. */
struct cycle_stamp {
	size_t item;
	uint32_t position;
	uint64_t cycles;
};

/* Something that a decoder attaches to its output, and the function that releases it. */
struct segment_payload {
	void *data;
	void (*release)(void *data); /* NULL if there is no payload */
};

struct decoded_segment {
	bool lists_ptwrites; /* an input, which the caller sets */
	void *prepared;      /* belongs to a segment hook, and is kept like the buffers */
	VEC(struct bt_item) items;
	VEC(struct slice) slices;
	VEC(struct cycle_stamp) stamps;
	VEC(uint32_t) packed;
	struct segment_payload payload; /* keeps alive what `packed` refers to */
	bool starts_enabled;   /* tracing was on at the PSB, so the first pause is a placeholder */
	bool ends_open;        /* the last item is a run that continues after the next PSB */
	uint64_t spare_cycles; /* after the last stamp */
	bool ends_enabled;     /* tracing is on at the end */
	bool fast;             /* the fast path decoded it */
	bool out_of_memory;
};

#define decoded_reserve(decoded, vec, extra)                                                       \
	(vec_reserve(vec, extra) || !((decoded)->out_of_memory = true))

static inline size_t slice_end(const struct decoded_segment *decoded, const struct slice *slice)
{
	return slice == vec_last(&decoded->slices) ? decoded->items.count : slice[1].first;
}

/* Returns the first index from `index` on whose item is no marker, or the number of items. */
static inline size_t decoded_past_markers(const struct decoded_segment *decoded, size_t index)
{
	while (index < decoded->items.count && item_is_marker(&decoded->items.items[index]))
		index++;
	return index;
}

/*
 * Direct branches produce no packets, so a decoder would follow a loop of them for ever. This
 * detects such a loop by Brent's method, whose answer does not depend on what has been decoded
 * before. Zero-initialize to get a new one.
 */
struct loop_detector {
	uint64_t mark;
	uint64_t passed;
};

static inline bool loop_detected(struct loop_detector *detector, uint64_t address)
{
	if (detector->passed++ && address == detector->mark)
		return true;
	if (!(detector->passed & (detector->passed - 1)))
		detector->mark = address;
	return false;
}

struct item_builder {
	const struct pt_trace *trace;
	const struct pt_segment *segment;
	struct decoded_segment *out;
	struct packet_stream packets;
	struct clock clock;
	struct context context;
	uint16_t flags;  /* BT_32BIT, BT_IN_TRANSACTION */
	uint64_t cycles; /* not yet given to an item */
	bool timed;      /* a CYC came just before the packet last read */
};

/* Starts building a segment: empties `out`, and begins reading packets at the PSB. */
void builder_begin(struct item_builder *builder, const struct pt_trace *trace,
		   const struct pt_segment *segment, struct decoded_segment *out);

/* Adds each CYC value to its run, and appends a gap if trace was lost after the segment. */
void builder_finish(struct item_builder *builder, bool enabled);

/* Empties a decoded segment, but keeps its buffers for reuse. */
void decoded_clear(struct decoded_segment *decoded);
void decoded_free(struct decoded_segment *decoded);

/* Releases the payload early. The packed runs must not be read afterwards. */
void decoded_release_payload(struct decoded_segment *decoded);

/*
 * Returns the next packet that is not padding, timing, or of a type that decoding skips. Timing
 * packets update the clock.
 */
struct packet builder_next_packet(struct item_builder *builder);

/* Passes any padding, and MTC packets with the CYC before each. Returns whether it met an MTC. */
bool builder_pass_mtcs(struct item_builder *builder);

/* Returns room for `count` more items, or NULL if allocation fails or the segment has too many. */
struct bt_item *builder_room(struct item_builder *builder, size_t count);
bool builder_add(struct item_builder *builder, struct bt_item item);

/* Looks up the current thread and address space, and begins a slice. */
void builder_enter(struct item_builder *builder, const uint64_t *address);

/* Whether builder_enter would find the same context as the current one. */
bool builder_context_is_unchanged(struct item_builder *builder, uint64_t address);

/*
 * Adds a pause for tracing coming on at an address. If there is no code there, it adds a gap
 * instead and returns false.
 */
bool builder_resume(struct item_builder *builder, uint64_t address);

static inline bool builder_context_can_expire(const struct item_builder *builder)
{
	return builder->context.until != LAST_SIDEBAND_TIME;
}

static inline bool builder_context_expired(struct item_builder *builder)
{
	return builder_context_can_expire(builder) &&
	       clock_time(&builder->clock) >= builder->context.until;
}

/*
 * Updates the context after a branch to `address`. Mappings can change at any branch, but the
 * thread only at a `far` one.
 */
void builder_check_context(struct item_builder *builder, uint64_t address, bool far);
/* Notes that the last run turned tracing off by branching to an address. */
void builder_note_exit(struct item_builder *builder, uint64_t address);

/* Sets BT_UNCOUNTED_LOOP on an interrupted run if it is in a loop of direct branches. */
void builder_check_for_loop(const struct item_builder *builder, struct bt_item *run);

/*
 * Adds a PTWRITE item if they are wanted. It is `alone` if no run surrounds it, as with branch=0.
 */
void builder_ptwrite(struct item_builder *builder, uint64_t payload, const uint64_t *address,
		     bool alone);

void builder_gap(struct item_builder *builder, enum bt_reason reason, const uint64_t *address);

/* Gives the waiting cycles to the run that has, or will have, this index. */
void builder_stamp(struct item_builder *builder, size_t item, uint32_t position);

/* Adds the value of a CYC packet. */
static inline void builder_add_cycles(struct item_builder *builder, uint64_t cycles)
{
	builder->clock.cycles += cycles;
	builder->cycles += cycles;
}

static inline void builder_set_flag(struct item_builder *builder, enum bt_item_flag flag, bool on)
{
	builder->flags = (uint16_t)(on ? builder->flags | flag : builder->flags & ~flag);
}

static inline struct bt_item builder_run(const struct item_builder *builder, uint64_t start,
					 uint64_t from, uint32_t insns, enum bt_kind kind,
					 uint8_t size)
{
	return (struct bt_item){ .start = start,
				 .from = from,
				 .insns = insns,
				 .flags = builder->flags | BT_HAS_START | BT_HAS_FROM,
				 .type = BT_ITEM_RUN,
				 .kind = (uint8_t)kind,
				 .size = size };
}

#endif
