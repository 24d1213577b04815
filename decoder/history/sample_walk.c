/* Walks a recording whose history is in samples: branch stacks, or single items from a feed. */
#include "decoder/history/walker.h"
#include "decoder/image/insn.h"
#include "decoder/lbr/stack.h"
#include "decoder/recording/feed_format.h"
#include "decoder/recording/hybrid_cores.h"
#include "decoder/sideband/selection.h"

#include <support/util.h>

enum {
	PROGRESS_INTERVAL = 4096
};

struct sample_walk {
	struct walker *walker;
	struct stack_reader stacks;
	VEC(struct bt_stack_entry) entries; /* an aligned copy, since records may be unaligned */
	bool out_of_memory;
};

static bool take_stack(struct sample_walk *walk, const struct perf_sample *parsed,
		       struct bt_batch batch, uint64_t number)
{
	struct bt_sample sample = { number,         parsed->has_ip, parsed->ip,
				    parsed->period, NULL,           parsed->entry_count };

	walk->out_of_memory = !vec_reserve(&walk->entries, sample.entry_count + 1);
	if (walk->out_of_memory)
		return false;
	sample.entries = memcpy(walk->entries.items, parsed->entries,
				sample.entry_count * sizeof(*sample.entries));
	walk->out_of_memory = !stack_read(&walk->stacks, batch.space, &sample, parsed->origin.time);
	batch.items = walk->stacks.items.items;
	batch.count = walk->stacks.items.count;
	batch.sample = &sample;
	return !walk->out_of_memory && walker_deliver(walk->walker, batch);
}

/*
 * perf does not report its decode errors to a dlfilter, so this infers a gap before an item. The
 * reason is BT_REASON_NONE if there is no sign of one.
 */
static struct bt_item gap_before(const struct last_seen *last_seen, const struct bt_item *item)
{
	struct bt_item gap = { .time = item->time, .type = BT_ITEM_GAP };
	const uint64_t last_target = last_seen->last.to;

	if (!last_seen->seen || !bt_item_has(&last_seen->last, BT_HAS_TO))
		return gap;
	/* Tracing cannot come on while it is on. */
	if (item->type == BT_ITEM_PAUSE)
		gap.reason = BT_GAP_UNEXPLAINED;
	/* perf may have code that we lack, but then its next branch leaves from that code too. */
	if (!space_code(last_seen->space, last_target).left &&
	    (gap.reason || space_code(last_seen->space, item->from).left)) {
		gap.reason = BT_GAP_NO_CODE;
		gap.flags = BT_HAS_FROM;
		gap.from = last_target;
	}
	return gap;
}

static bool take_fed_item(struct sample_walk *walk, const struct perf_sample *parsed,
			  struct slice_part part)
{
	const struct last_seen *last_seen =
		&walked_thread_of(walk->walker, part.context.thread)->last_seen;
	struct bt_item item = { .from = parsed->ip,
				.to = parsed->address,
				.time = parsed->origin.time };
	struct reader raw = parsed->raw;
	struct bt_item gap;
	struct bt_insn insn;

	item.type = read_u8(&raw) == BT_ITEM_PAUSE ? BT_ITEM_PAUSE : BT_ITEM_RUN;
	item.kind = read_u8(&raw) % (BT_KIND_EXEC + 1);
	item.flags = read_u16(&raw) & (uint16_t)~BT_HAS_START;
	/* perf does not tell direct from indirect; the code does. */
	if (item.type == BT_ITEM_RUN && item.kind < BT_KIND_INTERRUPT &&
	    bt_space_insn(part.context.space, item.from, false, &insn) &&
	    insn.kind != BT_KIND_UNKNOWN) {
		item.kind = (uint8_t)insn.kind;
		item.size = insn.size;
	}
	part.count = 1;
	gap = gap_before(last_seen, &item);
	if (gap.reason) {
		part.items = &gap;
		if (!walker_take_part(walk->walker, &part))
			return false;
	}
	part.items = &item;
	return walker_take_part(walk->walker, &part);
}

static bool take_sample(struct sample_walk *walk, size_t index, bool cut)
{
	const struct bt_recording *recording = walk->walker->recording;
	const struct sample_ref *ref = &recording->samples.items[index];
	const struct perf_event_attr *attr =
		&recording->container.header.events.items[ref->event].attr;
	struct perf_sample parsed;
	struct context context;
	struct bt_batch batch;

	sample_parse(attr, reader_of(ref->body, ref->size), &parsed);
	context =
		timeline_context(&recording->timeline, parsed.origin.tid, ref->sideband_time, NULL);
	/* Every thread was known when the file was opened, but the file may have changed since. */
	if (!context.thread || !walker_wants_thread(walk->walker, context.thread))
		return true;
	if (walk->walker->request.output == WALK_RESUME_POINTS) {
		walk->walker->request.resume_point->first = index;
		walk->walker->request.resume_point->end = index + 1;
	}
	if (!parsed.has_stack)
		return recording->summary.source != BT_SOURCE_SAMPLES ||
		       take_fed_item(walk, &parsed,
				     (struct slice_part){ .context = context,
							  .cpu = parsed.origin.cpu,
							  .cut = cut });
	batch = (struct bt_batch){ .thread = context.thread,
				   .comm = context.comm,
				   .cpu = parsed.origin.cpu,
				   .space = context.space };
	batch.core = core_of(recording, recording->container.header.events.items[ref->event].name,
			     batch.cpu);
	walk->stacks.user_only = stack_is_user_only(attr);
	walk->stacks.ignores_cycles =
		!recording->summary.has_cycles ||
		!core_is_timed(&recording->summary, &walk->walker->walk->selection, batch.core);
	return !selection_has_batch(&walk->walker->walk->selection, &batch) ||
	       take_stack(walk, &parsed, batch, index + 1);
}

enum bt_walk_end walk_samples(struct walker *walker, size_t first, size_t end,
			      struct bt_error *error)
{
	const struct bt_summary *summary = &walker->recording->summary;
	const struct bt_walk *options = walker->walk;
	const bool is_32bit =
		summary->arch && summary->arch[0] == 'i' && strstr(summary->arch, "86");
	struct sample_walk walk = {
		.walker = walker,
		.stacks = { .mode = summary->stack_mode,
			    .is_32bit = is_32bit,
			    .knows_code = is_32bit || !summary->arch ||
					  starts_with(summary->arch, "x86") },
	};
	bool going = true;

	for (size_t i = first; going && i < end; i++) {
		going = take_sample(&walk, i, first != 0);
		if (going && options->progress && i % PROGRESS_INTERVAL == 0)
			going = options->progress(options->context, i, end);
	}
	stack_reader_free(&walk.stacks);
	vec_free(&walk.entries);
	if (walk.out_of_memory) {
		bt_fail_no_memory(error);
		return BT_WALK_FAILED;
	}
	return !going ? BT_WALK_STOPPED : first ? BT_WALK_WINDOW : BT_WALK_WHOLE;
}
