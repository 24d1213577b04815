/*
 * check_values FILE PID MODE ...: examines the values that a recording stores. PID 0 is the first
 * process that has any.
 *
 *   flow COUNT           checks each of the last COUNT instructions of every thread against what
 *                        the instruction set says that it does, backward and then forward
 *   probes ADDRESS       prints the state at each arrival at ADDRESS, as programs/values.c does
 *   writes ADDRESS SIZE  prints the writes to some memory, and checks both directions of the search
 *   syscalls             prints the number of each system call
 *   reach                prints how many instructions the log holds, and the seconds of one search
 */
#include "decoder/image/address_space.h"
#include "tests/fixture/must.h"
#include "tests/programs/values_report.h"

#include <btplug/values.h>
#include <support/vec.h>

#include <Zydis/Zydis.h>
#include <inttypes.h>
#include <time.h>

static struct bt_recording *recording;
static struct bt_index *history;
static struct bt_values *values;
static struct {
	uint64_t positions;
	uint64_t unavailable;
	uint64_t loads;
	uint64_t unknown_loads;
	uint64_t stores;
} totals;

struct state {
	struct bt_position position;
	struct bt_point point;
	struct bt_registers registers;
};

static void expect(bool condition, const struct state *state, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "%s at %#" PRIx64 " (%s), thread %u item %" PRIu64 " step %u\n", what,
		state->point.address,
		bt_space_locate(state->point.space, state->point.address).symbol,
		state->position.thread, state->position.item, state->position.step);
	exit(1);
}

static bool is_ours(uint32_t thread)
{
	return bt_index_thread(history, thread) &&
	       bt_index_thread(history, thread)->pid == bt_values_summary(values)->pid;
}

static enum bt_seek go_to(struct bt_position position, struct state *state)
{
	const enum bt_seek result = bt_values_seek(values, position);
	struct bt_position told;

	memset(state, 0, sizeof(*state));
	state->position = position;
	state->point = bt_index_point(history, position);
	if (result != BT_SEEK_DONE)
		return result;
	expect(bt_values_registers(values, position.thread, &state->registers), state,
	       "no registers");
	expect(state->point.past_run || (bt_values_position(values, position.thread, &told) &&
					 bt_position_equal(told, position)),
	       state, "another position");
	return result;
}

static int number_of(ZydisRegister name)
{
	const ZydisRegister whole =
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? (int)(whole - ZYDIS_REGISTER_RAX)
		       : -1;
}

static const uint8_t *bytes_of(const struct state *state, ZydisRegister name)
{
	const bool is_high = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;

	if (number_of(name) >= 0)
		return (const uint8_t *)&state->registers.general[number_of(name)] + is_high;
	return state->registers.ymm[ZydisRegisterGetId(name)];
}

static uint64_t address_of(const struct state *state, const ZydisDecodedInstruction *insn,
			   const ZydisDecodedOperandMem *memory)
{
	const uint64_t *general = state->registers.general;
	uint64_t address = (uint64_t)memory->disp.value;

	if (memory->base == ZYDIS_REGISTER_RIP)
		address += state->point.address + insn->length;
	else if (memory->base)
		address += general[number_of(memory->base)];
	if (memory->index)
		address += general[number_of(memory->index)] * memory->scale;
	return address + (memory->segment == ZYDIS_REGISTER_FS ? state->registers.fs_base : 0);
}

static bool is_move(ZydisMnemonic mnemonic)
{
	static const ZydisMnemonic moves[] = {
		ZYDIS_MNEMONIC_MOV,     ZYDIS_MNEMONIC_MOVZX,   ZYDIS_MNEMONIC_MOVSX,
		ZYDIS_MNEMONIC_MOVSXD,  ZYDIS_MNEMONIC_MOVUPS,  ZYDIS_MNEMONIC_MOVAPS,
		ZYDIS_MNEMONIC_MOVDQU,  ZYDIS_MNEMONIC_MOVDQA,  ZYDIS_MNEMONIC_VMOVDQU,
		ZYDIS_MNEMONIC_VMOVDQA, ZYDIS_MNEMONIC_INVALID,
	};
	const ZydisMnemonic *move = moves;

	while (*move && *move != mnemonic)
		move++;
	return *move;
}

