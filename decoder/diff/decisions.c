#include "decoder/diff/decisions.h"

#include <btplug/modules.h>
#include <support/util.h>

enum {
	MAX_FOLLOWED_INSNS = 256
};

/* Where a PLT stub jumps to shows only whether the stub has been called before. */
static bool is_decision(const struct branch_use *use)
{
	return use->kind == BT_KIND_COND || use->kind == BT_KIND_IND_CALL ||
	       (use->kind == BT_KIND_IND_JUMP && !bt_is_in_plt(&use->branch));
}

static uint64_t address_key(const struct diff_run *run, const struct bt_place *place)
{
	return mix(binary_key(run, place), ~place->link_address);
}

static uint64_t callee_key(const struct diff_run *run, const struct bt_place *place)
{
	const struct bt_function function = function_of(place);

	return function_key(run, &function);
}

/* Without lines, an offset can be trusted only in a function that has kept its name and size. */
static uint64_t offset_key(const struct diff_run *run, const struct bt_place *place)
{
	const struct bt_function function = function_of(place);

	return function.name ? mix(mix(function_key(run, &function), function.size),
				   place->link_address - function.entry.link_address)
			     : 0;
}

enum sequel find_sequel(const struct diff_run *run, const struct branch_use *use,
			struct bt_place *at)
{
	const struct bt_function function = function_of(&use->branch);
	const uint64_t line = line_key(run, &use->branch);
	/* A prologue that was moved into one of the directions has the function's first line. */
	const uint64_t prologue = line_key(run, &function.entry);

	*at = use->next;
	if (use->kind != BT_KIND_COND && function_of(at).entry.address == at->address)
		return SEQUEL_FUNCTION;
	for (int i = 0; line && i < MAX_FOLLOWED_INSNS; i++) {
		const struct bt_insn insn = insn_at(at, use->is_32bit);
		const uint64_t key = line_key(run, at);

		if (key && key != line && key != prologue)
			return SEQUEL_LINE;
		if (insn.kind == BT_KIND_UNKNOWN) {
			*at = place_after(*at, insn);
			continue;
		}
		if (insn.kind != BT_KIND_CALL && insn.kind != BT_KIND_JUMP)
			break;
		*at = bt_place_at(at->space, insn.target);
		if (insn.kind == BT_KIND_CALL || function_of(at).entry.address == at->address)
			return SEQUEL_FUNCTION;
	}
	*at = use->next;
	return SEQUEL_NONE;
}

/* Two builds can test a condition in opposite senses, so a direction is named by its sequel. */
static uint64_t outcome_of(const struct diff_run *run, const struct branch_use *use,
			   bool is_by_line)
{
	struct bt_place at = use->next;
	enum sequel sequel;

	if (!is_by_line && !is_rebuilt(run, &at))
		return address_key(run, &at);
	sequel = find_sequel(run, use, &at);
	if (sequel == SEQUEL_FUNCTION)
		return callee_key(run, &at);
	if (sequel == SEQUEL_LINE)
		return line_key(run, &at);
	return is_by_line ? 0 : offset_key(run, &at);
}

struct decision_keys keys_of(const struct diff_run *run, const struct branch_use *use)
{
	struct decision_keys keys = { .is_indirect = use->kind != BT_KIND_COND };

	if (!is_rebuilt(run, &use->branch))
		keys.site = address_key(run, &use->branch);
	else if ((keys.site = line_key(run, &use->branch)))
		keys.is_by_line = true;
	else
		keys.site = offset_key(run, &use->branch);
	if (keys.site && is_decision(use))
		keys.outcome = outcome_of(run, use, keys.is_by_line);
	keys.decision = keys.outcome ? mix(keys.site, keys.outcome) : 0;
	return keys;
}

bool visit_branches(struct bt_place start, uint32_t insns, bool is_32bit, const struct bt_place *to,
		    bool (*visit)(void *context, const struct branch_use *use, uint32_t step),
		    void *context)
{
	for (uint32_t step = 0; step < insns; step++) {
		const struct bt_insn insn = insn_at(&start, is_32bit);
		const bool is_last = step + 1 == insns;
		const struct branch_use use = { start,
						is_last && to ? *to : place_after(start, insn),
						insn.kind, is_last, is_32bit };

		if (insn.kind != BT_KIND_UNKNOWN && (!is_last || to) && !visit(context, &use, step))
			return false;
		start = use.next;
	}
	return true;
}

