#include "decoder/pt/fast/block_graph.h"

#include "decoder/image/branch_class.h"

#include <sched.h>

_Static_assert(sizeof(struct block_node) == CACHE_LINE, "a node is one cache line");
_Static_assert(sizeof(struct run_head) == sizeof((struct cache_slot){ 0 }.value),
	       "it fills a slot");
_Static_assert(offsetof(struct shared_text, space) == 0, "a text begins with its space");

/* `before` is the node that falls through into this block, or NULL if the block starts a run. */
static cache_ref new_node(struct decode_cache *cache, code_key code, uint64_t block,
			  const struct block_node *before)
{
	const cache_ref ref = cache_alloc(cache, sizeof(struct block_node));
	struct block_node *node = node_at(cache->arena, ref);

	if (!ref)
		return 0;
	node->code = code;
	node->text = code_key_text(code) ? code_key_text(code)->number : 0;
	node->start = before ? before->start : block;
	node->block_offset = (uint32_t)(block - node->start);
	node->insns_before = before ? before->insns : 0;
	node->system_call = before && before->kind == BT_KIND_SYSCALL ? node_ref(cache, before) : 0;
	return ref;
}

cache_ref graph_add_head(struct decode_cache *cache, uint32_t key, code_key code, uint64_t address)
{
	const struct run_head head = { new_node(cache, code, address, NULL), address, code, 0 };

	return head.node && cache_insert(cache, key, &head) ? head.node : 0;
}

static bool is_filtered_out(const struct decode_cache *cache, const struct block_node *node,
			    const struct block *block)
{
	const struct bt_space *space = code_key_space(node->code);
	const struct bt_walk *walk = cache->filter_walk;

	if (block->branch.kind != BT_KIND_COND && block->branch.kind != BT_KIND_JUMP)
		return false;
	/*
	 * The function at a target outside a shared text is unknown, since it differs between
	 * spaces.
	 */
	if (node->text && !space_mapping(space, block->branch.target))
		return false;
	if (cache->filters_for_costs)
		return jumps_within_function(space, node->start, block->last, block->branch.target);
	return walk && edge_classify(space, block->last, block->branch.target) == EDGE_LOCAL &&
	       !(walk->keeps_run && walk->keeps_run(walk->keeps_context, space, node->start));
}

/* If several threads scan a node at once, one writes the result and the others wait for it. */
void graph_scan_new(struct decode_cache *cache, struct block_node *node)
{
	const struct block block =
		block_scan_cached(&cache->insns, code_key_space(node->code), node_block(node),
				  UINT64_MAX, code_key_is_32bit(node->code));
	const bool filtered_out = is_filtered_out(cache, node, &block);
	uint8_t state = NODE_UNSCANNED;

	if (!atomic_compare_exchange_strong(&node->state, &state, NODE_SCANNING)) {
		while (node->state < NODE_SCANNED)
			sched_yield();
		return;
	}
	node->is_filtered_out = filtered_out;
	node->last = block.last;
	node->insns = node->insns_before + block.insns;
	node->kind = (uint8_t)block.branch.kind;
	node->size = block.branch.size;
	node->target = block.branch.target;
	atomic_store_explicit(&node->state, NODE_SCANNED, memory_order_release);
}

bool graph_insn_is(const struct block_node *node, uint64_t address, enum x86_system_insn insn)
{
	uint8_t bytes[MAX_INSN_SIZE];
	const size_t size = insn_fetch(code_key_space(node->code), address, bytes, sizeof(bytes));

	return x86_system_insn(reader_of(bytes, size), code_key_is_32bit(node->code)) == insn;
}

/* Every system call asks this, so a node remembers that it has none. */
struct block graph_find_cr3_write(struct block_node *node, unsigned *skip)
{
	struct block part = { .last = node_block(node) };
	bool keeps_cr3 = true;

	if (atomic_load_explicit(&node->state, memory_order_relaxed) == NODE_KEEPS_CR3)
		return (struct block){ 0 };
	while (part.last < node->last) {
		const bool writes = graph_insn_is(node, part.last, X86_MOV_TO_CR3);

		part.last += insn_or_byte(code_key_space(node->code), part.last,
					  code_key_is_32bit(node->code))
				     .size;
		part.insns++;
		if (writes && !*skip)
			return part;
		*skip -= writes;
		keeps_cr3 &= !writes;
	}
	if (keeps_cr3)
		atomic_store_explicit(&node->state, NODE_KEEPS_CR3, memory_order_release);
	return (struct block){ 0 };
}

static struct block_node *link_to(const struct decode_cache *cache, _Atomic cache_ref *link,
				  cache_ref ref)
{
	if (!ref)
		return NULL;
	atomic_store_explicit(link, ref, memory_order_release);
	return node_at(cache->arena, ref);
}

struct block_node *graph_taken(struct decode_cache *cache, struct block_node *node)
{
	const cache_ref known = atomic_load_explicit(&node->taken, memory_order_acquire);

	return known ? node_at(cache->arena, known)
		     : link_to(cache, &node->taken, graph_head(cache, node->code, node->target));
}

struct block_node *graph_after(struct decode_cache *cache, struct block_node *node)
{
	const cache_ref known = atomic_load_explicit(&node->after, memory_order_acquire);
	const uint64_t next = node->last + node->size;

	if (known)
		return node_at(cache->arena, known);
	return link_to(cache, &node->after,
		       node->kind == BT_KIND_COND || node->kind == BT_KIND_SYSCALL
			       ? new_node(cache, node->code, next, node)
			       : graph_head(cache, node->code, next));
}
