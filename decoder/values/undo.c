#include "decoder/values/undo.h"

enum {
	REGISTER_LINES = WORD_TICK * 8 / LINE_SIZE + 1
};

static const char DAMAGED[] = "the values are damaged (in the log's records)";

/* One pass over a chunk, from its end. */
struct pass {
	struct bt_values *values;
	struct overlay *overlay;
	bool in_steps; /* otherwise this is the chunk's first visit */
	uint32_t slot;
	struct overlay_page *registers;
};

static void touch_registers(const struct pass *pass, size_t offset, size_t size)
{
	overlay_touch_bytes(pass->overlay, pass->registers, offset, size);
}

static void set_word(const struct pass *pass, size_t word, uint64_t value)
{
	touch_registers(pass, word * 8, 8);
	pass->registers->words[word] = value;
}

static struct slot *current_slot(const struct pass *pass)
{
	return &pass->values->slots.items[pass->slot];
}

/* Returns the stint that the thread is in, or NULL. */
static struct stint *current_stint(const struct pass *pass)
{
	const struct slot *slot = current_slot(pass);

	return slot->stints.count && vec_last(&slot->stints)->first_tick == NO_TICK
		       ? vec_last(&slot->stints)
		       : NULL;
}

/* Adds the stint at whose end the thread stands, unless the thread is not being traced. */
static bool enter_stint(const struct pass *pass)
{
	struct slot *slot = current_slot(pass);
	const uint64_t *words = pass->registers->words;
	const struct stint stint = {
		.time = words[WORD_STINT],
		.end_time = slot->stints.count ? vec_last(&slot->stints)->time
					       : pass->values->log.root.time,
		.end_tick = words[WORD_TICK],
		.first_tick = NO_TICK,
		.slot = pass->slot,
		.tid = (int32_t)words[WORD_TID],
		.leave_chunk = NO_CHUNK,
	};

	return !stint.time || vec_push(&slot->stints, stint) || values_fail_no_memory(pass->values);
}

static bool select_slot(struct pass *pass, uint64_t slot)
{
	struct bt_values *values = pass->values;

	if (!slot || slot > VALUE_MAX_THREADS)
		return values_fail(values, DAMAGED);
	while (values->slots.count <= slot)
		if (!vec_push(&values->slots, (struct slot){ 0 }))
			return values_fail_no_memory(values);
	values->slots.items[slot].is_used = true;
	pass->slot = (uint32_t)slot;
	pass->registers = overlay_registers(pass->overlay, slot);
	return true;
}

bool undo_init(struct bt_values *values)
{
	struct pass pass = { .values = values, .overlay = &values->overlay };

	vec_each(thread, &values->log.threads) {
		if (!select_slot(&pass, thread->slot))
			return false;
		memcpy(pass.registers->words, thread->words, sizeof(thread->words));
		if (!enter_stint(&pass))
			return false;
	}
	values->overlay.process->words[PROCESS_SLOT] = values->log.root.slot;
	return !values->overlay.lacks_memory || values_fail_no_memory(values);
}

static bool enter_slot(struct pass *pass, uint64_t slot)
{
	if (!select_slot(pass, slot))
		return false;
	overlay_touch(pass->overlay, pass->overlay->process, 0);
	pass->overlay->process->words[PROCESS_SLOT] = slot;
	/* A first visit then changes the registers without asking. */
	if (!pass->in_steps)
		touch_registers(pass, 0, (size_t)REGISTER_LINES * LINE_SIZE);
	return true;
}

static bool leave_slot(const struct pass *pass)
{
	struct slot *slot = current_slot(pass);
	const struct slot_chunk entry = { pass->registers->words[WORD_TICK], pass->values->chunk };

	if (pass->in_steps)
		return true;
	if (slot->chunks.count && vec_last(&slot->chunks)->chunk == entry.chunk)
		slot->chunks.count--;
	return vec_push(&slot->chunks, entry) || values_fail_no_memory(pass->values);
}

static void end_step(const struct pass *pass, struct step step)
{
	step.tick = pass->registers->words[WORD_TICK];
	step.copies_end = (uint32_t)pass->overlay->copies->count;
	step.slot = pass->slot;
	pass->overlay->lacks_memory |= !vec_push(&pass->values->steps, step);
	overlay_next_epoch(pass->overlay);
}

static void end_insn_step(const struct pass *pass, enum step_kind kind, uint64_t address)
{
	end_step(pass, (struct step){ .kind = (uint8_t)kind,
				      .address = address,
				      .writer = pass->registers->words[WORD_STINT]
							? BT_WRITER_INSTRUCTION
							: BT_WRITER_DEBUGGER });
}

/* Undoes the record whose data ends at `at`. Returns where it begins, or NULL if it is damaged. */
static const uint8_t *undo_record_in_steps(const struct pass *pass, const uint8_t *at, uint32_t tag)
{
	const uint64_t *words = pass->registers->words;
	bool completes = tag & 1;

	for (const struct value_op *op = &pass->values->log.ops.items[tag >> 1];; op--) {
		if (completes)
			set_word(pass, WORD_TICK, words[WORD_TICK] + 1);
		completes = op->kind == OP_INSN;
		at -= op->data_size;
		if ((op->kind & ~OP_FIRST) == OP_INSN) {
			set_word(pass, WORD_RIP, op->constant);
			end_insn_step(pass, STEP_INSN, op->constant);
		} else if (op->kind & OP_FIRST) {
			end_insn_step(pass, STEP_REST, words[WORD_RIP]);
		} else if (!records_undo_op(pass->overlay, pass->registers, op, at)) {
			return NULL;
		}
		if (op->kind & OP_FIRST)
			return at;
	}
}

