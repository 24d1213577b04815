#include "decoder/profile/run_counts.h"

#include "decoder/profile/compact.h"

#include <support/per_thread.h>

enum {
	MAX_UNCOMPACTED = 180000,
	MAX_CACHED_KEYS = 120000, /* after compaction, when the key table is only a cache */
	MAX_SUSPENDED = 64,       /* a handler that leaves by longjmp never resumes its run */
};

struct run_origin {
	const struct bt_space *space;
	const char *comm;
	uint64_t number;
};

/* A run that a pause interrupted, and that may continue after the pause. */
struct open_run {
	bool is_open;
	struct bt_item run;
	struct run_origin origin;
};

struct thread_runs {
	struct open_run paused;
	VEC(struct open_run) suspended; /* runs interrupted by signals, the latest last */
};

struct counter {
	struct run_counts *counts;
	PER_THREAD(struct thread_runs) threads;
	struct map origins;
};

/*
 * Without branches, one entry serves all the targets of a run. An empty run keeps its target, since
 * it becomes a block only if its entry is timed, and the blocks must not depend on the omission.
 */
static inline bool needs_target(const struct run_counts *counts, const struct bt_item *item)
{
	return !(counts->omissions & BT_WITHOUT_BRANCHES) || item->type != BT_ITEM_RUN ||
	       !item->insns;
}

static inline struct run_count *entry_of(struct run_counts *counts, const struct run_origin *origin,
					 const struct bt_item *item)
{
	const uint64_t to = needs_target(counts, item) ? item->to : 0;
	const struct key key = { { item->start, item->from, to,
				   origin->number << 24 | item_shape(counted_item_of(item)) } };
	size_t number = key_table_find(&counts->keys, &key);

	if (unlikely(!number)) {
		struct run_count empty = { .space = origin->space,
					   .comm = origin->comm,
					   .item = counted_item_of(item) };

		empty.item.to = to;
		number = run_counts_add(counts, &empty);
		if (!number || !key_table_put(&counts->keys, key, number))
			return NULL;
	}
	return &counts->all.items[number - 1];
}

/*
 * Empties the key table if it is large, and compacts the entries the first time. This invalidates
 * pointers to entries. Returns false on allocation failure.
 */
static bool keep_compact(struct run_counts *counts)
{
	const bool is_compacted = counts->by_place.count;

	if (likely(counts->keys.count < (is_compacted ? MAX_CACHED_KEYS : MAX_UNCOMPACTED)))
		return true;
	key_table_free(&counts->keys);
	return is_compacted || run_counts_compact(counts);
}

static inline bool count_outcome(struct run_count *entry, const struct bt_item *run)
{
	struct run_outcomes *outcomes;

	if (!run->speculation && !(run->flags & (BT_PREDICTED | BT_MISPREDICTED | BT_ROLLED_BACK)))
		return true;
	if (unlikely(!(outcomes = run_count_outcomes(entry))))
		return false;
	outcomes->speculation[run->speculation] += run->speculation != BT_SPEC_UNKNOWN;
	if (unlikely(run->speculation == BT_SPEC_WRONG_PATH))
		return true;
	outcomes->judged += (run->flags & (BT_PREDICTED | BT_MISPREDICTED)) != 0;
	outcomes->mispredicted += bt_item_has(run, BT_MISPREDICTED);
	outcomes->aborted += bt_item_has(run, BT_ROLLED_BACK);
	return true;
}

static inline bool is_timed(const struct bt_item *run)
{
	return run->flags & (BT_HAS_CYCLES | BT_HAS_DURATION);
}

static inline bool count_cycles(const struct run_counts *counts, struct run_timing *timing,
				const struct bt_item *run, uint64_t count)
{
	return counts->omissions & BT_WITHOUT_MEDIANS ||
	       !bt_item_has(run, BT_HAS_START | BT_HAS_CYCLES) ||
	       cycle_bins_add(&timing->cycles, run->cycles, count);
}

