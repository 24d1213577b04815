/*
 * Lets address spaces share the decoded code of a binary, wherever each has loaded it.
 *
 * A shared text is a range of a file that spaces map. Its nodes have the addresses of the first
 * mapping that was seen, and another space adds its own shift to them. A text is disassembled in an
 * address space that holds nothing else, so a direct branch that leaves it leads to code that
 * cannot be decoded. The decoder then withdraws the text, and each space decodes that mapping for
 * itself. That happens to JIT code, and not to what a linker has made.
 *
 * The fallback of a space, which holds the kernel, is shared as one text with a shift of 0.
 */
#ifndef DECODER_PT_FAST_SHARED_TEXT_H
#define DECODER_PT_FAST_SHARED_TEXT_H

#include "decoder/image/address_space.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
	MAX_TEXTS = 4096, /* mappings beyond this number are not shared */
};

struct shared_text {
	struct bt_space space;
	struct mapping mapping;
	uint16_t number; /* from 1; 0 stands for code that is not shared */
	atomic_bool is_withdrawn;
	const struct space_layout *last_layout; /* the latest that uses it; guarded by the lock */
};

struct text_use {
	uint64_t start;
	uint64_t end;
	uint64_t shift; /* from the text's addresses to the space's, modulo 2^64 */
	struct shared_text *text;
};

/* Where one address space has its texts. It is constant, and has each text at most once. */
struct space_layout {
	const struct bt_space *space;
	uint32_t number;              /* from 1 */
	struct shared_text *fallback; /* or NULL */
	VEC(struct text_use) uses;    /* sorted by address */
};

/* Owns the texts and layouts of one generation of the decode cache. Any thread may use it. */
struct text_table {
	pthread_mutex_t lock;
	VEC(struct shared_text *) texts; /* indexed by a text's number minus 1 */
	struct map by_range;
	VEC(struct space_layout *) layouts;
	struct map by_space;
};

void text_table_init(struct text_table *table);
void text_table_free(struct text_table *table);

/* Finds or makes the layout of a space. Returns NULL on allocation failure. */
const struct space_layout *text_table_layout(struct text_table *table,
					     const struct bt_space *space);

/* Returns the text at an address, with its shift. The text is NULL if none is shared there. */
struct text_use layout_text_at(const struct space_layout *layout, uint64_t address);

/* Returns false if the space does not have the text with this number. */
bool layout_shift_of(const struct space_layout *layout, uint16_t number, uint64_t *shift);

/* The shifts of the space that a decoder is in, for lookups in constant time. */
struct relocation {
	const struct space_layout *layout;
	uint64_t shifts[MAX_TEXTS]; /* by a text's number */
};

/*
 * Switches a zero-initialized or used relocation to a space. Returns false on allocation failure.
 */
bool relocation_enter(struct relocation *relocation, struct text_table *table,
		      const struct bt_space *space);

#endif