static const uint8_t *visit_records(const struct pass *pass, const uint8_t *start,
				    const uint8_t *at)
{
	const uint64_t tick = pass->registers->words[WORD_TICK];

	at = records_undo(&pass->values->plans, pass->overlay, pass->registers, start, at);
	pass->values->instructions += pass->registers->words[WORD_TICK] - tick;
	return at;
}

/* Keeps what a first visit learns from an event, before the event is undone. */
static bool note_event(const struct pass *pass, const struct value_event *event)
{
	const uint64_t tick = pass->registers->words[WORD_TICK];
	struct stint *stint = current_stint(pass);

	if (stint && event->kind == EVENT_STINT)
		stint->first_tick = tick;
	if (stint && event->kind == EVENT_LEAVE && tick == stint->end_tick)
		stint->leave_chunk = pass->values->chunk;
	return event->kind != EVENT_ENTER ||
	       vec_push(&current_slot(pass)->syscalls,
			(struct slot_syscall){ tick + 1, event->number }) ||
	       values_fail_no_memory(pass->values);
}

static bool apply_event(struct pass *pass, const struct value_event *event, const uint8_t *old)
{
	const bool is_write = event->writer != WRITER_NONE;
	const size_t state_size = (size_t)WORD_COUNT * 8;

	switch (event->kind) {
	case EVENT_SWITCH:
		return leave_slot(pass) && enter_slot(pass, event->address);
	case EVENT_REGISTERS:
		if (event->size > state_size || event->address > state_size - event->size)
			return values_fail(pass->values, DAMAGED);
		touch_registers(pass, event->address, event->size);
		memcpy(pass->registers->bytes + event->address, old, event->size);
		return true;
	case EVENT_STINT:
		set_word(pass, WORD_STINT, event->address);
		set_word(pass, WORD_TICK, pass->registers->words[WORD_TICK] + 1);
		return pass->in_steps || enter_stint(pass);
	case EVENT_LEAVE:
	case EVENT_ENTER:
		return true;
	case EVENT_BYTES:
		overlay_write(pass->overlay, event->address, event->size, old, is_write);
		return true;
	default:
		overlay_fill(pass->overlay,
			     (struct fill){ event->address, event->size, event->kind }, is_write);
		return true;
	}
}

/* Undoes the event that ends at `end`. Returns where it begins, or NULL on failure. */
static const uint8_t *undo_event(struct pass *pass, const uint8_t *start, const uint8_t *end)
{
	const uint64_t *fills = &pass->overlay->process->words[PROCESS_FILLS];
	const uint64_t fills_before = *fills;
	struct value_event event;
	uint64_t size;

	end -= sizeof(event);
	memcpy(&event, end, sizeof(event));
	size = event.kind == EVENT_REGISTERS || event.kind == EVENT_BYTES ? event.size : 0;
	if (end < start || size > (size_t)(end - start) || event.kind >= EVENT_KIND_COUNT ||
	    event.writer > WRITER_NONE) {
		values_fail(pass->values, DAMAGED);
		return NULL;
	}
	if ((!pass->in_steps && !note_event(pass, &event)) ||
	    !apply_event(pass, &event, end - size))
		return NULL;
	if (pass->in_steps)
		end_step(pass,
			 (struct step){ .kind = event.kind == EVENT_LEAVE ? STEP_LEAVE : STEP_EVENT,
					.fill = *fills == fills_before ? 0 : (uint32_t)*fills,
					.number = event.number,
					.writer = event.writer ? event.writer : WRITER_NONE });
	return end - size;
}

static bool undo_records(struct pass *pass, const uint8_t *start, const uint8_t *at)
{
	const size_t op_count = pass->values->log.ops.count;

	while (at && at > start) {
		uint32_t tag;

		memcpy(&tag, at - sizeof(tag), sizeof(tag));
		if (unlikely(tag >> 1 >= op_count || at - sizeof(tag) < start))
			at = tag == VALUE_EVENT_TAG ? undo_event(pass, start, at) : NULL;
		else if (pass->in_steps)
			at = undo_record_in_steps(pass, at - sizeof(tag), tag);
		else
			at = visit_records(pass, start, at);
	}
	if (pass->overlay->lacks_memory)
		return values_fail_no_memory(pass->values);
	return at == start || values_fail(pass->values, DAMAGED);
}

static bool undo_chunk(struct bt_values *values, struct line_copies *copies, bool in_steps)
{
	struct pass pass = { .values = values, .overlay = &values->overlay, .in_steps = in_steps };
	uint32_t size;
	const uint8_t *records = value_log_chunk(&values->log, values->chunk, &size);

	if (!records)
		return values_fail(values, "the log of values cannot be read");
	overlay_begin_copies(pass.overlay, copies);
	if (enter_slot(&pass, pass.overlay->process->words[PROCESS_SLOT]) &&
	    undo_records(&pass, records, records + size))
		leave_slot(&pass);
	overlay_end_copies(pass.overlay);
	return pass.overlay->lacks_memory ? values_fail_no_memory(values) : !values->failure;
}

bool undo_visit(struct bt_values *values)
{
	struct visited_chunk *chunk;

	if (!vec_push(&values->chunks,
		      (struct visited_chunk){ .first_fill = values->overlay.fills.count }))
		return values_fail_no_memory(values);
	chunk = vec_last(&values->chunks);
	if (!undo_chunk(values, &chunk->copies, false))
		return false;
	if (chunk->copies.count)
		vec_trim(&chunk->copies);
	chunk->end_fill = values->overlay.fills.count;
	return true;
}

bool undo_in_steps(struct bt_values *values)
{
	values->steps.count = values->step_copies.count = 0;
	return undo_chunk(values, &values->step_copies, true);
}
