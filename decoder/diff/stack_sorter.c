/* A stored stack is four LEB128 numbers: its depth, function, instructions and cycles. */
#include "decoder/diff/stack_sorter.h"

#include "decoder/base/index_sort.h"

#include <unistd.h>

enum {
	MAX_STORED_SIZE = 5 + 5 + 10 + 10
};

bool stack_sorter_begin_part(struct stack_sorter *sorter)
{
	sorter->nodes.count = 0;
	return vec_push(&sorter->nodes, (struct part_node){ 0 });
}

uint32_t stack_sorter_child(struct stack_sorter *sorter, uint32_t parent, uint32_t function)
{
	const uint32_t known = (uint32_t)map_get(&sorter->children, parent, function);
	const uint32_t added = (uint32_t)sorter->nodes.count;

	if (known)
		return known;
	return vec_push(&sorter->nodes, (struct part_node){ function, .parent = parent }) &&
			       map_put(&sorter->children, parent, function, added)
		       ? added
		       : 0;
}

/* Links each node's children in the order of their functions. False on allocation failure. */
static bool link_children(struct stack_sorter *sorter)
{
	struct part_node *nodes = sorter->nodes.items;
	const size_t count = sorter->nodes.count - 1;
	struct sort_entry *order = calloc(count + 1, sizeof(*order));
	bool ok;

	for (size_t i = 0; order && i < count; i++)
		order[i] = (struct sort_entry){ nodes[i + 1].function, i + 1 };
	ok = order && index_sort(order, count);
	for (size_t i = count; ok && i--;) {
		struct part_node *node = &nodes[order[i].index];

		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = (uint32_t)order[i].index;
	}
	free(order);
	return ok;
}

/* `bytes` must have room. */
static void store_number(struct stack_sorter *sorter, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		sorter->bytes.items[sorter->bytes.count++] = (uint8_t)(number | 0x80);
	sorter->bytes.items[sorter->bytes.count++] = (uint8_t)number;
}

/* Returns false on allocation failure. */
static bool store_nodes(struct stack_sorter *sorter)
{
	const struct part_node *nodes = sorter->nodes.items;
	uint32_t depth = 0;

	for (uint32_t at = nodes->first_child; at;) {
		if (!vec_reserve(&sorter->bytes, MAX_STORED_SIZE))
			return false;
		store_number(sorter, depth);
		store_number(sorter, nodes[at].function);
		store_number(sorter, nodes[at].own.insns);
		store_number(sorter, nodes[at].own.cycles);
		if (nodes[at].first_child) {
			at = nodes[at].first_child;
			depth++;
			continue;
		}
		for (; nodes[at].parent && !nodes[at].next_sibling; depth--)
			at = nodes[at].parent;
		at = nodes[at].next_sibling;
	}
	return true;
}

static bool move_to_file(struct stack_sorter *sorter, struct bt_error *error)
{
	if (!sorter->has_file && (sorter->fd = temporary_file(error)) < 0)
		return false;
	sorter->has_file = true;
	if (!temporary_write(sorter->fd, sorter->bytes.items, sorter->bytes.count, error))
		return false;
	vec_free(&sorter->bytes);
	return true;
}

bool stack_sorter_end_part(struct stack_sorter *sorter, enum bt_side side, struct bt_error *error)
{
	const size_t start = sorter->bytes.count;

	map_free(&sorter->children);
	if (!link_children(sorter) || !store_nodes(sorter) ||
	    !vec_push(&sorter->parts,
		      (struct stored_part){ side, .size = sorter->bytes.count - start }))
		return bt_fail_no_memory(error);
	vec_free(&sorter->nodes);
	return sorter->bytes.count <= sorter->memory_limit || move_to_file(sorter, error);
}

/*
 * Queues a part's next stack, and leaves its cost unread. The deepest of the queued stacks comes
 * first in the preorder, and those of equal depth have the same callers, because every stack in a
 * part follows its caller. Returns false on allocation failure.
 */
static bool queue_next(struct stack_sorter *sorter, uint32_t part)
{
	struct reader *reader = &sorter->parts.items[part].reader;
	uint64_t depth;

	if (!reader->left)
		return true;
	depth = read_leb128(reader, false);
	return heap_push(&sorter->heads, (UINT32_MAX - depth) << 32 | read_leb128(reader, false),
			 part);
}

bool stack_sorter_finish(struct stack_sorter *sorter, struct bt_error *error)
{
	struct reader all;

	if (sorter->has_file &&
	    !(move_to_file(sorter, error) &&
	      file_map_descriptor(&sorter->file, sorter->fd, "a temporary file", error)))
		return false;
	if (!vec_reserve(&sorter->taken, sorter->parts.count))
		return bt_fail_no_memory(error);
	all = sorter->has_file ? file_reader(&sorter->file)
			       : reader_of(sorter->bytes.items, sorter->bytes.count);
	for (uint32_t i = 0; i < sorter->parts.count; i++) {
		struct stored_part *part = &sorter->parts.items[i];

		if (part->size)
			part->reader = reader_of(read_bytes(&all, part->size), part->size);
		if (!queue_next(sorter, i))
			return bt_fail_no_memory(error);
	}
	return true;
}

bool stack_sorter_next(struct stack_sorter *sorter, struct sorted_stack *stack)
{
	uint64_t key;

	if (!sorter->heads.count)
		return false;
	key = sorter->heads.items->key;
	*stack = (struct sorted_stack){ .depth = UINT32_MAX - (uint32_t)(key >> 32),
					.function = (uint32_t)key,
					.first_side =
						sorter->parts.items[sorter->heads.items->id].side };
	/* A part's next stack may be deeper, so it is queued only after all copies are taken. */
	sorter->taken.count = 0;
	while (sorter->heads.count && sorter->heads.items->key == key) {
		const uint32_t number = heap_pop(&sorter->heads).id;
		struct stored_part *part = &sorter->parts.items[number];

		stack->own[part->side].insns += read_leb128(&part->reader, false);
		stack->own[part->side].cycles += read_leb128(&part->reader, false);
		sorter->taken.items[sorter->taken.count++] = number;
	}
	/* The queue has held every part before, so this allocates nothing. */
	vec_each(number, &sorter->taken)
		queue_next(sorter, *number);
	return true;
}

void stack_sorter_free(struct stack_sorter *sorter)
{
	vec_free(&sorter->nodes);
	map_free(&sorter->children);
	vec_free(&sorter->parts);
	vec_free(&sorter->bytes);
	file_unmap(&sorter->file);
	if (sorter->has_file)
		close(sorter->fd);
	vec_free(&sorter->heads);
	vec_free(&sorter->taken);
}
