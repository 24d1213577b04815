/*
 * Matches up the binaries of several recordings that share a store. The first binary of each build
 * becomes the canonical binary, and the others become its aliases.
 */
#ifndef DECODER_RECORDING_BUILD_MATCH_H
#define DECODER_RECORDING_BUILD_MATCH_H

#include "decoder/image/address_space.h"

/* Zero-initialize, and set `store`. */
struct matcher {
	struct binary_store *store;
	size_t matched;        /* how many of the store's binaries have been matched */
	struct map canonicals; /* by identity */
	struct map probed;     /* by path and mapping: the first binary that had them */
	struct map by_path;    /* the first canonical binary at each path */
};

/*
 * Makes each binary that the latest recording added either canonical or an alias. `kernel` is that
 * recording's kernel mapping. Returns false on allocation failure.
 */
bool matcher_take(struct matcher *matcher, const struct mapping *kernel);

/* Skips the binaries of a recording that is left out, so that none of them gets an alias. */
void matcher_pass_over(struct matcher *matcher);
void matcher_free(struct matcher *matcher);

#endif