static inline struct run_count *
count_run(struct run_counts *counts, const struct run_origin *origin, const struct bt_item *run)
{
	struct run_count *entry = entry_of(counts, origin, run);

	if (unlikely(!entry || !count_outcome(entry, run)))
		return NULL;
	if (unlikely(run->speculation == BT_SPEC_WRONG_PATH))
		return entry;
	entry->count++;
	if (!is_timed(run))
		return entry;
	if (unlikely(!run_count_timing(entry)))
		return NULL;
	cost_add_run(&entry->timing->cost, run);
	return count_cycles(counts, entry->timing, run, 1) ? entry : NULL;
}

/* Numbers each pair of address space and thread name. Returns false on allocation failure. */
static bool find_origin(struct counter *counter, const struct bt_space *space, const char *comm,
			struct run_origin *origin)
{
	*origin = (struct run_origin){
		space, comm, map_get(&counter->origins, (uintptr_t)space, (uintptr_t)comm)
	};
	return origin->number || map_put(&counter->origins, (uintptr_t)space, (uintptr_t)comm,
					 origin->number = counter->origins.count + 1);
}

/* Adds runs that the PT decoder has already counted. They are never inside a transaction. */
static bool count_repeated_run(void *context, const struct counted_run *counted)
{
	struct counter *counter = context;
	struct run_counts *counts = counter->counts;
	const struct bt_item *run = &counted->run;
	struct run_origin origin;
	struct run_count *entry;

	if (!keep_compact(counts) ||
	    !find_origin(counter, counted->space, counted->comm, &origin) ||
	    !(entry = entry_of(counts, &origin, run)))
		return false;
	entry->count += counted->count;
	if (!is_timed(run))
		return true;
	if (!run_count_timing(entry))
		return false;
	cost_add_runs(&entry->timing->cost, run, counted->count, counted->nanoseconds);
	return count_cycles(counts, entry->timing, run, counted->count);
}

static bool close_run(struct run_counts *counts, struct open_run *open)
{
	const bool was_open = open->is_open;

	open->is_open = false;
	return !was_open || count_run(counts, &open->origin, &open->run);
}

static bool close_all(struct run_counts *counts, struct thread_runs *thread)
{
	while (thread->suspended.count)
		if (!close_run(counts, &thread->suspended.items[--thread->suspended.count]))
			return false;
	return close_run(counts, &thread->paused);
}

static bool continues_at(const struct open_run *open, uint64_t address)
{
	return open->is_open && open->run.from + open->run.size == address;
}

static struct bt_item joined(const struct bt_item *first, struct bt_item rest)
{
	if ((first->flags ^ rest.flags) & BT_HAS_CYCLES && first->insns && rest.insns)
		rest.flags |= BT_CYCLES_ESTIMATED;
	rest.flags |= first->flags & (BT_HAS_CYCLES | BT_CYCLES_ESTIMATED | BT_HAS_DURATION);
	rest.start = first->start;
	rest.insns += first->insns;
	rest.duration += MIN(first->duration, UINT32_MAX - rest.duration);
	rest.cycles += first->cycles;
	rest.cycle_insns += first->cycle_insns;
	return rest;
}

/* Handles a run that follows a pause or ends in one, so that both halves count as one run. */
static bool join_run(struct run_counts *counts, struct open_run *paused,
		     const struct run_origin *origin, struct bt_item run)
{
	if (continues_at(paused, run.start))
		run = joined(&paused->run, run);
	else if (!close_run(counts, paused))
		return false;
	*paused = (struct open_run){ true, run, *origin };
	if (bt_item_has(&run, BT_HAS_START) && !bt_item_has(&run, BT_HAS_TO) &&
	    (run.kind == BT_KIND_SYSCALL || run.kind == BT_KIND_INTERRUPT))
		return true;
	return close_run(counts, paused);
}

static bool count_spot(struct run_counts *counts, const struct run_origin *origin,
		       const struct bt_item *item, uint64_t weight)
{
	struct run_count *entry = entry_of(counts, origin, item);

	if (entry)
		entry->count += weight;
	return entry;
}

static bool suspend(struct run_counts *counts, struct thread_runs *thread)
{
	const struct open_run paused = thread->paused;

	thread->paused.is_open = false;
	return (thread->suspended.count < MAX_SUSPENDED || close_all(counts, thread)) &&
	       vec_push(&thread->suspended, paused);
}

