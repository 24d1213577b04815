#include "decoder/profile/symbol_choice.h"

#include "decoder/image/dynamic_linking.h"
#include "decoder/profile/profile.h"
#include "decoder/recording/name_lookup.h"

#include <support/part_names.h>
#include <support/util.h>

/* A symbol's rank is the sum of what is true of it. */
enum {
	RANK_OWN_NAME = 1 << 0, /* the name is not one of its aliases */
	RANK_PUBLIC = 1 << 1,   /* it is not the dynamic linker's own copy of strlen or the like */
	RANK_EXACT = 1 << 2,
	RANK_RAN = 1 << 3,
};

struct chooser {
	struct symbol_choice *choice;
	const struct bt_counts *counts;
	const struct symbol_match *match; /* the one that is being ranked */
	unsigned rank;                    /* of `best` */
	bool failed;
};

static uint64_t insns_in(const struct bt_counts *counts, const struct bt_function *function)
{
	const struct bt_place *entry = &function->entry;
	uint64_t insns = 0;

	for (size_t i = first_block_from(counts, *entry); i < counts->block_count; i++) {
		const struct bt_block *block = &counts->blocks[i];

		if (block->start.binary != entry->binary ||
		    block->start.link_address - entry->link_address >= function->size)
			break;
		insns += block->count * block->insns;
	}
	return insns;
}

static void rank_function(struct chooser *chooser, const struct bt_function *function,
			  uint64_t insns)
{
	const struct symbol_match *match = chooser->match;
	struct symbol_choice *choice = chooser->choice;
	const unsigned rank = (insns ? RANK_RAN : 0) | (match->is_exact ? RANK_EXACT : 0) |
			      (is_dynamic_linker(function->entry.binary) ? 0 : RANK_PUBLIC) |
			      (match->is_alias ? 0 : RANK_OWN_NAME);

	if (rank < chooser->rank)
		return;
	if (rank > chooser->rank) {
		choice->best.count = 0;
		choice->is_implementation = false;
	}
	chooser->rank = rank;
	vec_each(known, &choice->best)
		if (!bt_place_compare(&known->entry, &function->entry))
			return;
	choice->is_implementation |= match->is_ifunc && insns;
	chooser->failed |=
		!vec_push(&choice->best,
			  (struct bt_candidate){ function->name, function->entry, .insns = insns });
}

/* Implementations share code, so the one that was chosen is the one that ran from its start. */
static void rank_implementation(void *context, const struct bt_function *function)
{
	struct chooser *chooser = context;
	const struct bt_counts *counts = chooser->counts;
	const size_t first = first_block_from(counts, function->entry);

	if (first < counts->block_count &&
	    !bt_place_compare(&counts->blocks[first].start, &function->entry))
		rank_function(chooser, function, insns_in(counts, function));
}

static void rank_symbol(void *context, const struct symbol_match *match)
{
	struct chooser *chooser = context;
	struct bt_function function;

	if (!bt_function_at(match->entry.space, match->entry.address, &function))
		return;
	chooser->match = match;
	rank_function(chooser, &function,
		      match->is_ifunc ? 0 : insns_in(chooser->counts, &function));
	if (!match->is_ifunc)
		return;
	ifunc_visit_implementations(&function, rank_implementation, chooser);
	if (match->is_exact)
		chooser->choice->resolver = function;
}

bool symbols_choose(const struct bt_recording *recording, const struct bt_counts *counts,
		    const char *name, struct symbol_choice *choice)
{
	struct chooser chooser = { choice, .counts = counts };

	*choice = (struct symbol_choice){ 0 };
	symbols_visit_matches(recording, name, rank_symbol, &chooser);
	choice->has_run = chooser.rank & RANK_RAN;
	return !chooser.failed;
}

struct found_matches {
	struct bt_place first;
	bool needs_choice;
};

static void note_match(void *context, const struct symbol_match *match)
{
	struct found_matches *found = context;

	if (!found->first.binary)
		found->first = match->entry;
	found->needs_choice |= match->is_ifunc || bt_place_compare(&found->first, &match->entry);
}

bool bt_name_needs_choice(const struct bt_recording *recording, const char *name)
{
	struct found_matches found = { 0 };

	symbols_visit_matches(recording, name, note_match, &found);
	return found.needs_choice || is_part_name(name);
}
