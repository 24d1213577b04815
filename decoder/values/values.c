/* Opening values, and reading the state at the current moment. */
#include "decoder/values/values.h"

#include "decoder/values/seek.h"
#include "decoder/values/tie.h"
#include "decoder/values/undo.h"

enum {
	X87_REGISTERS = 8,
	/* Valgrind keeps only the rounding modes. All exceptions are masked. */
	DEFAULT_FCTRL = 0x037f,
	DEFAULT_MXCSR = 0x1f80,
	FCTRL_ROUNDING_SHIFT = 10,
	MXCSR_ROUNDING_SHIFT = 13,
	FSTAT_TOP_SHIFT = 11,
	TAG_EMPTY = 3,
};

static void summarize(struct bt_values *values)
{
	const struct value_root *root = &values->log.root;

	values->summary = (struct bt_values_summary){
		.pid = (int32_t)root->pid,
		.capacity = root->ring.count * VALUE_CHUNK,
		.log_bytes = (uint64_t)values->log.chunk_count * VALUE_CHUNK,
		.has_dropped = root->chunks_begun > root->ring.count,
		.memory_problem =
			root->flags & ROOT_HAS_ASYNC_IO
				? "the program uses io_uring or io_submit, with which the "
				  "kernel can write to any of its memory unseen"
				: NULL,
	};
}

struct bt_values *bt_values_new(struct bt_index *index, const struct bt_value_source *source,
				struct bt_error *error)
{
	struct bt_values *values = calloc(1, sizeof(*values));

	if (!values) {
		if (source->close)
			source->close(source->context);
		bt_fail_no_memory(error);
		return NULL;
	}
	values->index = index;
	if (value_log_open(&values->log, source, error)) {
		summarize(values);
		overlay_init(&values->overlay, &values->log);
		if (undo_init(values))
			return values;
		bt_fail_as(error,
			   !strcmp(values->failure, VALUES_LACK_MEMORY) ? BT_ERROR_NO_MEMORY
									: BT_ERROR_BAD_DATA,
			   "%s", values->failure);
	}
	bt_values_free(values);
	return NULL;
}

void bt_values_free(struct bt_values *values)
{
	if (!values)
		return;
	vec_each(chunk, &values->chunks)
		vec_free(&chunk->copies);
	vec_each(slot, &values->slots) {
		vec_each(stint, &slot->stints)
			tie_free(stint->tie);
		vec_free(&slot->stints);
		vec_free(&slot->chunks);
		vec_free(&slot->syscalls);
	}
	vec_free(&values->chunks);
	vec_free(&values->slots);
	vec_free(&values->steps);
	vec_free(&values->step_copies);
	vec_free(&values->found_bytes);
	vec_free(&values->found_known);
	record_plans_free(&values->plans);
	overlay_free(&values->overlay);
	value_log_close(&values->log);
	free(values);
}

bool bt_values_are_current(struct bt_values *values)
{
	return value_log_is_current(&values->log);
}

const char *bt_values_failure(const struct bt_values *values)
{
	return values->failure;
}

const struct bt_values_summary *bt_values_summary(const struct bt_values *values)
{
	return &values->summary;
}

/* Valgrind computes with doubles, and numbers the registers physically. */
static void convert_x87(const uint64_t *words, struct bt_registers *registers)
{
	const unsigned top = words[WORD_X87_TOP] % X87_REGISTERS;

	registers->fctrl =
		(uint16_t)(DEFAULT_FCTRL | words[WORD_X87_ROUNDING] << FCTRL_ROUNDING_SHIFT);
	registers->fstat = (uint16_t)(words[WORD_X87_CONDITION] | top << FSTAT_TOP_SHIFT);
	registers->ftag = 0;
	for (unsigned i = 0; i < X87_REGISTERS; i++) {
		double stored;
		long double extended;

		memcpy(&stored, &words[WORD_X87 + (top + i) % X87_REGISTERS], sizeof(stored));
		extended = stored;
		memcpy(registers->st[i], &extended, sizeof(registers->st[i]));
		if (!(uint8_t)(words[WORD_X87_TAGS] >> 8 * i))
			registers->ftag |= (uint16_t)(TAG_EMPTY << 2 * i);
	}
}

bool bt_values_registers(struct bt_values *values, uint32_t thread, struct bt_registers *registers)
{
	const uint32_t slot = seek_slot_of(values, thread);
	const uint64_t *words = overlay_registers(&values->overlay, slot)->words;

	if (!slot)
		return false;
	memcpy(registers->general, &words[WORD_GENERAL], sizeof(registers->general));
	memcpy(registers->ymm, &words[WORD_YMM], sizeof(registers->ymm));
	registers->rip = words[WORD_RIP];
	registers->fs_base = words[WORD_FS_BASE];
	registers->gs_base = words[WORD_GS_BASE];
	registers->mxcsr =
		(uint32_t)(DEFAULT_MXCSR | words[WORD_SSE_ROUNDING] << MXCSR_ROUNDING_SHIFT);
	convert_x87(words, registers);
	return true;
}

size_t bt_values_read(struct bt_values *values, uint64_t address, size_t size, uint8_t *bytes,
		      bool *known)
{
	const bool is_unknown = values->failure || values->summary.memory_problem;

	return overlay_read(&values->overlay, is_unknown ? REGISTER_PAGES : address, size, bytes,
			    known);
}
