/*
 * Gives equal address spaces one pointer, and equal thread names too. The tables of the views are
 * keyed by those pointers, so their entries then serve every process, period and merged recording
 * that has the same code at the same addresses.
 */
#ifndef DECODER_SIDEBAND_INTERNING_H
#define DECODER_SIDEBAND_INTERNING_H

#include "decoder/image/address_space.h"

/* Zero-initialize it. It owns nothing that it has been given. */
struct interner {
	struct map spaces; /* by a hash of their mappings */
	struct map names;
};

/*
 * These return an earlier argument that is equal to this one, or else this one. They return NULL on
 * allocation failure.
 */
struct bt_space *intern_space(struct interner *interner, struct bt_space *space);
const char *intern_name(struct interner *interner, const char *name);
void interner_free(struct interner *interner);

#endif
