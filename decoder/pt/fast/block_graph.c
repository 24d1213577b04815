#include "decoder/pt/fast/block_graph.h"

#include "decoder/image/branch_class.h"

#include <sched.h>

_Static_assert(sizeof(struct node) == MEMO_LINE, "a node is one cache line");
_Static_assert(sizeof(struct head) == sizeof((struct memo_slot){ 0 }.value), "it fills a slot");

/* `before` is the node that its run falls out of, or NULL. */
static memo_ref new_node(struct memo *memo, code_key code, uint64_t block,
			 const struct node *before)
{
	const memo_ref ref = memo_alloc(memo, sizeof(struct node));
	struct node *node = node_at(memo->arena, ref);

	if (!ref)
		return 0;
	node->code = code;
	node->block = block;
	node->start = before ? before->start : block;
	node->insns_before = before ? before->insns : 0;
	node->system_call = before && before->kind == BT_KIND_SYSCALL ? node_ref(memo, before) : 0;
	return ref;
}

memo_ref graph_add_head(struct memo *memo, uint32_t key, code_key code, uint64_t address)
{
	const struct head head = { new_node(memo, code, address, NULL), address, code, 0 };

	return head.node && memo_insert(memo, key, &head) ? head.node : 0;
}

static bool is_sifted_out(const struct bt_walk *walk, const struct node *node,
			  const struct block *block)
{
	const struct bt_space *space = code_key_space(node->code);

	return (block->branch.kind == BT_KIND_COND || block->branch.kind == BT_KIND_JUMP) &&
	       edge_classify(space, block->last, block->branch.target) == EDGE_LOCAL &&
	       !(walk->keeps_run && walk->keeps_run(walk->keeps_context, space, node->start));
}

/* Of threads that scan a node at once, one writes the result and the others wait for that. */
void graph_scan_new(struct memo *memo, struct node *node)
{
	const struct block block = block_scan_cached(&memo->insns, code_key_space(node->code),
						     node->block, UINT64_MAX, node->code & 1);
	const bool sifted_out = memo->sifts_for && is_sifted_out(memo->sifts_for, node, &block);
	uint8_t state = NODE_UNSCANNED;

	if (!atomic_compare_exchange_strong(&node->state, &state, NODE_SCANNING)) {
		while (node->state != NODE_SCANNED)
			sched_yield();
		return;
	}
	node->is_sifted_out = sifted_out;
	node->last = block.last;
	node->insns = node->insns_before + block.insns;
	node->kind = (uint8_t)block.branch.kind;
	node->size = block.branch.size;
	node->target = block.branch.target;
	atomic_store_explicit(&node->state, NODE_SCANNED, memory_order_release);
}

static struct node *link_to(const struct memo *memo, _Atomic memo_ref *link, memo_ref ref)
{
	if (!ref)
		return NULL;
	atomic_store_explicit(link, ref, memory_order_release);
	return node_at(memo->arena, ref);
}

struct node *graph_taken(struct memo *memo, struct node *node)
{
	const memo_ref known = atomic_load_explicit(&node->taken, memory_order_acquire);

	return known ? node_at(memo->arena, known)
		     : link_to(memo, &node->taken, graph_head(memo, node->code, node->target));
}

struct node *graph_after(struct memo *memo, struct node *node)
{
	const memo_ref known = atomic_load_explicit(&node->after, memory_order_acquire);
	const uint64_t next = node->last + node->size;

	if (known)
		return node_at(memo->arena, known);
	return link_to(memo, &node->after,
		       node->kind == BT_KIND_COND || node->kind == BT_KIND_SYSCALL
			       ? new_node(memo, node->code, next, node)
			       : graph_head(memo, node->code, next));
}