/* Compares memory at the current moment, if it is known. Returns whether it is. */
static bool expect_memory(const struct state *state, uint64_t address, const void *expected,
			  size_t size)
{
	uint8_t bytes[32];
	const bool is_known = bt_values_read(values, address, size, bytes, NULL) == size;

	if (is_known && memcmp(bytes, expected, size) != 0) {
		fprintf(stderr, "%zu bytes at %#" PRIx64 ": ", size, address);
		expect(false, state, "wrong memory");
	}
	return is_known;
}

static void expect_load(const struct state *state, uint64_t address, const void *loaded,
			size_t size)
{
	totals.loads++;
	totals.unknown_loads += !expect_memory(state, address, loaded, size);
}

static void check_untouched(const struct state *before, const struct state *after,
			    const ZydisDecodedInstruction *insn,
			    const ZydisDecodedOperand *operands)
{
	struct bt_registers expected = before->registers;

	for (const ZydisDecodedOperand *at = operands; at < operands + insn->operand_count; at++) {
		/* Zydis does not list every pointer that a string instruction advances. */
		const ZydisRegister name = at->type == ZYDIS_OPERAND_TYPE_REGISTER ? at->reg.value
					   : insn->meta.category == ZYDIS_CATEGORY_STRINGOP
						   ? at->mem.base
						   : ZYDIS_REGISTER_NONE;

		if (number_of(name) >= 0 && (at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ||
					     at->type == ZYDIS_OPERAND_TYPE_MEMORY))
			expected.general[number_of(name)] =
				after->registers.general[number_of(name)];
	}
	expect(!memcmp(expected.general, after->registers.general, sizeof(expected.general)),
	       before, "a register changed");
}

/* The values stand at `before`, and end there. */
static void check_insn(const struct state *before, const struct state *after, uint64_t after_moment)
{
	const struct reader code = space_code(before->point.space, before->point.address);
	const uint64_t rsp = before->registers.general[BT_RSP], moment = bt_values_moment(values);
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const ZydisDecodedOperand *to = &operands[0], *from = &operands[1];
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	MUST(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.at, code.left, &insn, operands)));
	check_untouched(before, after, &insn, operands);
	if (insn.mnemonic == ZYDIS_MNEMONIC_RET) {
		expect_load(before, rsp, &after->point.address, 8);
	} else if (insn.mnemonic == ZYDIS_MNEMONIC_POP && to->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		expect_load(before, rsp, bytes_of(after, to->reg.value), 8);
	} else if (insn.mnemonic == ZYDIS_MNEMONIC_LEA && insn.address_width == 64) {
		const uint64_t address = address_of(before, &insn, &from->mem);

		expect(!memcmp(&address, bytes_of(after, to->reg.value), to->size / 8), before,
		       "wrong sum");
	} else if (!is_move(insn.mnemonic) || insn.address_width != 64 ||
		   from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		return;
	} else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		expect_load(before, address_of(before, &insn, &from->mem),
			    bytes_of(after, to->reg.value), from->size / 8);
	} else if (to->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		bt_values_restore(values, after_moment);
		totals.stores += expect_memory(before, address_of(before, &insn, &to->mem),
					       bytes_of(before, from->reg.value), from->size / 8);
		bt_values_restore(values, moment);
	} else {
		expect(!memcmp(bytes_of(before, from->reg.value), bytes_of(after, to->reg.value),
			       from->size / 8),
		       before, "wrong copy");
	}
}

/* Across a pause, the kernel and other threads have had their turn. */
static bool follows_at_once(const struct state *before, const struct state *after)
{
	return !before->point.past_run && !after->point.past_run &&
	       after->position.item - before->position.item <= 1;
}

