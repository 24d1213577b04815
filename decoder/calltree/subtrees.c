/*
 * Builds subtrees from plain runs: those that take_plain_runs in follow.c can follow without
 * searching the call stack. Any other item ends the subtree, and the next subtree begins after it.
 */
#include "decoder/calltree/subtrees.h"

#include "decoder/callstack/plain_transfers.h"
#include "decoder/calltree/node_table.h"
#include "decoder/calltree/run_work.h"
#include "decoder/image/retpoline.h"

enum {
	SLOT_COUNT = 4 * MAX_SUBTREE_NODES,
	TARGET_CACHE_SIZE = 1 << 13,
};

/* What is known of the function at an address that a subtree begins at or enters. */
struct target {
	const struct bt_space *space;
	uint64_t address;
	uint64_t offset; /* of `address` in the function */
	uint32_t size;   /* as in struct node */
	bool is_special; /* no call of it is plain, whatever the call site */
};

struct local_frame {
	uint64_t start; /* the run-time address of the function */
	uint32_t size;
	uint32_t node;
	uint64_t return_address;
	struct local_frame *caller; /* where a return leads; NULL in the first frame */
	const struct bt_item *call;
};

struct subtree_builder {
	bool has_work;
	bool flattens;
	/*
	 * A slot holds a node's number plus `base`. Each subtree has a higher base than any slot's
	 * value, so that it begins with an empty table.
	 */
	uint32_t base;
	uint32_t slots[SLOT_COUNT];
	struct local_frame frames[MAX_SUBTREE_DEPTH];
	struct target targets[TARGET_CACHE_SIZE]; /* direct-mapped */
	struct edge_cache edges;
};

/* The subtree that is being built. Its arrays have room for `max_nodes`. */
struct growing {
	struct subtree_builder *builder;
	const struct bt_space *space;
	struct subtree_node *nodes;
	struct bt_work *work;
	uint32_t node_count;
	uint32_t max_nodes;
	struct local_frame *top;
	uint64_t time;
};

struct subtree_builder *subtree_builder_new(bool has_work, bool flattens)
{
	struct subtree_builder *builder = calloc(1, sizeof(*builder));

	if (!builder)
		return NULL;
	builder->has_work = has_work;
	builder->flattens = flattens;
	return builder;
}

void subtree_builder_free(struct subtree_builder *builder)
{
	free(builder);
}

static struct target examine_target(const struct bt_space *space, uint64_t address)
{
	struct bt_function function = { .entry.address = address };

	bt_function_at(space, address, &function);
	return (struct target){ space, address, address - function.entry.address,
				plain_size(space, function.entry.address, &function),
				idiom_affects_call(space, 0, address, &function) };
}

static inline const struct target *target_at(const struct growing *tree, uint64_t address)
{
	struct target *target =
		&tree->builder
			 ->targets[hash_pair(address, (uintptr_t)tree->space) % TARGET_CACHE_SIZE];

	if (unlikely(target->address != address || target->space != tree->space))
		*target = examine_target(tree->space, address);
	return target;
}

static bool is_plain_entry(const struct growing *tree, const struct bt_item *branch,
			   const struct target *target, enum bt_transfer how)
{
	if (how == BT_TRANSFER_TAIL_CALL)
		return is_plain_entry_edge(edge_of(&tree->builder->edges, tree->space, branch));
	return !target->is_special && (branch->from - branch->to > MAX_RETPOLINE_SIZE ||
				       !retpoline_has_call(tree->space, branch->from, branch->to));
}

/* Returns the new node's number, or 0 if the branch is not plain or the subtree is full. */
static uint32_t add_node(struct growing *tree, const struct bt_item *branch, uint32_t parent,
			 enum bt_transfer how)
{
	const struct target *target = target_at(tree, branch->to);

	if (tree->node_count == tree->max_nodes || target->offset > UINT32_MAX ||
	    !is_plain_entry(tree, branch, target, how))
		return 0;
	tree->nodes[tree->node_count] = (struct subtree_node){ branch->from,
							       branch->to,
							       .offset = (uint32_t)target->offset,
							       .size = target->size,
							       .parent = (uint16_t)parent,
							       .entered_by = (uint8_t)how };
	if (tree->work)
		tree->work[tree->node_count] = (struct bt_work){ 0 };
	return tree->node_count++;
}

