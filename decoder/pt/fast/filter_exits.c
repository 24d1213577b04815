#include "decoder/pt/fast/filter_exits.h"

#include "decoder/pt/fast/recent_targets.h"
#include "decoder/pt/packet/quick_packets.h"

enum {
	LONGEST_PAUSE = 9 + 2 * QUICK_PADDING + 9, /* a TIP.PGD, padding and a TIP.PGE */
	MAX_DIRECT_BRANCHES = 8,
};

/* The runs from the last branch packet to the branch that left the traced range. */
struct last_runs {
	uint64_t insns;
	unsigned direct_branches;
	unsigned pushes;
	uint32_t sites[MAX_DIRECT_BRANCHES];
};

static bool only_adds_up(const struct fast_decoder *fast)
{
	const struct item_builder *builder = &fast->builder;

	return fast->log.output == OUTPUT_TOTALS && fast->log.room == STEP_LOG_CAPACITY &&
	       !fast->options.lenient && !builder->trace->has_cycles && !builder->cycles &&
	       fast->next_is_32bit == code_key_is_32bit(fast->code);
}

static bool find_exit(struct decode_cache *cache, struct block_node *node, uint64_t target,
		      struct last_runs *runs)
{
	for (; node && runs->direct_branches < MAX_DIRECT_BRANCHES; runs->direct_branches++) {
		graph_scan(cache, node);
		runs->insns += node->insns;
		if (!node_is_direct(node) || node->target == target)
			return node->kind != BT_KIND_UNKNOWN && node->kind <= BT_KIND_RET;
		if (node_pushes(node)) {
			const struct block_node *site = graph_after(cache, node);

			if (!site)
				return false;
			runs->sites[runs->pushes++] = cache_key(node_ref(cache, site), 0);
		}
		node = graph_taken(cache, node);
	}
	return false;
}

static bool has_code(struct decode_cache *cache, uint32_t key)
{
	struct block_node *node = node_at(cache->arena, cache_key_ref(key));

	graph_scan(cache, node);
	return node->kind != BT_KIND_UNKNOWN;
}

bool fast_pass_filter_exit(struct fast_decoder *fast)
{
	struct item_builder *builder = &fast->builder;
	const uint8_t *at = builder->packets.at;
	struct last_runs runs = { 0 };
	struct unlisted_totals *totals;
	uint64_t target, entry;
	struct block_node *node = node_at(fast->cache->arena, cache_key_ref(fast->key));
	uint32_t entry_key;

	if (!ip_size(*at) || builder->packets.end - at < LONGEST_PAUSE || !only_adds_up(fast))
		return false;
	target = ip_read(at, builder->packets.last_ip);
	at = skip_quick_padding(skip_quick_padding(at + 1 + ip_size(*at)));
	if (!target || !is_tip_pge(*at) || !ip_size(*at) || builder_context_expired(builder))
		return false;
	entry = ip_read(at, target);
	entry_key = target_find(fast, entry);
	if (!entry_key || !has_code(fast->cache, entry_key) ||
	    !find_exit(fast->cache, node, target - fast_shift(fast, node), &runs))
		return false;
	for (unsigned i = 0; i < runs.pushes; i++)
		fast_push_return(fast, runs.sites[i]);
	totals = &vec_last(&builder->out->slices)->unlisted;
	totals->insns += runs.insns;
	totals->branches += runs.direct_branches;
	totals->pauses++;
	builder->packets.last_ip = entry;
	builder->packets.at = at + 1 + ip_size(*at);
	fast->key = entry_key;
	return true;
}
