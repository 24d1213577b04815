#include "decoder/perfdata/branch_entry.h"

#include <support/util.h>

enum {
	EXTENDED_TYPE = 15 /* the type is in new_type */
};

/* The kernel's branch types, by number, under the names that perf prints. */
static const struct {
	const char *name;
	enum bt_kind kind;
} types[16] = {
	{ "", BT_KIND_UNKNOWN },      { "COND", BT_KIND_COND },
	{ "UNCOND", BT_KIND_JUMP },   { "IND", BT_KIND_IND_JUMP },
	{ "CALL", BT_KIND_CALL },     { "IND_CALL", BT_KIND_IND_CALL },
	{ "RET", BT_KIND_RET },       { "SYSCALL", BT_KIND_SYSCALL },
	{ "SYSRET", BT_KIND_SYSRET }, { "COND_CALL", BT_KIND_CALL },
	{ "COND_RET", BT_KIND_RET },  { "ERET", BT_KIND_SYSRET },
	{ "IRQ", BT_KIND_INTERRUPT }, { "SERROR", BT_KIND_INTERRUPT },
	{ "NO_TX", BT_KIND_UNKNOWN }, { "", BT_KIND_INTERRUPT },
};

const char *bt_stack_entry_type(const struct bt_stack_entry *entry)
{
	static const char *const extended[] = {
		"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
		"ARCH_2",     "ARCH_3",     "ARCH_4",     "ARCH_5"
	};

	if (entry->type == EXTENDED_TYPE && entry->new_type < ARRAY_SIZE(extended))
		return extended[entry->new_type];
	return types[entry->type].name;
}

const char *bt_speculation_name(enum bt_speculation speculation)
{
	static const char *const names[] = { NULL, "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
					     "SPEC_CORRECT_PATH" };

	return names[speculation & 3];
}

enum bt_kind branch_entry_kind(const struct bt_stack_entry *entry)
{
	return types[entry->type].kind;
}
