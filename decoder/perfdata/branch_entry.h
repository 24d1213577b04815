/*
 * Interprets the type and speculation fields of a branch stack entry. The functions that name them
 * are public, and declared in <btplug/history.h>.
 */
#ifndef DECODER_PERFDATA_BRANCH_ENTRY_H
#define DECODER_PERFDATA_BRANCH_ENTRY_H

#include <btplug/history.h>

/* Returns the kind of branch that the kernel saved in the entry, or BT_KIND_UNKNOWN. */
enum bt_kind branch_entry_kind(const struct bt_stack_entry *entry);

#endif
