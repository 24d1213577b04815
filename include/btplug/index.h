/*
 * An index gives random access to each thread's history, instruction by instruction and with its
 * call stack. Building one takes one whole walk. After that it decodes only the chunks that it is
 * asked about, and caches a few. A step therefore costs the same anywhere, and memory does not grow
 * with the distance moved. Beyond 16 MB, an index is kept in an unnamed file in $TMPDIR.
 *
 * An index is for one caller at a time, and must not outlive its recording. A callback may use the
 * index that called it.
 */
#ifndef BTPLUG_INDEX_H
#define BTPLUG_INDEX_H

#include <btplug/callstack.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_index;

/*
 * Uses only `jobs`, `progress` and `context` of the walk. Returns NULL on failure, which is
 * BT_ERROR_CANCELLED if `progress` stopped it.
 */
struct bt_index *bt_index_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      struct bt_error *error);
void bt_index_free(struct bt_index *index);

/*
 * Whether an allocation has failed since the last call of this function. If so, answers since then
 * may have been wrong, and the caller must report an error.
 */
bool bt_index_failed(struct bt_index *index);

/* `thread` is a bt_thread.index. Returns NULL if the thread has no history. */
const struct bt_thread *bt_index_thread(const struct bt_index *index, uint32_t thread);
uint64_t bt_index_items(const struct bt_index *index, uint32_t thread);

/* The keys by which items can be looked up. No key ever decreases along a thread. */
enum bt_key {
	BT_KEY_ORDER, /* across threads: the sample's number, else the time, else 0 */
	BT_KEY_TIME,  /* or 0 */
	BT_KEY_ROW,   /* how many runs and pauses there are up to this item, itself included */
	BT_KEY_COUNT
};

uint64_t bt_index_key(struct bt_index *index, uint32_t thread, uint64_t item, enum bt_key key);

/* How many of a thread's items have the key at or below a value. */
uint64_t bt_index_rank(struct bt_index *index, uint32_t thread, enum bt_key key, uint64_t value);

/*
 * Visits a thread's items before `end` again. If the last of them has at least `last_insns`
 * instructions, it is cut as if the history ended after that many. Uses only `window` and the
 * callbacks of the walk.
 */
enum bt_walk_end bt_index_walk(const struct bt_index *index, uint32_t thread, uint64_t end,
			       uint32_t last_insns, const struct bt_walk *walk,
			       struct bt_error *error);

/*
 * A cursor in the history: a point at which a thread was about to execute an instruction. Where the
 * history breaks off or a signal arrives, the instruction that was not reached has one too.
 */
struct bt_position {
	uint32_t thread;
	uint32_t step; /* instructions into the run */
	uint64_t item; /* from 0, among all that a whole walk gives of the thread */
};

static inline bool bt_position_equal(struct bt_position a, struct bt_position b)
{
	return a.thread == b.thread && a.item == b.item && a.step == b.step;
}

enum bt_direction {
	BT_BACKWARD = -1,
	BT_FORWARD = 1,
};

/* The instruction at a position. */
struct bt_point {
	uint64_t address;
	const struct bt_space *space;
	const char *comm; /* NULL if unknown */
	struct bt_item run;
	bool closes_run; /* the instruction is the run's branch */
	bool past_run;
};

struct bt_point bt_index_point(struct bt_index *index, struct bt_position position);

/* Finds the retired branch that led to a position. Returns false if the history shows none. */
bool bt_index_last_branch(struct bt_index *index, struct bt_position position,
			  struct bt_item *branch);

/*
 * Returns the stack at a position, valid until the index is next used, or NULL on allocation
 * failure.
 */
const struct bt_callstack *bt_index_stack(struct bt_index *index, struct bt_position position);

/*
 * Sets `position` to the first one from an item on or, going backward, to the last one up to that
 * item. Returns false if there is none.
 */
bool bt_index_place(struct bt_index *index, uint32_t thread, uint64_t item,
		    enum bt_direction direction, struct bt_position *position);

/* The position of the branch that closes an item; for an item without one, the nearest. */
bool bt_index_place_at_branch(struct bt_index *index, uint32_t thread, uint64_t item,
			      struct bt_position *position);

/*
 * Finds the system call in a parent process that forked a thread. Returns false unless the
 * recording has that call, and the thread's history begins right after it.
 */
bool bt_index_place_at_fork(struct bt_index *index, uint32_t thread, struct bt_position *position);

#undef bt_step /* see approaches.h */
enum bt_step {
	BT_STEP_NONE, /* history ends; the position stays */
	BT_STEP_JOINED,
	BT_STEP_ACROSS, /* the step crossed a break in the history */
};

/* Moves by one instruction. `cause` may be NULL; it gets the item that makes a break. */
enum bt_step bt_index_step(struct bt_index *index, struct bt_position *position,
			   enum bt_direction direction, struct bt_item *cause);

enum bt_mark {
	BT_MARK_BREAK = 1 << 0, /* what follows does not join what came before */
	BT_MARK_GAP = 1 << 1,   /* a break for lost or rejected history, not for a new sample */
	BT_MARK_SIGNAL = 1 << 2,
	BT_MARK_MISPREDICT = 1 << 3,
	BT_MARK_WRONG_PATH = 1 << 4,
	BT_MARK_SYSCALL = 1 << 5, /* a run that ends in a system call */
};

struct bt_search {
	enum bt_direction direction;
	unsigned marks; /* enum bt_mark */
	const uint64_t *addresses;
	size_t address_count;
	/* May be NULL. False ends the search. */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

enum bt_found {
	BT_FOUND_NOTHING,
	BT_FOUND_ADDRESS,
	BT_FOUND_MARK, /* the position only names the item: see bt_index_place */
	BT_FOUND_INTERRUPTED,
};

/*
 * Moves to the nearest address or mark beyond a position; a run's marks count as lying at its
 * start. Chunks that cannot hold a match are skipped without being decoded.
 */
enum bt_found bt_index_search(struct bt_index *index, struct bt_position *position,
			      const struct bt_search *search);

/*
 * Moves forward to the branch by which the stack first becomes shallower than `depth`, and returns
 * BT_FOUND_MARK if that comes before the item `end`. Uses only `progress` and `context` of the
 * search.
 */
enum bt_found bt_index_search_return(struct bt_index *index, struct bt_position *position,
				     struct bt_depth depth, uint64_t end,
				     const struct bt_search *search);

#ifdef __cplusplus
}
#endif

#endif
