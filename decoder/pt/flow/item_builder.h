/*
 * A flow builds one segment's items. The fast path, the libipt path and the
 * quick modes all write through it, so they agree on threads, times and cycles.
 */
#ifndef DECODER_PT_FLOW_ITEM_BUILDER_H
#define DECODER_PT_FLOW_ITEM_BUILDER_H

#include "decoder/pt/fast/packed_runs.h"
#include "decoder/pt/packet/segment.h"

enum {
	RETURN_STACK_SIZE = 64,      /* as in the processor */
	MAX_SEGMENT_ITEMS = 1 << 22, /* hardware puts at most some 400,000 branches between PSBs */
	MAX_BRIEF_WORDS = 4 * MAX_SEGMENT_ITEMS,
};

/*
 * A count needs items only at the edges of each slice, where others join and classify
 * them. This says what becomes of the runs between, as far as the fast path decodes them.
 */
enum counting {
	COUNT_NOTHING, /* they are items too */
	COUNT_TOTALS,  /* they are added up */
	COUNT_CALLS,   /* they are items, but for those that BT_DETAIL_CALLS leaves out */
	COUNT_RUNS,    /* they are kept in brief, with their cycles apportioned */
	/* And with their time. An item of type PTWRITE then says where the clock stood after them.
	 */
	COUNT_TIMED_RUNS,
};

/* Retired work that was counted and not listed. */
struct tally {
	uint64_t insns;
	uint64_t branches;
	uint64_t pauses;
	uint64_t cycles;
};

/* Items of one context. A pause or a gap is always the first of its slice, and a gap the last. */
struct slice {
	size_t first;
	struct context context;
	struct tally unlisted;
	uint32_t brief_first;
	uint32_t brief_size;
};

/* A CYC packet timed the moment at which a run had executed `position` instructions. */
struct stamp {
	size_t item;
	uint32_t position;
	uint64_t cycles;
};

struct decoded {
	bool lists_ptwrites; /* for the caller to set */
	VEC(struct bt_item) items;
	VEC(struct slice) slices;
	VEC(struct stamp) stamps;
	VEC(uint32_t) brief;
	struct memo_store *store; /* held, if there is a brief */
	bool starts_enabled;      /* the first item is a pause that stands for the PSB alone */
	bool ends_open;           /* the last is the part of a run that lies before the next PSB */
	uint64_t spare_cycles;    /* after the last stamp */
	bool ends_enabled;
	bool fast;
	bool out_of_memory;
};

#define decoded_reserve(decoded, vec, extra)                                                       \
	(vec_reserve(vec, extra) || !((decoded)->out_of_memory = true))

static inline size_t slice_end(const struct decoded *decoded, const struct slice *slice)
{
	return slice == vec_last(&decoded->slices) ? decoded->items.count : slice[1].first;
}

/* The first item from an index on that is no PTWRITE, or the number of items. */
static inline size_t decoded_past_ptwrites(const struct decoded *decoded, size_t index)
{
	while (index < decoded->items.count && decoded->items.items[index].type == BT_ITEM_PTWRITE)
		index++;
	return index;
}

/*
 * Direct branches use no trace, so a loop of them would be followed for ever. This finds
 * one by Brent's method, which gives the same answer whatever has been decoded before.
 * All zeroes is a new one.
 */
struct lap {
	uint64_t mark;
	uint64_t passed;
};

static inline bool lap_is_complete(struct lap *lap, uint64_t address)
{
	if (lap->passed++ && address == lap->mark)
		return true;
	if (!(lap->passed & (lap->passed - 1)))
		lap->mark = address;
	return false;
}

struct flow {
	const struct pt_trace *trace;
	const struct pt_segment *segment;
	struct decoded *out;
	struct packet_stream packets;
	struct clock clock;
	struct context context;
	uint16_t flags;  /* BT_32BIT, BT_IN_TRANSACTION */
	uint64_t cycles; /* not yet given to an item */
	bool timed;      /* a CYC came just before the packet last read */
};

/* Empties `out`. The packets begin at the PSB. */
void flow_begin(struct flow *flow, const struct pt_trace *trace, const struct pt_segment *segment,
		struct decoded *out);

/* Gives the cycles to their items, and notes a loss after the segment. */
void flow_finish(struct flow *flow, bool enabled);

/* Keeps only its buffers. */
void decoded_clear(struct decoded *decoded);
void decoded_free(struct decoded *decoded);

/* The next packet that is neither padding nor time. */
struct packet flow_next_packet(struct flow *flow);

/* Room for `count` more items, or NULL: memory is short, or the segment has too many. */
struct bt_item *flow_room(struct flow *flow, size_t count);
bool flow_add(struct flow *flow, struct bt_item item);

/* Looks up who runs now, and begins a slice. */
void flow_enter(struct flow *flow, const uint64_t *address);

/* Whether flow_enter would change nothing. */
bool flow_stays(struct flow *flow, uint64_t address);

/* Tracing is on at an address. If there is no code, that is a gap, and the result is false. */
bool flow_resume(struct flow *flow, uint64_t address);

static inline bool flow_outlives_context(struct flow *flow)
{
	return flow->context.until != LAST_SIDEBAND_TIME &&
	       clock_time(&flow->clock) >= flow->context.until;
}

/* After a branch to `address`: follows a change of mappings, or through a far branch one of thread.
 */
void flow_check_context(struct flow *flow, uint64_t address, bool far);
/* The last run has turned tracing off by going to an address. */
void flow_note_exit(struct flow *flow, uint64_t address);

/* Marks a run that an interrupt has ended, if it stood in a loop that leaves no trace. */
void flow_check_for_loop(const struct flow *flow, struct bt_item *run);

/* With branch=0 there is no flow for it to be part of, and it is `alone`. */
void flow_ptwrite(struct flow *flow, uint64_t payload, const uint64_t *address, bool alone);

void flow_gap(struct flow *flow, enum bt_reason reason, const uint64_t *address);

/* Gives the waiting cycles to the run that has, or will have, this index. */
void flow_stamp(struct flow *flow, size_t item, uint32_t position);

/* Of a CYC packet. */
static inline void flow_add_cycles(struct flow *flow, uint64_t cycles)
{
	flow->clock.cycles += cycles;
	flow->cycles += cycles;
}

static inline void flow_set_flag(struct flow *flow, enum bt_item_flag flag, bool on)
{
	flow->flags = (uint16_t)(on ? flow->flags | flag : flow->flags & ~flag);
}

static inline struct bt_item flow_run(const struct flow *flow, uint64_t start, uint64_t from,
				      uint32_t insns, enum bt_kind kind, uint8_t size)
{
	return (struct bt_item){ .start = start,
				 .from = from,
				 .insns = insns,
				 .flags = flow->flags | BT_HAS_START | BT_HAS_FROM,
				 .type = BT_ITEM_RUN,
				 .kind = (uint8_t)kind,
				 .size = size };
}

#endif