/* Finds or adds a node. One space has one instruction at an address, so `how` is not compared. */
static inline uint32_t child_of(struct growing *tree, const struct bt_item *branch, uint32_t parent,
				enum bt_transfer how)
{
	struct subtree_builder *builder = tree->builder;

	for (size_t i = hash_pair(branch->from + ((uint64_t)parent << 32), branch->to);; i++) {
		uint32_t *slot = &builder->slots[i % SLOT_COUNT];
		uint32_t number = *slot - builder->base;

		if (unlikely(*slot <= builder->base)) {
			number = add_node(tree, branch, parent, how);
			*slot = builder->base + number;
			return number;
		}
		if (likely(tree->nodes[number].from == branch->from &&
			   tree->nodes[number].to == branch->to &&
			   tree->nodes[number].parent == parent))
			return number;
	}
}

/* These three return the innermost frame afterwards, or NULL if the run cannot be taken. */
static inline __attribute__((always_inline)) struct local_frame *enter(struct growing *tree,
								       struct local_frame *top,
								       const struct bt_item *branch,
								       enum bt_transfer how)
{
	const bool is_call = how == BT_TRANSFER_CALL;
	struct subtree_node *node;
	uint32_t number;

	if (unlikely(top == &tree->builder->frames[MAX_SUBTREE_DEPTH - 1] ||
		     !(number = child_of(tree, branch, top->node, how))))
		return NULL;
	node = &tree->nodes[number];
	node->calls++;
	top[1] = (struct local_frame){ branch->to - node->offset,
				       node->size,
				       number,
				       is_call ? branch->from + branch->size : top->return_address,
				       is_call ? top : top->caller,
				       branch };
	return top + 1;
}

/* A tail call is plain if it lies on a call of this subtree, and can be no part of a cycle. */
static inline struct local_frame *take_tail_call(struct growing *tree, struct local_frame *top,
						 const struct bt_item *jump)
{
	if (!top->caller || top - top->caller > MAX_PLAIN_TAIL_CALLS)
		return NULL;
	for (const struct local_frame *frame = top; frame > top->caller; frame--)
		if (frame->call->to == jump->to)
			return NULL;
	return enter(tree, top, jump, BT_TRANSFER_TAIL_CALL);
}

static inline __attribute__((always_inline)) struct local_frame *
take_branch(struct growing *tree, struct local_frame *top, const struct bt_item *run)
{
	if (run->kind == BT_KIND_RET)
		return likely(run->to == top->return_address) ? top->caller : NULL;
	if (run->kind == BT_KIND_CALL || run->kind == BT_KIND_IND_CALL)
		return likely(is_plain_call(run)) ? enter(tree, top, run, BT_TRANSFER_CALL) : NULL;
	if (unlikely(!is_jump(run)))
		return NULL;
	return run->to - top->start < top->size ? top : take_tail_call(tree, top, run);
}

/* Returns the first item that it did not take. */
static inline __attribute__((always_inline)) const struct bt_item *
take_runs(struct growing *tree, const struct bt_item *item, const struct bt_item *end,
	  bool has_work)
{
	struct local_frame *top = tree->top, *next;
	struct subtree_node *nodes = tree->nodes;
	uint64_t time = 0;

	for (; item < end && is_plain_run(item, top->start, top->size) &&
	       (next = take_branch(tree, top, item));
	     item++, top = next) {
		nodes[top->node].insns += item->insns;
		if (has_work) {
			const struct bt_work work = work_of_run(item);

			bt_work_add(&tree->work[top->node], &work);
			time = MAX(time + item->duration,
				   item->time == BT_NO_TIME ? 0 : item->time);
		}
	}
	tree->top = top;
	tree->time = time;
	return item;
}

