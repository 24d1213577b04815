#include "decoder/image/dynamic_linking.h"

#include "decoder/image/insn.h"

#include <support/util.h>

enum {
	REX_W = 0x48,
	REX_MASK = 0xf8,
	OPCODE_LEA = 0x8d,
	OPCODE_MOV_IMMEDIATE = 0xb8, /* plus the register's number */
	REGISTER_MASK = 0x07,
	MODRM_RIP_RELATIVE = 0x05,
	MODRM_MEMORY_MASK = 0xc7,
	LEA_SIZE = 7,
	MOV_SIZE = 5,
	MAX_RESOLVER_SIZE = 4096,
};

bool is_dynamic_linker(const char *path)
{
	return path && starts_with(base_name(path), "ld-") && strstr(base_name(path), ".so");
}

bool enters_lazy_resolver(const struct bt_space *space, uint64_t from, uint64_t to)
{
	const char *const name = space_function(space, from).name;
	const char *const binary = space_locate_unnamed(space, to).binary;

	return name && !strcmp(name, ".plt") && is_dynamic_linker(binary) &&
	       binary != space_locate_unnamed(space, from).binary;
}

/* Returns the address that `lea X(%rip),%reg` or `mov $X,%reg` loads, or 0 for other code. */
static uint64_t loaded_address(const struct bt_space *space, uint64_t address, size_t size)
{
	uint8_t code[LEA_SIZE];
	int32_t operand;

	if ((size != LEA_SIZE && size != MOV_SIZE) || insn_fetch(space, address, code, size) < size)
		return 0;
	memcpy(&operand, code + size - sizeof(operand), sizeof(operand));
	if (size == MOV_SIZE)
		return (*code & ~REGISTER_MASK) == OPCODE_MOV_IMMEDIATE ? (uint32_t)operand : 0;
	return (*code & REX_MASK) == REX_W && code[1] == OPCODE_LEA &&
			       (code[2] & MODRM_MEMORY_MASK) == MODRM_RIP_RELATIVE
		       ? address + size + (uint64_t)(int64_t)operand
		       : 0;
}

void ifunc_visit_implementations(const struct bt_function *resolver,
				 void (*visit)(void *context, const struct bt_function *function),
				 void *context)
{
	const struct bt_place *entry = &resolver->entry;

	for (uint64_t offset = 0, size; offset < MIN(resolver->size, MAX_RESOLVER_SIZE);
	     offset += size) {
		struct bt_function function;
		uint64_t target;

		size = insn_or_byte(entry->space, entry->address + offset, resolver->is_32bit).size;
		target = loaded_address(entry->space, entry->address + offset, size);
		if (target && bt_function_at(entry->space, target, &function) &&
		    function.entry.address == target && function.entry.binary == entry->binary)
			visit(context, &function);
	}
}
