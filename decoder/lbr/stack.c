#include "decoder/lbr/stack.h"

#include "decoder/image/insn.h"
#include "decoder/perfdata/branch_entry.h"

#include <support/util.h>

enum {
	SATURATED_CYCLES = 0xffff,
	MAX_RUN_BYTES = 1 << 20,
	MAX_CACHED_RUNS = 1 << 20,
};

enum bt_stack_mode stack_mode_of(const struct perf_event_attr *attr)
{
	const uint64_t kinds = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
			       PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
			       PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL |
			       PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_IN_TX;
	const uint64_t filter = attr->branch_sample_type;

	if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
		return BT_STACK_CALL_STACK;
	return filter & kinds && !(filter & PERF_SAMPLE_BRANCH_ANY) ? BT_STACK_FILTERED
								    : BT_STACK_ALL;
}

bool stack_is_user_only(const struct perf_event_attr *attr)
{
	const uint64_t levels = attr->branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL;

	return levels ? !(levels & PERF_SAMPLE_BRANCH_KERNEL) : attr->exclude_kernel;
}

/* The result of checking a run against the code. It fits in a map's value, for caching. */
union run_check {
	struct {
		uint32_t insns; /* not counting the last instruction */
		uint8_t reason; /* enum bt_reason */
		uint8_t kind;   /* of the last instruction, as is `size` */
		uint8_t size;
		bool is_set : 1;
		bool is_32bit : 1;
	};
	uint64_t word;
};

struct space_cache {
	struct map runs;
};

/*
 * Asks the binary where possible, because a 64-bit kernel also runs 32-bit programs, and perf
 * script's text does not name the architecture.
 */
static bool is_x86(const struct stack_reader *reader, uint64_t address, bool *is_32bit)
{
	const struct mapping *mapping = space_mapping(reader->space, address);
	const struct elf_file *file = mapping ? binary_file(mapping->binary) : NULL;
	GElf_Ehdr header;

	*is_32bit = reader->is_32bit;
	if (!file || !file->elf || !gelf_getehdr(file->elf, &header))
		return reader->knows_code;
	*is_32bit = header.e_machine == EM_386;
	return *is_32bit || header.e_machine == EM_X86_64;
}

static union run_check examine(const struct stack_reader *reader, uint64_t start, uint64_t last)
{
	union run_check run_check = { .is_set = true };
	struct bt_insn insn = { 0 };
	bool is_32bit;
	const bool knows_code = is_x86(reader, last, &is_32bit);
	const bool decodes = knows_code && bt_space_insn(reader->space, last, is_32bit, &insn);

	run_check.is_32bit = is_32bit;
	run_check.kind = (uint8_t)insn.kind;
	run_check.size = insn.size;
	if (!knows_code || !space_code(reader->space, start).left ||
	    !space_code(reader->space, last).left) {
		run_check.reason = BT_UNCHECKED_NO_CODE;
		return run_check;
	}
	run_check.reason = last < start ? BT_REJECT_BACKWARDS : BT_REJECT_IMPOSSIBLE;
	if (!decodes || last - start > MAX_RUN_BYTES)
		return run_check;
	while (start < last) {
		const struct block block = block_scan(reader->space, start, last, is_32bit);

		/* A user-only filter hides the branches into and out of a system call. */
		if (block.branch.size
			    ? block.branch.kind != BT_KIND_COND &&
				      !(reader->user_only && block.branch.kind == BT_KIND_SYSCALL)
			    : block.last < last)
			return run_check;
		run_check.insns += block.insns;
		start = block.last + block.branch.size;
	}
	if (start == last)
		run_check.reason = BT_REASON_NONE;
	return run_check;
}

static union run_check look_up(struct stack_reader *reader, uint64_t start, uint64_t last)
{
	struct map *runs = &reader->cache->runs;
	union run_check run_check = { .word = map_get(runs, start, last) };

	if (unlikely(!run_check.is_set)) {
		run_check = examine(reader, start, last);
		if (runs->count >= MAX_CACHED_RUNS)
			map_free(runs);
		map_put(runs, start, last, run_check.word);
	}
	return run_check;
}

static bool choose_cache(struct stack_reader *reader, const struct bt_space *space)
{
	if (space == reader->space)
		return true;
	reader->cache = (struct space_cache *)map_get(&reader->cache_by_space, (uintptr_t)space, 0);
	if (!reader->cache) {
		if (!vec_reserve(&reader->caches, 1) ||
		    !(reader->cache = calloc(1, sizeof(*reader->cache))))
			return false;
		reader->caches.items[reader->caches.count++] = reader->cache;
		map_put(&reader->cache_by_space, (uintptr_t)space, 0, (uintptr_t)reader->cache);
	}
	reader->space = space;
	return true;
}