/* Returns false on allocation failure. */
static bool begin_subtree(struct growing *tree, struct subtrees *subtrees,
			  const struct target *start, size_t items_left)
{
	struct subtree_builder *builder = tree->builder;

	tree->max_nodes = (uint32_t)MIN(items_left + 1, MAX_SUBTREE_NODES);
	if (!vec_reserve(&subtrees->nodes, tree->max_nodes) ||
	    (builder->has_work && !vec_reserve(&subtrees->work, tree->max_nodes)))
		return false;
	builder->base += MAX_SUBTREE_NODES;
	if (builder->base > UINT32_MAX - 2 * MAX_SUBTREE_NODES) {
		memset(builder->slots, 0, sizeof(builder->slots));
		builder->base = 0;
	}
	tree->nodes = subtrees->nodes.items + subtrees->nodes.count;
	tree->nodes[0] =
		(struct subtree_node){ .to = start->address - start->offset, .size = start->size };
	tree->node_count = 1;
	if (builder->has_work) {
		tree->work = subtrees->work.items + subtrees->work.count;
		tree->work[0] = (struct bt_work){ 0 };
	}
	tree->top = builder->frames;
	*tree->top = (struct local_frame){ tree->nodes[0].to, .size = start->size };
	return true;
}

/* A child has a higher number than its parent, so the open frames' nodes are met in their order. */
static void flatten(const struct growing *tree)
{
	const struct local_frame *open = tree->top;

	for (uint32_t number = tree->node_count; --number;) {
		struct subtree_node *node = &tree->nodes[number];

		if (number == open->node) {
			open--;
			continue;
		}
		tree->nodes[node->parent].insns += node->insns;
		if (tree->work)
			bt_work_add(&tree->work[node->parent], &tree->work[number]);
		node->parent = THREAD_AS_PARENT;
	}
}

/* Returns false on allocation failure. */
static bool keep_subtree(const struct growing *tree, struct subtrees *subtrees,
			 const struct bt_item *items, size_t first, size_t end)
{
	const struct local_frame *frames = tree->builder->frames;
	uint64_t nanoseconds = 0;

	for (uint32_t i = 0; tree->work && i < tree->node_count; i++)
		nanoseconds += tree->work[i].nanoseconds;
	if (tree->builder->flattens)
		flatten(tree);
	if (!vec_push(&subtrees->all,
		      (struct subtree){ (uint32_t)first, (uint32_t)(end - first),
					(uint32_t)subtrees->nodes.count, tree->node_count,
					(uint32_t)subtrees->frames.count,
					(uint32_t)(tree->top - frames), nanoseconds, tree->time }))
		return false;
	subtrees->nodes.count += tree->node_count;
	subtrees->work.count += tree->work ? tree->node_count : 0;
	for (const struct local_frame *frame = frames + 1; frame <= tree->top; frame++)
		if (!vec_push(&subtrees->frames,
			      (struct subtree_frame){ frame->return_address, frame->node,
						      (uint32_t)(frame->call - &items[first]) }))
			return false;
	return true;
}

bool subtrees_build(struct subtrees *subtrees, struct subtree_builder *builder,
		    const struct bt_space *space, const struct bt_item *items, size_t first,
		    size_t end)
{
	struct growing tree = { builder, .space = space };

	for (size_t past; first + MIN_SUBTREE_ITEMS <= end; first = past + 1) {
		const struct target *start;

		past = first;
		if (items[first].type != BT_ITEM_RUN || items[first].kind == BT_KIND_RET)
			continue;
		start = target_at(&tree, items[first].start);
		if (!start->size)
			continue;
		if (!begin_subtree(&tree, subtrees, start, end - first))
			return false;
		past = (size_t)((builder->has_work
					 ? take_runs(&tree, &items[first], &items[end], true)
					 : take_runs(&tree, &items[first], &items[end], false)) -
				items);
		if (past - first >= MIN_SUBTREE_ITEMS &&
		    !keep_subtree(&tree, subtrees, items, first, past))
			return false;
	}
	return true;
}

void subtrees_clear(struct subtrees *subtrees)
{
	subtrees->all.count = subtrees->nodes.count = 0;
	subtrees->work.count = subtrees->frames.count = 0;
}

void subtrees_free(struct subtrees *subtrees)
{
	vec_free(&subtrees->all);
	vec_free(&subtrees->nodes);
	vec_free(&subtrees->work);
	vec_free(&subtrees->frames);
}
