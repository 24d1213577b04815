/*
 * The callers or the callees of one function, read from a call tree. Each row counts an instruction
 * once, also under recursion. A PLT stub or a thunk has no row: its cost belongs to what it calls.
 */
#ifndef BTPLUG_RELATIVES_H
#define BTPLUG_RELATIVES_H

#include <btplug/calltree.h>

#ifdef __cplusplus
extern "C" {
#endif

enum bt_relation {
	BT_CALLERS,
	BT_CALLEES,
};

/*
 * Row 0 is the function itself. A row at depth 2 is a caller's caller or a callee's callee, and so
 * on, but a branch of the tree ends where it comes back to the function.
 */
struct bt_relative {
	uint32_t parent; /* an earlier row */
	uint32_t depth;
	/* `entry.space` is NULL in a row for the calls whose caller the history does not show. */
	struct bt_function function;
	/* With callers, these are the function's calls and cost that came by way of this row. */
	uint64_t calls;
	struct bt_work work; /* includes callees */
	/* The costliest call instruction between this row and its parent, or a NULL space. */
	const struct bt_space *space;
	uint64_t call_site;
	bool has_inlined; /* some of the calls were inlined, and so are missing from `calls` */
	/*
	 * Not NULL if the costliest call was inlined. `call_site` is then somewhere in this copy.
	 */
	const struct bt_source_frame *inlined_site;
};

struct bt_relatives;

/* Returns NULL on allocation failure. */
struct bt_relatives *bt_relatives_new(const struct bt_function *function, enum bt_relation relation,
				      uint32_t max_depth);
void bt_relatives_free(struct bt_relatives *relatives);

/*
 * For a tree with inlined calls: wants the relatives of all copies of this function of the source,
 * in the binary of the function that was given to bt_relatives_new.
 */
void bt_relatives_set_source(struct bt_relatives *relatives, const struct bt_source_frame *source);

/* Adds the current part of a tree. Returns false on allocation failure. */
bool bt_relatives_add(struct bt_relatives *relatives, const struct bt_calltree *tree);

const struct bt_relative *bt_relatives_list(const struct bt_relatives *relatives, size_t *count);

#ifdef __cplusplus
}
#endif

#endif
