#include "decoder/pt/graph.h"

static struct node *new_node(struct graph *graph, struct node model)
{
	struct node *node = arena_alloc(&graph->arena, sizeof(*node));

	if (node)
		*node = model;
	graph->count++;
	return node;
}

struct node *graph_head(struct graph *graph, code_key code, uint64_t address)
{
	struct node *node = (struct node *)map_get(&graph->heads, address, code);

	if (node)
		return node;
	node = new_node(graph, (struct node){ .start = address, .code = code, .block = address });
	return node && map_put(&graph->heads, address, code, (uintptr_t)node) ? node : NULL;
}

static void scan_head(struct node *head)
{
	const struct block block =
		block_scan(code_key_space(head->code), head->block, UINT64_MAX, head->code & 1);

	head->last = block.last;
	head->insns = block.insns;
	head->kind = (uint8_t)block.branch.kind;
	head->size = block.branch.size;
	head->target = block.branch.target;
	head->scanned = true;
}

/* The head at the same block keeps the scan, for every other run that falls into it. */
struct node *graph_scan(struct graph *graph, struct node *node)
{
	struct node *head;

	if (!node || node->scanned)
		return node;
	head = node->insns_before ? graph_head(graph, node->code, node->block) : node;
	if (!head)
		return NULL;
	if (!head->scanned)
		scan_head(head);
	node->last = head->last;
	node->insns = node->insns_before + head->insns;
	node->kind = head->kind;
	node->size = head->size;
	node->target = head->target;
	node->scanned = true;
	return node;
}

struct node *graph_taken(struct graph *graph, struct node *node)
{
	if (!node->taken)
		node->taken = graph_head(graph, node->code, node->target);
	return node->taken;
}

struct node *graph_after(struct graph *graph, struct node *node)
{
	const uint64_t next = node->last + node->size;

	if (node->after)
		return node->after;
	if (node->kind == BT_KIND_COND)
		node->after = new_node(graph, (struct node){ .start = node->start,
							     .code = node->code,
							     .block = next,
							     .insns_before = node->insns });
	else
		node->after = graph_head(graph, node->code, next);
	return node->after;
}

void graph_free(struct graph *graph)
{
	arena_free(&graph->arena);
	map_free(&graph->heads);
	graph->count = 0;
}