struct reading {
	const struct diff_run *run;
	struct coverage *coverage; /* for coverage_read */
	struct map *counts;        /* for count_decisions */
	uint64_t count;            /* of the block or the branch that is being visited */
};

/* Visits each branch of a run's profile, whether taken or not, until `visit` returns false. */
static bool visit_uses(struct reading *reading,
		       bool (*visit)(void *context, const struct branch_use *use, uint32_t step))
{
	vec_each(block, &reading->run->profile.blocks) {
		reading->count = block->count;
		if (block->count && !visit_branches(start_of(block), block->insns, block->is_32bit,
						    NULL, visit, reading))
			return false;
	}
	vec_each(branch, &reading->run->profile.branches) {
		const struct bt_place from = bt_place_at(branch->space, branch->from);
		const struct branch_use use = { from, bt_place_at(branch->space, branch->to),
						branch->kind, true, function_of(&from).is_32bit };

		reading->count = branch->count;
		if (branch->count && branch->kind <= BT_KIND_FAR_JUMP && !visit(reading, &use, 0))
			return false;
	}
	return true;
}

static bool add_other_direction(const struct reading *reading, struct branch_use use)
{
	const struct bt_insn insn = insn_at(&use.branch, use.is_32bit);

	use.next = use.is_taken ? place_after(use.branch, insn)
				: bt_place_at(use.branch.space, insn.target);
	return set_add(&reading->coverage->possible, keys_of(reading->run, &use).decision);
}

static bool add_use(void *context, const struct branch_use *use, uint32_t step)
{
	const struct reading *reading = context;
	const struct decision_keys keys = keys_of(reading->run, use);

	(void)step;
	return set_add(&reading->coverage->reached, keys.site) &&
	       set_add(&reading->coverage->made, keys.decision) &&
	       (!keys.is_by_line || use->kind != BT_KIND_COND ||
		add_other_direction(reading, *use));
}

static bool add_lines(const struct reading *reading, const struct compact_block *block)
{
	struct key_set *reached = &reading->coverage->reached;
	struct bt_place at = start_of(block);
	bool ok = set_add(reached, callee_key(reading->run, &at));

	for (uint32_t i = 0; ok && i < block->insns; i++) {
		const char *inlined = bt_space_inlined(at.space, at.address);
		const uint64_t line = line_key(reading->run, &at);

		ok = set_add(reached, line) &&
		     (!inlined || set_add(reached, name_key(reading->run, &at, inlined)));
		at = place_after(at, insn_at(&at, block->is_32bit));
	}
	return ok;
}

bool coverage_read(struct coverage *coverage, const struct diff_run *run)
{
	struct reading reading = { run, .coverage = coverage };

	vec_each(block, &run->profile.blocks) {
		const struct bt_place start = start_of(block);

		if (block->count && is_rebuilt(run, &start) && !add_lines(&reading, block))
			return false;
	}
	return visit_uses(&reading, add_use);
}

void coverage_free(struct coverage *coverage)
{
	set_free(&coverage->made);
	set_free(&coverage->reached);
	set_free(&coverage->possible);
}

static bool count_use(void *context, const struct branch_use *use, uint32_t step)
{
	const struct reading *reading = context;
	struct map_slot *slot = map_probe(reading->counts, keys_of(reading->run, use).decision, 0);

	(void)step;
	if (slot->value)
		slot->value += reading->count;
	return true;
}

void count_decisions(const struct diff_run *run, struct map *counts)
{
	if (counts->count)
		visit_uses(&(struct reading){ run, .counts = counts }, count_use);
}

/*
 * Another build may have compiled the same choice to a conditional move, or laid its lines out in
 * another order. A decision by line is therefore missing only on some evidence: the run passed a
 * branch that could have made it, or never reached its outcome.
 */
bool coverage_lacks(const struct coverage *coverage, const struct diff_run *run,
		    const struct decision_keys *keys)
{
	if (set_has(&coverage->made, keys->decision))
		return false;
	if (!keys->is_by_line || set_has(&coverage->possible, keys->decision))
		return true;
	return !set_has(&coverage->reached, keys->outcome) &&
	       (keys->is_indirect || set_has(&run->compiled, keys->outcome) ||
		!set_has(&run->compiled, keys->site));
}
