#include <btplug/relatives.h>

#include <support/map.h>
#include <support/prorate.h>
#include <support/thunk_names.h>
#include <support/util.h>
#include <support/vec.h>

#define NO_ROW UINT32_MAX

struct row_state {
	uint32_t covered;     /* the end of the last subtree that the row's cost includes */
	uint64_t site_weight; /* the cost of the row's `call_site` */
};

struct bt_relatives {
	enum bt_relation relation;
	uint32_t max_depth;
	const struct bt_source_frame *source; /* or NULL */
	VEC(struct bt_relative) rows;
	VEC(struct row_state) states; /* one for each row */
	struct map children;          /* finds a row by its parent and function */
	struct map site_weights;      /* by row and call site */

	/* These are set while a part is being added. */
	const struct bt_calltree *tree;
	const struct bt_call_function *functions;
	uint32_t focus; /* the function whose relatives these are */
};

static struct bt_call_node node_at(const struct bt_relatives *relatives, uint32_t number)
{
	return bt_calltree_node(relatives->tree, number);
}

static bool is_stub(const struct bt_relatives *relatives, uint32_t function)
{
	return function != BT_NO_FUNCTION && function != relatives->focus &&
	       relatives->functions[function].is_stub;
}

/* Returns how many calls a stub passed on, and gives all of its work that lies outside them. */
static uint64_t passed_on(const struct bt_relatives *relatives, uint32_t stub, struct bt_work *rest)
{
	const struct bt_call_node node = node_at(relatives, stub);
	uint64_t calls = 0;

	*rest = node.total;
	for (uint32_t number = stub + 1; number < node.end;) {
		const struct bt_call_node child = node_at(relatives, number);

		if (child.entered_by == BT_TRANSFER_TAIL_CALL) {
			calls += child.calls;
			*rest = bt_work_since(rest, &child.total);
		}
		number = child.end;
	}
	return calls;
}

/* Returns how many calls a stub passed on to the children before this one. */
static uint64_t passed_on_before(const struct bt_relatives *relatives,
				 const struct bt_call_node *child)
{
	uint64_t calls = 0;

	for (struct bt_call_node other = node_at(relatives, child->parent + 1);
	     other.id != child->id; other = node_at(relatives, other.end))
		calls += other.entered_by == BT_TRANSFER_TAIL_CALL ? other.calls : 0;
	return calls;
}

static struct bt_work share_of_work(const struct bt_work *work, uint64_t before, uint64_t part,
				    uint64_t whole)
{
	return (struct bt_work){ share_of(work->insns, before, part, whole),
				 share_of(work->cycles, before, part, whole),
				 share_of(work->cycle_insns, before, part, whole),
				 .nanoseconds = share_of(work->nanoseconds, before, part, whole) };
}

/* A call with the stubs that led to it. */
struct folded_call {
	struct bt_work work;
	struct bt_call_node outermost; /* the first stub, or else the call's own node */
};

/* A stub that leads to several functions is divided among them by their numbers of calls. */
static struct folded_call fold_stubs(const struct bt_relatives *relatives,
				     const struct bt_call_node *node)
{
	struct folded_call call = { node->total, *node };

	for (uint64_t before = 0;;) {
		const struct bt_call_node stub = node_at(relatives, call.outermost.parent);
		struct bt_work rest;
		uint64_t calls;

		if (!is_stub(relatives, stub.function))
			return call;
		calls = passed_on(relatives, call.outermost.parent, &rest);
		if (call.outermost.entered_by == BT_TRANSFER_TAIL_CALL && node->calls) {
			before += passed_on_before(relatives, &call.outermost);
			rest = share_of_work(&rest, before, node->calls, calls);
			bt_work_add(&call.work, &rest);
		}
		call.outermost = stub;
	}
}

static bool append_row(struct bt_relatives *relatives, struct bt_relative row)
{
	return vec_push(&relatives->states, (struct row_state){ 0 }) &&
	       vec_push(&relatives->rows, row);
}

/* Returns NO_ROW on allocation failure. */
static uint32_t child_row(struct bt_relatives *relatives, uint32_t parent, uint32_t function)
{
	const uint64_t known = map_get(&relatives->children, parent, function);
	struct bt_relative row = { parent, .depth = relatives->rows.items[parent].depth + 1 };

	if (known)
		return (uint32_t)known;
	if (function != BT_NO_FUNCTION)
		row.function = relatives->functions[function].function;
	return append_row(relatives, row) && map_put(&relatives->children, parent, function,
						     relatives->rows.count - 1)
		       ? (uint32_t)relatives->rows.count - 1
		       : NO_ROW;
}

/* Adds the node at `number` to a row. Its cost counts unless the row has an ancestor's already. */
static void add_node(struct bt_relatives *relatives, uint32_t row, uint32_t number,
		     const struct bt_call_node *node, const struct bt_work *work)
{
	relatives->rows.items[row].calls += node->calls;
	relatives->rows.items[row].has_inlined |= node->inlined != NULL;
	if (number < relatives->states.items[row].covered)
		return;
	relatives->states.items[row].covered = node->end;
	bt_work_add(&relatives->rows.items[row].work, work);
}

static bool note_site(struct bt_relatives *relatives, uint32_t row, const struct bt_call_node *call,
		      const struct bt_work *work)
{
	/* The 1 stands in for the cost where a recording has none. */
	const uint64_t weight = map_get(&relatives->site_weights, row, call->call_site) +
				work->insns + work->samples + 1;

	if (call->call_site && weight > relatives->states.items[row].site_weight) {
		relatives->states.items[row].site_weight = weight;
		relatives->rows.items[row].space = call->space;
		relatives->rows.items[row].call_site = call->call_site;
		relatives->rows.items[row].inlined_site = call->inlined;
	}
	return map_put(&relatives->site_weights, row, call->call_site, weight);
}