static bool resume(struct run_counts *counts, struct thread_runs *thread, uint64_t address)
{
	size_t kept = thread->suspended.count;

	while (kept && !continues_at(&thread->suspended.items[kept - 1], address))
		kept--;
	while (kept && thread->suspended.count >= kept) {
		if (!close_run(counts, &thread->paused))
			return false;
		thread->paused = thread->suspended.items[--thread->suspended.count];
	}
	return true;
}

static bool take_other(struct run_counts *counts, struct thread_runs *thread,
		       const struct run_origin *origin, const struct bt_batch *batch,
		       const struct bt_item *item)
{
	counts->gaps += item->type == BT_ITEM_GAP;
	if (item->type == BT_ITEM_PTWRITE)
		return true;
	if (item->type == BT_ITEM_SAMPLE)
		return !bt_item_has(item, BT_HAS_FROM) ||
		       count_spot(counts, origin, item, MAX(batch->sample->period, 1));
	switch (item->kind) {
	case BT_KIND_RESUME:
		return true;
	case BT_KIND_SIGNAL:
		return suspend(counts, thread) && count_spot(counts, origin, item, 1);
	case BT_KIND_SIGRETURN:
		return resume(counts, thread, item->to);
	default:
		return close_all(counts, thread);
	}
}

static bool count_wrong_path(struct run_count *last_retired)
{
	struct run_outcomes *outcomes = run_count_outcomes(last_retired);

	if (outcomes)
		outcomes->led_astray++;
	return outcomes;
}

static bool count_batch(void *context, const struct bt_batch *batch)
{
	struct counter *counter = context;
	struct run_counts *counts = counter->counts;
	struct thread_runs *thread = per_thread_at(&counter->threads, batch->thread);
	struct run_origin origin;
	size_t last_retired = SIZE_MAX; /* the entry of the last retired branch */

	if (!keep_compact(counts) || !find_origin(counter, batch->space, batch->comm, &origin))
		return false;
	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		const struct run_count *entry;

		if (unlikely(item->type != BT_ITEM_RUN)) {
			if (!take_other(counts, thread, &origin, batch, item))
				return false;
			continue;
		}
		if (unlikely(thread->paused.is_open || !bt_item_has(item, BT_HAS_TO))) {
			if (!join_run(counts, &thread->paused, &origin, *item))
				return false;
			continue;
		}
		if (unlikely(item->reason == BT_REJECT_REPEATED))
			continue;
		entry = count_run(counts, &origin, item);
		if (unlikely(!entry))
			return false;
		if (likely(bt_item_is_retired(item)))
			last_retired = (size_t)(entry - counts->all.items);
		else if (last_retired != SIZE_MAX &&
			 !count_wrong_path(&counts->all.items[last_retired]))
			return false;
	}
	return true;
}

bool run_counts_collect(struct run_counts *counts, const struct bt_recording *recording,
			const struct bt_walk *walk, struct bt_error *error)
{
	struct counter counter = { .counts = counts };
	bool ok;

	if (!per_thread_init(&counter.threads, bt_recording_summary(recording)))
		return bt_fail_no_memory(error);
	ok = profile_walk_with(
		recording, walk, count_batch, &counter,
		(struct profile_walk_options){ .count = count_repeated_run,
					       .omissions = counts->omissions,
					       .visit_calls = counts->visit_calls,
					       .calls_context = counts->calls_context,
					       .calls_hook = counts->calls_hook },
		error);
	vec_each(thread, &counter.threads) {
		ok = ok && (close_all(counts, thread) || bt_fail_no_memory(error));
		vec_free(&thread->suspended);
	}
	vec_free(&counter.threads);
	map_free(&counter.origins);
	key_table_free(&counts->keys);
	free(counts->by_place.slots);
	counts->by_place = (struct place_table){ 0 };
	return ok;
}

void run_counts_free(struct run_counts *counts)
{
	vec_each(entry, &counts->all)
		run_count_free(entry);
	vec_free(&counts->all);
}