static uint64_t hash_state(const struct state *state)
{
	uint8_t stack[64];

	bt_values_read(values, state->registers.general[BT_RSP], sizeof(stack), stack, NULL);
	return hash_bytes(&state->registers, sizeof(state->registers)) ^
	       hash_bytes(stack, sizeof(stack));
}

static void check_flow(uint32_t thread, uint64_t count)
{
	struct state state, later;
	struct bt_position position, oldest;
	uint64_t later_moment = 0, hash = 0, steps = 0;
	enum bt_seek result;

	if (!bt_index_place(history, thread, UINT64_MAX, BT_BACKWARD, &position))
		return;
	do {
		result = go_to(position, &state);
		if (result == BT_SEEK_TOO_OLD)
			break;
		steps++;
		oldest = position;
		totals.unavailable += result != BT_SEEK_DONE;
		if (result == BT_SEEK_DONE && later_moment && follows_at_once(&state, &later))
			check_insn(&state, &later, later_moment);
		hash += result == BT_SEEK_DONE ? hash_state(&state) : 0;
		later = state;
		later_moment = result == BT_SEEK_DONE ? bt_values_moment(values) : 0;
	} while (steps < count && bt_index_step(history, &position, BT_BACKWARD, NULL));
	totals.positions += steps;
	if (steps && steps < count && !totals.unavailable)
		expect(bt_values_seek_oldest(values, thread, &position) &&
			       bt_position_equal(position, oldest),
		       &state, "another oldest position");
	for (; steps--; bt_index_step(history, &oldest, BT_FORWARD, NULL))
		hash -= go_to(oldest, &state) == BT_SEEK_DONE ? hash_state(&state) : 0;
	expect(hash == 0, &state, "going forward differs");
}

static void print_probe(const struct state *state)
{
	const struct bt_registers *registers = &state->registers;
	const uint64_t address = registers->general[BT_RDI], size = registers->general[BT_RSI];
	struct probed probed = { .fs_base = registers->fs_base,
				 .mxcsr = registers->mxcsr,
				 .fctrl = registers->fctrl };
	uint8_t *bytes = malloc(size + 1);
	char line[REPORT_SIZE];

	MUST(bytes);
	memcpy(probed.general, registers->general, sizeof(probed.general));
	memcpy(probed.ymm, registers->ymm, sizeof(probed.ymm));
	memcpy(probed.st, registers->st, sizeof(probed.st));
	format_report(line, &probed,
		      bt_values_read(values, address, size, bytes, NULL) == size ? bytes : NULL);
	fputs(line, stdout);
	free(bytes);
}

static void print_probes(uint32_t thread, uint64_t address)
{
	const struct bt_search search = { BT_FORWARD, 0, &address, 1, NULL, NULL };
	struct bt_position position;
	struct state state;

	MUST(bt_index_place(history, thread, 0, BT_FORWARD, &position));
	while (bt_index_search(history, &position, &search) == BT_FOUND_ADDRESS) {
		const enum bt_seek result = go_to(position, &state);

		if (result != BT_SEEK_DONE)
			puts(result == BT_SEEK_TOO_OLD ? "too old" : "unavailable");
		else if (!state.point.past_run)
			print_probe(&state);
	}
}

static void put_bytes(FILE *out, struct bt_bytes bytes, size_t size)
{
	fputc(' ', out);
	while (size--)
		if (bytes.known[size])
			fprintf(out, "%02x", bytes.bytes[size]);
		else
			fputs("??", out);
}

static char *describe_write(const struct bt_write *write, size_t size)
{
	static const char *const writers[] = { "instruction", "syscall", "signal", "debugger",
					       "kernel" };
	const struct bt_point point = write->has_position ? bt_index_point(history, write->position)
							  : (struct bt_point){ 0 };
	const char *function =
		point.space ? bt_space_locate(point.space, point.address).symbol : NULL;
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	MUST(out);
	fprintf(out, "%s %u %s", writers[write->writer], write->number, function ? function : "-");
	put_bytes(out, write->before, size);
	put_bytes(out, write->after, size);
	MUST(!fclose(out));
	return text;
}

