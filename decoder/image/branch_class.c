#include "decoder/image/branch_class.h"

#include "decoder/image/insn.h"

#include <support/part_names.h>
#include <support/util.h>

static bool has_word(const struct function *function, const char *word)
{
	return function->name && strstr(function->name, word);
}

bool names_are_parts_of_one(const char *a, const char *b)
{
	size_t length;

	if (!a || !b || *a != *b)
		return false;
	length = whole_name_length(a, strlen(a));
	return length == whole_name_length(b, strlen(b)) && (a[length] || b[length]) &&
	       !strncmp(a, b, length);
}

bool is_setjmp_name(const char *name)
{
	return name && (strstr(name, "setjmp") || strstr(name, "getcontext"));
}

static bool is_same_function(const struct function *a, const struct function *b)
{
	return a->start == b->start ? a->start != a->end : names_are_parts_of_one(a->name, b->name);
}

bool jumps_within_function(const struct bt_space *space, uint64_t start, uint64_t from, uint64_t to)
{
	const struct function function = space_function(space, start);
	const uint64_t size = function.end - function.start;

	if (size)
		return from - function.start < size && to - function.start < size;
	return !space_function(space, from).end && !space_function(space, to).end &&
	       space_mapping(space, start) == space_mapping(space, to);
}

bool in_same_function(const struct bt_space *space, uint64_t a, uint64_t b)
{
	const struct function first = space_function(space, a), second = space_function(space, b);

	return is_same_function(&first, &second);
}

static bool unwinds(const struct function *function)
{
	return has_word(function, "longjmp") || has_word(function, "_Unwind_");
}

enum edge edge_classify_to(const struct bt_space *space, uint64_t from, uint64_t to,
			   const struct function *target)
{
	struct function source;
	const struct mapping *here;

	if (from - target->start < target->end - target->start)
		return EDGE_LOCAL;
	source = space_function(space, from);
	/* ".plt" is the stub through which every entry reaches the dynamic linker. */
	if (is_same_function(&source, target) || (target->name && !strcmp(target->name, ".plt")))
		return EDGE_LOCAL;
	if (target->start == target->end)
		return unwinds(&source) ? EDGE_FOREIGN : EDGE_LOCAL;
	if (target->start == to && !is_part_name(target->name))
		return is_setjmp_name(target->name) ? EDGE_SETJMP : EDGE_ENTRY;
	if ((source.name && target->name) || unwinds(&source))
		return EDGE_FOREIGN;
	here = space_mapping(space, from);
	return here && here->binary == space_mapping(space, to)->binary ? EDGE_INTERIOR
									: EDGE_FOREIGN;
}

enum edge edge_classify(const struct bt_space *space, uint64_t from, uint64_t to)
{
	const struct function target = space_function(space, to);

	return edge_classify_to(space, from, to, &target);
}

static bool follows(const struct bt_space *space, uint64_t address, const char *code, size_t size)
{
	uint8_t bytes[8];

	return insn_fetch(space, address - size, bytes, size) == size && !memcmp(bytes, code, size);
}

/* Every C library's signal trampoline loads the system call number just before the call. */
bool is_sigreturn(const struct bt_space *space, const struct bt_item *run)
{
	if (run->kind != BT_KIND_SYSCALL)
		return false;
	if (bt_item_has(run, BT_32BIT))
		return follows(space, run->from, "\xb8\x77\0\0\0", 5) ||
		       follows(space, run->from, "\xb8\xad\0\0\0", 5);
	return follows(space, run->from, "\xb8\x0f\0\0\0", 5) ||
	       follows(space, run->from, "\x48\xc7\xc0\x0f\0\0\0", 7);
}
