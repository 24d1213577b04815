/* Finds out which binaries of several recordings, opened into one store, are one build. */
#ifndef DECODER_RECORDING_BUILD_MATCH_H
#define DECODER_RECORDING_BUILD_MATCH_H

#include "decoder/image/address_space.h"

/* Begins as all zeroes but for the store. */
struct matcher {
	struct binary_store *store;
	size_t matched;        /* of the store's binaries */
	struct map canonicals; /* by identity */
	struct map probed;     /* by path and mapping: the first binary that had them */
	struct map by_path;    /* the first original there */
};

/*
 * Takes the binaries that the latest recording has added, whose kernel image is `kernel`. Each
 * becomes an original or the twin of one. False if memory is short.
 */
bool matcher_take(struct matcher *matcher, const struct mapping *kernel);

/* For a recording that is not kept: nothing will be the twin of its binaries. */
void matcher_pass_over(struct matcher *matcher);
void matcher_free(struct matcher *matcher);

#endif
