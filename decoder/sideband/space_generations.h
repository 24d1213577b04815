/*
 * Builds the successive address spaces of each process. A mapping that replaces code begins a new
 * generation, with a copy of the space, so a small file can demand a great many copies. Changes are
 * therefore only logged as they come. space_generations_build then makes the spaces, and first
 * checks in little memory whether they would pass the limit.
 */
#ifndef DECODER_SIDEBAND_SPACE_GENERATIONS_H
#define DECODER_SIDEBAND_SPACE_GENERATIONS_H

#include "decoder/image/address_space.h"

/* A period in which a process keeps one address space. */
struct space_generation {
	uint64_t sideband_time;
	struct bt_space *space;
	uint32_t program; /* changes with each exec */
};

struct process {
	VEC(struct space_generation) generations; /* once built, never empty */
	/* It shares its parent's space until it maps something. */
	bool borrows_space;
	const struct binary *executable; /* the first file that it mapped since its exec */
};

typedef VEC(struct bt_space *) space_list;

/* Zero-initialize to get a set with no processes. */
struct space_generations {
	struct arena arena;
	VEC(struct process *) processes;
	VEC(struct change) changes;
	const struct binary *copied; /* one whose text anonymous memory is taken to hold, or NULL */
};

/*
 * These log changes, and must be called in order of sideband time. They return false or NULL on
 * allocation failure. `parent` may be NULL.
 */
struct process *space_generations_add_process(struct space_generations *generations,
					      const struct process *parent);
bool space_generations_exec(struct space_generations *generations, struct process *process,
			    uint64_t sideband_time);
bool space_generations_map(struct space_generations *generations, struct process *process,
			   uint64_t sideband_time, struct mapping mapping);

/*
 * Builds the spaces and appends them to `spaces`. Each falls back on `shared` for addresses that it
 * does not map. Call it once, after all changes.
 */
bool space_generations_build(struct space_generations *generations, const struct bt_space *shared,
			     space_list *spaces, struct bt_error *error);
void space_generations_free(struct space_generations *generations, space_list *spaces);

#endif