static bool add_callers(struct bt_relatives *relatives, uint32_t number,
			const struct bt_call_node *node)
{
	const struct folded_call first = fold_stubs(relatives, node);
	struct bt_call_node call = first.outermost;

	for (uint32_t row = 0; relatives->rows.items[row].depth < relatives->max_depth;) {
		const struct bt_call_node parent = node_at(relatives, call.parent);
		const uint32_t caller =
			is_stub(relatives, call.caller) ? parent.function : call.caller;

		if (row && caller == BT_NO_FUNCTION)
			break;
		row = child_row(relatives, row, caller);
		if (row == NO_ROW || !note_site(relatives, row, &call, &first.work))
			return false;
		add_node(relatives, row, number, node, &first.work);
		if (caller == relatives->focus || parent.function == BT_NO_FUNCTION)
			break;
		if (caller == parent.function)
			call = fold_stubs(relatives, &parent).outermost;
		else /* the caller's frame is gone, and the parent is the nearest that is known */
			call = (struct bt_call_node){ call.parent, .caller = parent.function };
	}
	return true;
}

/* `rows` has, for each node so far, the row under which its callees go. */
static bool add_callee(struct bt_relatives *relatives, uint32_t number,
		       const struct bt_call_node *node, uint32_t *rows)
{
	uint32_t above = rows[node->parent];
	struct folded_call call;
	struct bt_work rest;

	rows[number] = NO_ROW;
	if (node->repeats_parent) {
		rows[number] = above;
		above = node->caller == relatives->focus ? 0 : NO_ROW;
	}
	if (above == NO_ROW || relatives->rows.items[above].depth == relatives->max_depth)
		return true;
	/* What a stub does besides passing calls on is part of the cost of those calls. */
	if (node->entered_by != BT_TRANSFER_TAIL_CALL &&
	    is_stub(relatives, node_at(relatives, node->parent).function) &&
	    passed_on(relatives, node->parent, &rest))
		return true;
	if (is_stub(relatives, node->function) && passed_on(relatives, number, &rest)) {
		rows[number] = above;
		return true;
	}
	/* A thunk that the function only returns or jumps through is no callee. */
	if (is_stub(relatives, node->function) && node->entered_by == BT_TRANSFER_TAIL_CALL &&
	    relatives->functions[node->function].function.name &&
	    is_branch_thunk_name(relatives->functions[node->function].function.name))
		return true;
	call = fold_stubs(relatives, node);
	above = child_row(relatives, above, node->function);
	if (above == NO_ROW)
		return false;
	if (!node->repeats_parent)
		rows[number] = above;
	add_node(relatives, above, number, node, &call.work);
	return note_site(relatives, above, &call.outermost, &call.work);
}

static uint32_t find_focus(const struct bt_relatives *relatives, uint32_t function_count)
{
	const struct bt_place *wanted = &relatives->rows.items[0].function.entry;

	for (uint32_t i = 0; i < function_count; i++) {
		const struct bt_function *function = &relatives->functions[i].function;
		const struct bt_source_frame *source = relatives->functions[i].source;

		if (function->size && function->entry.binary == wanted->binary &&
		    (relatives->source ? source && source->function == relatives->source->function
				       : function->entry.link_address == wanted->link_address))
			return i;
	}
	return BT_NO_FUNCTION;
}

bool bt_relatives_add(struct bt_relatives *relatives, const struct bt_calltree *tree)
{
	const struct bt_calltree_counts *counts = bt_calltree_counts(tree);
	uint32_t *rows;
	bool ok = true;

	relatives->tree = tree;
	relatives->functions = counts->functions;
	relatives->focus = find_focus(relatives, counts->function_count);
	if (relatives->focus == BT_NO_FUNCTION)
		return true;
	rows = malloc(counts->node_count * sizeof(*rows));
	if (!rows)
		return false;
	vec_each(state, &relatives->states)
		state->covered = 0;
	rows[0] = NO_ROW;
	for (uint32_t number = 1; ok && number < counts->node_count; number++) {
		const struct bt_call_node node = node_at(relatives, number);

		rows[number] = NO_ROW;
		/* A thread that changes its name or address space leaves such nodes behind. */
		if (!node.calls && !node.total.insns && !node.total.samples &&
		    node.end == number + 1)
			continue;
		if (relatives->relation == BT_CALLEES)
			ok = add_callee(relatives, number, &node, rows);
		if (node.function != relatives->focus)
			continue;
		rows[number] = 0;
		add_node(relatives, 0, number, &node, &node.total);
		if (relatives->relation == BT_CALLERS)
			ok = add_callers(relatives, number, &node);
	}
	free(rows);
	return ok;
}

struct bt_relatives *bt_relatives_new(const struct bt_function *function, enum bt_relation relation,
				      uint32_t max_depth)
{
	struct bt_relatives *relatives = calloc(1, sizeof(*relatives));

	if (!relatives || !append_row(relatives, (struct bt_relative){ .function = *function })) {
		bt_relatives_free(relatives);
		return NULL;
	}
	relatives->relation = relation;
	relatives->max_depth = max_depth;
	return relatives;
}

void bt_relatives_set_source(struct bt_relatives *relatives, const struct bt_source_frame *source)
{
	relatives->source = source;
}

void bt_relatives_free(struct bt_relatives *relatives)
{
	if (!relatives)
		return;
	vec_free(&relatives->rows);
	vec_free(&relatives->states);
	map_free(&relatives->children);
	map_free(&relatives->site_weights);
	free(relatives);
}

const struct bt_relative *bt_relatives_list(const struct bt_relatives *relatives, size_t *count)
{
	*count = relatives->rows.count;
	return relatives->rows.items;
}
