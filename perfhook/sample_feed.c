#include "perfhook/sample_feed.h"

enum {
	PAGE_BYTES = 4096,
	INSN_BYTES = 15, /* the last instruction of a page can reach into the next */
};

struct sample_context {
	struct sample_feed *samples;
	void *perf;
	struct bt_feed_origin origin;
	uint64_t last_page; /* the last page that was looked up for this sample */
};

/*
 * Stores the hash under the key, and returns whether it differs from the stored hash. If storing
 * fails, the same fact is merely fed again later.
 */
static bool record_if_changed(struct map *map, uint64_t a, uint64_t b, uint64_t hash)
{
	if (map_get(map, a, b) == (hash | 1))
		return false;
	map_put(map, a, b, hash | 1);
	return true;
}

static void note_address(struct sample_context *context, uint64_t address)
{
	const uint64_t page = address - address % PAGE_BYTES;
	struct dl_location location = { .size = sizeof(location) };
	struct bt_feed_mapping mapping;

	if (!address || page == context->last_page)
		return;
	context->last_page = page;
	if (perf_dlfilter_fns.locate(context->perf, address, &location) || !location.binary)
		return;
	mapping = (struct bt_feed_mapping){ page,
					    PAGE_BYTES + INSN_BYTES,
					    location.file_offset - (address - page),
					    location.binary,
					    location.build_id,
					    location.build_id ? location.build_id_size : 0 };
	if (record_if_changed(&context->samples->pages, (uint32_t)context->origin.pid, page,
			      hash_pair(hash_text(mapping.path), mapping.file_offset)))
		bt_feed_mapping(context->samples->feed, &context->origin, &mapping);
}

static void note_comm(const struct sample_context *context)
{
	const struct dl_location *location = perf_dlfilter_fns.locate_ip(context->perf);

	if (location && location->size >= sizeof(*location) && location->comm &&
	    record_if_changed(&context->samples->comms, (uint32_t)context->origin.tid, 0,
			      hash_text(location->comm)))
		bt_feed_comm(context->samples->feed, &context->origin, location->comm);
}

static enum bt_kind kind_of(uint32_t flags)
{
	if (flags & DL_TX_ABORT)
		return BT_KIND_ABORT;
	if (flags & DL_ASYNC)
		return BT_KIND_INTERRUPT;
	if (flags & (DL_SYSCALL | DL_INTERRUPT))
		return flags & DL_RETURN ? BT_KIND_SYSRET : BT_KIND_SYSCALL;
	if (flags & (DL_CALL | DL_RETURN))
		return flags & DL_CALL ? BT_KIND_CALL : BT_KIND_RET;
	if (flags & DL_CONDITIONAL)
		return BT_KIND_COND;
	/* Before Linux 6.1, an interrupt that ends the trace has no flag of its own. */
	return flags & DL_TRACE_END ? BT_KIND_INTERRUPT : BT_KIND_JUMP;
}

static struct bt_item item_of(const struct dl_sample *sample)
{
	const bool ends = sample->flags & DL_TRACE_END;
	const unsigned state = (sample->flags & DL_IN_TX ? BT_IN_TRANSACTION : 0) |
			       (sample->flags & DL_TX_ABORT ? BT_ABORTED : 0);

	if (sample->flags & DL_TRACE_BEGIN)
		return (struct bt_item){ .to = sample->target,
					 .flags = (uint16_t)(state | BT_HAS_TO),
					 .type = BT_ITEM_PAUSE };
	return (struct bt_item){ .from = sample->ip,
				 .to = ends ? 0 : sample->target,
				 .flags = (uint16_t)(state | BT_HAS_FROM | (ends ? 0 : BT_HAS_TO)),
				 .type = BT_ITEM_RUN,
				 .kind = (uint8_t)kind_of(sample->flags) };
}

static void take_stack(struct sample_context *context, const struct dl_sample *sample,
		       const struct perf_event_attr *attr)
{
	const struct bt_sample stack = { 0,
					 true,
					 sample->ip,
					 sample->period,
					 sample->entries,
					 sample->entries ? sample->entry_count : 0 };

	for (size_t i = 0; i < stack.entry_count; i++) {
		note_address(context, stack.entries[i].to);
		note_address(context, stack.entries[i].from);
	}
	bt_feed_stack(context->samples->feed, &context->origin, &stack, attr);
}

void sample_feed_add(struct sample_feed *samples, const struct dl_sample *sample, void *perf)
{
	const struct perf_event_attr *attr = perf_dlfilter_fns.attr(perf);
	struct sample_context context = {
		samples, perf, { sample->pid, sample->tid, BT_NO_ID, BT_NO_TIME }, 0
	};
	const bool has_stack = attr && attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
	const bool is_branch = attr && sample->flags & DL_BRANCH &&
			       attr->type == PERF_TYPE_HARDWARE &&
			       attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;

	if (!has_stack && !is_branch)
		return;
	if (attr->sample_type & PERF_SAMPLE_CPU)
		context.origin.cpu = sample->cpu;
	if (attr->sample_type & PERF_SAMPLE_TIME)
		context.origin.time = sample->time;
	note_comm(&context);
	note_address(&context, sample->ip);
	if (is_branch) {
		const struct bt_item item = item_of(sample);

		note_address(&context, item.to);
		bt_feed_item(samples->feed, &context.origin, &item);
	} else {
		take_stack(&context, sample, attr);
	}
}

void sample_feed_free(struct sample_feed *samples)
{
	map_free(&samples->pages);
	map_free(&samples->comms);
}
