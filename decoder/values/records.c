#include "decoder/values/records.h"

enum action_kind {
	ACTION_WORD,  /* the sum is the old value of a whole word of the registers */
	ACTION_STORE, /* the sum is the address of old bytes */
	ACTION_OTHER,
	ACTION_END,
};

/* An operation in a form that needs few branches. Its sum has the data as one more term. */
struct action {
	struct value_op op;
	uint64_t data_mask;
	uint16_t offset;     /* of the data, back from the record's tag */
	uint16_t sum_offset; /* of the term */
	enum action_kind kind;
};

struct record_plan {
	const struct value_op *oldest_insn; /* or NULL */
	uint32_t size;
	uint32_t completed; /* instructions, apart from the last */
	struct action actions[];
};

static inline uint64_t load_word(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static inline uint64_t sum_of(const struct value_op *op, const uint64_t *words)
{
	return words[op->base] + words[op->index] * (uint64_t)(int64_t)op->scale + op->constant;
}

/* The common sizes become single moves. */
static inline void copy_small(uint8_t *to, const uint8_t *from, size_t size)
{
	if (likely(size == 8))
		memcpy(to, from, 8);
	else if (size == 4)
		memcpy(to, from, 4);
	else if (size == 1)
		*to = *from;
	else if (size == 16)
		memcpy(to, from, 16);
	else
		memcpy(to, from, size);
}

static inline void undo_store(struct overlay *overlay, uint64_t address, const uint8_t *old,
			      size_t size)
{
	const size_t offset = address % VALUE_PAGE, line = offset / LINE_SIZE;
	struct overlay_page *page;
	uint64_t mask;

	if (unlikely(offset % LINE_SIZE + size > LINE_SIZE || address - 1 >= REGISTER_PAGES - 1)) {
		if (address)
			overlay_write(overlay, address, size, old, true);
		return;
	}
	page = overlay_page(overlay, address);
	mask = line_mask(offset % LINE_SIZE, size);
	overlay_touch(overlay, page, line)->written |= mask;
	page->lines[line].known |= mask;
	copy_small(page->bytes + offset, old, size);
}

bool records_undo_op(struct overlay *overlay, struct overlay_page *registers,
		     const struct value_op *op, const uint8_t *data)
{
	size_t target = op->target, size = op->data_size;
	uint64_t sum;

	switch (op->kind) {
	case OP_STORE:
		undo_store(overlay, load_word(data + op->size) % REGISTER_PAGES, data, op->size);
		return true;
	case OP_STORE_AT_SUM:
		undo_store(overlay, sum_of(op, registers->words), data, op->size);
		return true;
	case OP_REGISTER_SUM:
		sum = sum_of(op, registers->words);
		data = (const uint8_t *)&sum;
		size = sizeof(sum);
		break;
	case OP_INDEXED_REGISTER:
		target = (uint16_t)load_word(data + op->size);
		size = op->size;
		if (target < WORD_X87_TAGS * 8UL || target + size > WORD_COUNT * 8UL)
			return false;
		break;
	default:
		break;
	}
	overlay_touch_bytes(overlay, registers, target, op->size);
	if (size < op->size)
		memset(registers->bytes + target, 0, op->size);
	copy_small(registers->bytes + target, data, size);
	return true;
}

static struct action action_of(const struct value_op *op, uint32_t offset)
{
	struct action action = { *op, 0, (uint16_t)offset, (uint16_t)offset, ACTION_OTHER };

	if (op->kind == OP_STORE || op->kind == OP_STORE_AT_SUM)
		action.kind = ACTION_STORE;
	else if (op->kind != OP_INDEXED_REGISTER && op->size == 8 && op->target % 8 == 0)
		action.kind = ACTION_WORD;
	if (op->kind == OP_STORE_AT_SUM || op->kind == OP_REGISTER_SUM ||
	    action.kind == ACTION_OTHER)
		return action;
	action.op.base = action.op.index = WORD_ZERO;
	action.op.constant = 0;
	if (op->kind == OP_STORE) {
		action.sum_offset = VALUE_ADDRESS_BYTES + (uint16_t)(offset - op->data_size);
		action.data_mask = REGISTER_PAGES - 1;
	} else if (op->data_size) {
		action.data_mask = line_mask(0, 8UL * op->data_size);
	}
	return action;
}

/* Removes the actions whose word is set again before any sum reads it. */
static void drop_dead_actions(struct action *actions, size_t count)
{
	bool is_replaced[WORD_COUNT] = { false };
	size_t first_kept = count;

	for (size_t i = count; i--;) {
		const struct action action = actions[i];

		if (action.kind == ACTION_WORD && is_replaced[action.op.target / 8])
			continue;
		if (action.kind == ACTION_WORD)
			is_replaced[action.op.target / 8] = true;
		if (action.op.kind == OP_REGISTER_SUM || action.op.kind == OP_STORE_AT_SUM)
			is_replaced[action.op.base] = is_replaced[action.op.index] = false;
		actions[--first_kept] = action;
	}
	memmove(actions, actions + first_kept, (count - first_kept) * sizeof(*actions));
	actions[count - first_kept].kind = ACTION_END;
}

/* Returns NULL on allocation failure. */
static const struct record_plan *make_plan(struct record_plans *plans, const struct value_log *log,
					   size_t last_op)
{
	const struct value_op *last = &log->ops.items[last_op], *op;
	struct record_plan *plan;
	size_t count = 0;

	for (op = last; !(op->kind & OP_FIRST); op--)
		count += op->kind != OP_INSN;
	plan = arena_alloc(&plans->arena, sizeof(*plan) + (count + 1) * sizeof(struct action));
	if (!plan)
		return NULL;
	*plan = (struct record_plan){ 0 };
	for (op = last, count = 0; !(op->kind & OP_FIRST); op--) {
		plan->size += op->data_size;
		plan->completed += op->kind == OP_INSN;
		if (op->kind == OP_INSN)
			plan->oldest_insn = op;
		else
			plan->actions[count++] = action_of(op, plan->size);
	}
	if (op->kind == (OP_INSN | OP_FIRST))
		plan->oldest_insn = op;
	drop_dead_actions(plan->actions, count);
	return plans->by_last_op[last_op] = plan;
}

void record_plans_free(struct record_plans *plans)
{
	free(plans->by_last_op);
	arena_free(&plans->arena);
}

static inline bool follow_plan(const struct record_plan *plan, struct overlay *overlay,
			       struct overlay_page *registers, const uint8_t *end)
{
	uint64_t *const words = registers->words;

	for (const struct action *action = plan->actions;; action++) {
		for (; action->kind == ACTION_WORD; action++)
			words[action->op.target / 8] =
				sum_of(&action->op, words) +
				(load_word(end - action->sum_offset) & action->data_mask);
		if (action->kind == ACTION_END)
			return true;
		if (action->kind == ACTION_STORE)
			undo_store(
				overlay,
				sum_of(&action->op, words) +
					(load_word(end - action->sum_offset) & action->data_mask),
				end - action->offset, action->op.size);
		else if (!records_undo_op(overlay, registers, &action->op, end - action->offset))
			return false;
	}
}

const uint8_t *records_undo(struct record_plans *plans, struct overlay *overlay,
			    struct overlay_page *registers, const uint8_t *start, const uint8_t *at)
{
	const struct value_log *log = overlay->log;
	const struct value_op *oldest_insn = NULL;
	uint64_t ticks = 0;
	uint32_t tag;

	if (!plans->by_last_op)
		plans->by_last_op = calloc(log->ops.count + 1, sizeof(*plans->by_last_op));
	overlay->lacks_memory |= !plans->by_last_op;
	while (plans->by_last_op && at - start >= (ptrdiff_t)sizeof(tag)) {
		const struct record_plan *plan;

		memcpy(&tag, at - sizeof(tag), sizeof(tag));
		if (tag >> 1 >= log->ops.count)
			break;
		plan = plans->by_last_op[tag >> 1];
		if (unlikely(!plan) && !(plan = make_plan(plans, log, tag >> 1)))
			overlay->lacks_memory = true;
		if (!plan || !follow_plan(plan, overlay, registers, at - sizeof(tag)))
			return NULL;
		at -= sizeof(tag) + plan->size;
		ticks += plan->completed + (tag & 1);
		oldest_insn = plan->oldest_insn ? plan->oldest_insn : oldest_insn;
	}
	registers->words[WORD_TICK] += ticks;
	if (oldest_insn)
		registers->words[WORD_RIP] = oldest_insn->constant;
	return overlay->lacks_memory ? NULL : at;
}