static void print_writes(struct bt_memory_range range)
{
	struct bt_write_search search = { .direction = BT_BACKWARD,
					  .ranges = &range,
					  .range_count = 1 };
	VEC(char *) found = { 0 };
	struct bt_write write;

	while (bt_values_find_write(values, &search, &write) == BT_WRITE_FOUND)
		MUST(vec_push(&found, describe_write(&write, range.size)));
	search.direction = BT_FORWARD;
	while (bt_values_find_write(values, &search, &write) == BT_WRITE_FOUND) {
		char *text = describe_write(&write, range.size);

		puts(text);
		MUST(found.count && !strcmp(text, found.items[--found.count]));
		free(found.items[found.count]);
		free(text);
	}
	MUST(!found.count && bt_values_moment(values) == BT_MOMENT_END);
	vec_free(&found);
}

static void print_syscalls(uint32_t thread)
{
	for (uint64_t item = 0; item < bt_index_items(history, thread); item++) {
		struct bt_position position;
		uint32_t number;

		if (bt_index_place_at_branch(history, thread, item, &position) &&
		    position.item == item && bt_values_syscall(values, position, &number))
			printf("%u\n", number);
	}
}

static void print_reach(void)
{
	const struct bt_memory_range range = { 8, 8 };
	const struct bt_write_search search = { .direction = BT_BACKWARD,
						.ranges = &range,
						.range_count = 1 };
	const clock_t start = clock();
	struct bt_write write;
	double seconds;

	MUST(bt_values_find_write(values, &search, &write) == BT_WRITE_NONE);
	seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
	printf("instructions %" PRIu64 "\nbytes %" PRIu64 "\ndropped %d\nseconds %.3f\n",
	       bt_values_instructions(values), bt_values_summary(values)->log_bytes,
	       bt_values_summary(values)->has_dropped, seconds);
}

static void run(const char *mode, uint64_t first, uint64_t second)
{
	const uint32_t count = bt_recording_summary(recording)->thread_count;

	if (!strcmp(mode, "flow")) {
		for (uint32_t thread = 0; thread < count; thread++)
			if (is_ours(thread))
				check_flow(thread, first);
		printf("positions %" PRIu64 "\nunavailable %" PRIu64 "\nloads %" PRIu64
		       "\nunknown_loads %" PRIu64 "\nstores %" PRIu64 "\n",
		       totals.positions, totals.unavailable, totals.loads, totals.unknown_loads,
		       totals.stores);
	} else if (!strcmp(mode, "probes")) {
		for (uint32_t thread = 0; thread < count; thread++)
			if (is_ours(thread))
				print_probes(thread, first);
	} else if (!strcmp(mode, "syscalls")) {
		for (uint32_t thread = 0; thread < count; thread++)
			if (is_ours(thread))
				print_syscalls(thread);
	} else if (!strcmp(mode, "writes")) {
		print_writes((struct bt_memory_range){ first, second });
	} else {
		MUST(!strcmp(mode, "reach"));
		print_reach();
	}
}

int main(int argc, char **argv)
{
	struct bt_error error;
	int32_t pid;

	MUST(argc >= 4);
	pid = (int32_t)strtol(argv[2], NULL, 0);
	recording = bt_recording_open(argv[1], &(struct bt_open_options){ 0 }, &error);
	history = recording ? bt_index_new(recording, &(struct bt_walk){ 0 }, &error) : NULL;
	values = history ? bt_values_load(history, pid ? pid : BT_NO_ID, &error) : NULL;
	if (values) {
		run(argv[3], argc > 4 ? strtoull(argv[4], NULL, 0) : 0,
		    argc > 5 ? strtoull(argv[5], NULL, 0) : 0);
		MUST(!bt_values_failure(values));
	} else {
		fprintf(stderr, "%s\n", error.message);
	}
	bt_values_free(values);
	bt_index_free(history);
	bt_recording_close(recording);
	return !values;
}
