/*
 * Holds what was last computed from one selection of a history: a profile with its loops and paths,
 * and a call tree. A host that runs many views keeps one of these, so that a later view of the same
 * history need not decode it again.
 */
#ifndef PLUGIN_VIEW_RESULTS_H
#define PLUGIN_VIEW_RESULTS_H

#include "plugin/text/host.h"
#include "plugin/text/text.h"

#include <btplug/calltree.h>
#include <btplug/loops.h>
#include <btplug/paths.h>

enum {
	/* An omission beside those of enum bt_profile_omission: see results_loops. */
	ONLY_FOR_LOOPS = 1 << 8
};

/* Zero-initialize it. Call results_free before its recording is closed or is given more files. */
struct results {
	bool is_kept; /* it outlives the view, so its profile should suit other views too */
	const struct bt_recording *recording;
	struct text selection; /* what the walks selected, as bytes to compare */
	unsigned omissions;    /* what `profile` lacks */
	struct bt_profile *profile;
	struct bt_loops *loops;
	struct text function; /* the name that `copies` were found by */
	struct bt_copies *copies;
	struct bt_paths *paths;
	uint64_t paths_version; /* changes whenever paths are counted */
	struct bt_calltree *tree;
	bool tree_has_inlined;
};

/*
 * These return a result that `results` owns, or NULL on failure. Each builds on what the one before
 * it returned last, and must be given the same walk; the loops need only the profile. A result is
 * valid until it, or one that it builds on, is asked for with other arguments.
 * The loops last as long as the selection.
 */
struct bt_profile *results_profile(struct results *results, const struct bt_recording *recording,
				   const struct bt_walk *walk, unsigned omissions,
				   struct bt_error *error);
const struct bt_copies *results_copies(struct results *results, const struct host *host,
				       const char *function, struct bt_error *error);
struct bt_paths *results_paths(struct results *results, const struct bt_walk *walk,
			       struct bt_error *error);
/*
 * This leaves the profile with only its totals, unless it is kept and there is room for it. Such a
 * profile is reused only by a request with ONLY_FOR_LOOPS.
 */
const struct bt_loops *results_loops(struct results *results, const struct bt_walk *walk,
				     struct bt_error *error);

/*
 * Like bt_calltree_new, but `results` owns the tree. It is valid until the next call of this
 * function, or until another result has to be computed. A very large profile is freed first.
 */
const struct bt_calltree *results_call_tree(struct results *results,
					    const struct bt_recording *recording,
					    const struct bt_walk *walk,
					    const struct bt_calltree_options *options,
					    struct bt_error *error);

/* Returns the host's results, or else `own`, which the caller must free in either case. */
static inline struct results *results_of(const struct host *host, struct results *own)
{
	return host->results ? host->results : own;
}

/* Makes room for a view that builds a profile or a call tree of its own. */
void results_free_large(struct results *results);

/* Frees all results, and leaves the struct ready for use. */
void results_free(struct results *results);

#endif
