/*
 * A counted run of a shared text belongs to no one address space. This finds a space, among those
 * in which runs were counted, that has both ends of the run, and the run's addresses there.
 */
#ifndef DECODER_PT_FAST_RUN_PLACES_H
#define DECODER_PT_FAST_RUN_PLACES_H

#include "decoder/pt/fast/block_graph.h"

struct run_place {
	const struct bt_space *space;
	uint64_t from_shift;
	uint64_t to_shift;
};

/* Zero-initialize it. It serves one generation of the decode cache. */
struct run_places {
	VEC(const struct space_layout *) layouts; /* in the order in which they were counted */
	struct map positions;                     /* by space: its index in `layouts`, plus 1 */
	struct map first_positions;               /* likewise, by the number of a text */
	VEC(struct run_place) places;
	struct map by_codes; /* by the code of a run and of its target: an index, plus 1 */
};

/* Notes a space in which runs are counted. Returns false on allocation failure. */
bool run_places_add_space(struct run_places *places, struct text_table *texts,
			  const struct bt_space *space);

/* `to` is the node at reference 0 if the target is ignored. Returns NULL on allocation failure. */
const struct run_place *run_places_find(struct run_places *places, const struct block_node *from,
					const struct block_node *to);

/* Frees the tables, and leaves them ready for another generation. */
void run_places_free(struct run_places *places);

#endif