static struct bt_item item_of(const struct bt_stack_entry *entry, uint64_t time)
{
	unsigned flags = BT_HAS_FROM | BT_HAS_TO;

	flags |= entry->predicted ? BT_PREDICTED : entry->mispredicted ? BT_MISPREDICTED : 0;
	flags |= entry->in_transaction ? BT_IN_TRANSACTION : 0;
	flags |= entry->aborted ? BT_ABORTED : 0;
	flags |= entry->cycles ? BT_HAS_CYCLES : 0;
	flags |= entry->cycles == SATURATED_CYCLES ? BT_CYCLES_SATURATED : 0;
	return (struct bt_item){ .from = entry->from,
				 .to = entry->to,
				 .time = time,
				 .cycles = entry->cycles,
				 .flags = (uint16_t)flags,
				 .type = BT_ITEM_RUN,
				 .kind = (uint8_t)(entry->aborted ? BT_KIND_ABORT
								  : branch_entry_kind(entry)),
				 .speculation = entry->speculation };
}

static bool in_kernel(uint64_t address)
{
	return address >> 63;
}

/* Checks an item's run against the code. `older` is the previous retired branch, or NULL. */
static void check(struct stack_reader *reader, struct bt_item *item, const struct bt_item *older)
{
	const bool joined = older && reader->mode == BT_STACK_ALL;
	const union run_check run_check =
		look_up(reader, joined ? older->to : item->from, item->from);
	bool executes_last;

	/* Only an interrupt can leave from an instruction that is not a branch. */
	if (item->kind == BT_KIND_UNKNOWN && run_check.size)
		item->kind =
			run_check.kind || !in_kernel(item->to) ? run_check.kind : BT_KIND_INTERRUPT;
	if (item->kind >= BT_KIND_COND && item->kind <= BT_KIND_RET && in_kernel(item->to) &&
	    !in_kernel(item->from))
		item->kind = BT_KIND_INTERRUPT;
	executes_last = item->kind != BT_KIND_INTERRUPT && item->kind != BT_KIND_ABORT;
	item->size = executes_last ? run_check.size : 0;
	item->flags |= run_check.is_32bit ? BT_32BIT : 0;
	if (!joined)
		return;
	item->reason = run_check.reason;
	if (in_kernel(older->to) != in_kernel(item->from) ||
	    (reader->user_only && in_kernel(item->from)))
		item->reason = BT_UNCHECKED_KERNEL;
	else if (!item->reason && executes_last && !run_check.kind)
		item->reason = BT_REJECT_IMPOSSIBLE;
	/* Skylake can repeat the newest entry; only the code tells that from a tight loop. */
	if (bt_item_breaks_flow(item) && item->from == older->from && item->to == older->to)
		item->reason = BT_REJECT_REPEATED;
	if (item->reason)
		return;
	item->flags |= BT_HAS_START;
	item->start = older->to;
	item->insns = run_check.insns + executes_last;
	item->cycle_insns = item->cycles ? item->insns : 0;
}

bool stack_read(struct stack_reader *reader, const struct bt_space *space,
		const struct bt_sample *sample, uint64_t time)
{
	const struct bt_item *older = NULL;
	uint64_t passed_cycles = 0; /* of the branches that were not taken since `older` */
	struct bt_item *item;

	reader->items.count = 0;
	if (!vec_reserve(&reader->items, sample->entry_count + 1) || !choose_cache(reader, space))
		return false;
	item = reader->items.items;
	*item++ = (struct bt_item){ .from = sample->ip,
				    .time = time,
				    .flags = sample->has_ip ? BT_HAS_FROM : 0,
				    .type = BT_ITEM_SAMPLE };
	for (size_t i = sample->entry_count; i--;) {
		struct bt_stack_entry entry = sample->entries[i];

		if (is_padding(&entry)) {
			older = NULL;
			continue;
		}
		passed_cycles += entry.cycles;
		if (entry.not_taken)
			continue;
		entry.cycles = reader->ignores_cycles || !entry.cycles
				       ? 0
				       : (uint16_t)MIN(passed_cycles, SATURATED_CYCLES);
		passed_cycles = 0;
		*item = item_of(&entry, time);
		check(reader, item, item->speculation == BT_SPEC_WRONG_PATH ? NULL : older);
		if (item->speculation != BT_SPEC_WRONG_PATH)
			older = item;
		item++;
	}
	reader->items.count = (size_t)(item - reader->items.items);
	return true;
}

void stack_reader_free(struct stack_reader *reader)
{
	vec_each(cache, &reader->caches) {
		map_free(&(*cache)->runs);
		free(*cache);
	}
	vec_free(&reader->caches);
	map_free(&reader->cache_by_space);
	vec_free(&reader->items);
}
