#include "decoder/callstack/idiom.h"

#include "decoder/image/insn.h"
#include "decoder/image/ocaml_exceptions.h"
#include "decoder/image/retpoline.h"

#include <support/util.h>

enum {
	MAX_RELOAD_SIZE =
		256, /* of the code that restores a function's arguments after morestack */
};

static enum idiom idiom_of_callee(const char *name)
{
	if (name && !strcmp(name, "runtime.schedule"))
		return IDIOM_GO_SCHEDULE;
	return name && starts_with(name + strspn(name, "_"), "swapcontext") ? IDIOM_SWAPCONTEXT
									    : IDIOM_NONE;
}

/*
 * gogo ends in movq $0,N(%rbx); mov 8(%rbx),%rbx; jmp *%rbx, which clears a goroutine's saved frame
 * pointer and goes to its saved PC. The code serves in a stripped program too.
 */
static bool is_gogo_jump(const struct bt_space *space, uint64_t address)
{
	uint8_t code[14] = { 0 };

	insn_fetch(space, address - 12, code, sizeof(code));
	return !memcmp(code, "\x48\xc7\x43", 3) &&
	       !memcmp(code + 4, "\0\0\0\0\x48\x8b\x5b\x08\xff\xe3", 10);
}

/* After morestack, a function reloads its arguments and jumps back to its start. */
static bool restarts_function(const struct bt_space *space, uint64_t address)
{
	const struct bt_insn branch =
		block_scan(space, address, address + MAX_RELOAD_SIZE, false).branch;

	return branch.size && branch.kind == BT_KIND_JUMP && branch.target < address;
}

bool is_go_preemption(const char *name)
{
	return name && starts_with(name, "runtime.asyncPreempt");
}

bool is_go_recovery(const char *name)
{
	return name && !strcmp(name, "runtime.recovery");
}

static enum idiom idiom_of_return(const struct bt_space *space, uint64_t from, uint32_t *distance)
{
	const struct retpoline retpoline = retpoline_ending_at(space, from);

	switch (retpoline.kind) {
	case BT_KIND_IND_CALL:
		*distance = (uint32_t)(retpoline.outer_call - from);
		return IDIOM_RETPOLINE_CALL;
	case BT_KIND_IND_JUMP:
		return IDIOM_RETPOLINE_JUMP;
	case BT_KIND_RET:
		return IDIOM_RETPOLINE_RETURN;
	default:
		if (is_go_preemption(space_function(space, from).name))
			return IDIOM_GO_PREEMPTED;
		return ocaml_raises_at(space, from) ? IDIOM_OCAML_RAISE : IDIOM_NONE;
	}
}

static enum idiom find_idiom(const struct bt_space *space, const struct bt_item *branch,
			     const struct function *target, struct known_edge *known)
{
	const uint64_t from = branch->from, to = branch->to;

	if (branch->kind == BT_KIND_RET)
		return idiom_of_return(space, from, &known->distance);
	if (branch->kind == BT_KIND_IND_JUMP && ocaml_raises_at(space, from))
		return IDIOM_OCAML_RAISE;
	if (branch->kind == BT_KIND_IND_JUMP && is_gogo_jump(space, from))
		return restarts_function(space, to) ? IDIOM_GO_RESTART : IDIOM_GO_RESUME;
	if (branch->kind == BT_KIND_CALL && retpoline_has_call(space, from, to))
		return IDIOM_RETPOLINE_STEP;
	if (known->edge != EDGE_ENTRY)
		return IDIOM_NONE;
	if ((branch->kind == BT_KIND_JUMP || branch->kind == BT_KIND_COND) &&
	    retpoline_starting_at(space, to).kind) {
		const uint64_t outer_call = retpoline_call_around(space, from);

		known->distance = outer_call ? (uint32_t)(outer_call - from) : 0;
		return outer_call ? IDIOM_RETPOLINE_CALL : IDIOM_THUNK_ENTRY;
	}
	return idiom_of_callee(target->name);
}

struct known_edge edge_examine(const struct bt_space *space, const struct bt_item *branch)
{
	const struct function target = space_function(space, branch->to);
	struct known_edge known = { .edge = (uint8_t)edge_classify_to(space, branch->from,
								      branch->to, &target) };

	known.idiom = (uint8_t)find_idiom(space, branch, &target, &known);
	if (known.idiom == IDIOM_OCAML_RAISE) {
		const uint64_t start = ocaml_try_start(space, branch->to);

		known.distance = start ? (uint32_t)(branch->to - start) : 0;
	}
	return known;
}

bool idiom_affects_call(const struct bt_space *space, uint64_t from, uint64_t to,
			const struct bt_function *callee)
{
	return is_setjmp_name(callee->name) || idiom_of_callee(callee->name) != IDIOM_NONE ||
	       retpoline_has_call(space, from, to);
}

bool idiom_affects_function(const struct bt_space *space, uint64_t start,
			    const struct bt_function *function)
{
	return function->name && (idiom_of_callee(function->name) == IDIOM_SWAPCONTEXT ||
				  (starts_with(function->name, "caml") &&
				   ocaml_raises_inline(space, start, function->size)));
}
