/*
 * Finds the copies of a function. Only the code that ran is searched, because reading all the debug
 * information of a large program would take far longer than the profile did.
 */
#include "decoder/image/branch_class.h"
#include "decoder/image/dwarf/lines.h"
#include "decoder/image/dynamic_linking.h"
#include "decoder/image/insn.h"
#include "decoder/profile/symbol_choice.h"
#include "decoder/recording/name_lookup.h"

#include <btplug/function_choice.h>
#include <support/map.h>
#include <support/name_match.h>
#include <support/part_names.h>
#include <support/util.h>

#include <inttypes.h>
#include <stdio.h>

enum {
	MAX_LISTED = 6
};

/* A function of the source that has the wanted name. */
struct candidate {
	const char *binary;
	const struct bt_source_frame *frame;
};

struct bt_copies {
	VEC(struct bt_copy) all;
	const char *binary;
	/* The wanted values of bt_source_frame.function. If empty, a symbol alone is wanted. */
	struct map functions;
	struct map by_frame; /* bt_source_frame.copy to the copy's index plus 1 */
};

struct copy_search {
	struct bt_copies *copies;
	const struct bt_counts *counts;
	struct function_name name;
	VEC(struct candidate) candidates;
	bool is_exact;   /* the candidates have exactly the wanted name */
	struct map seen; /* by inlined function and binary, its instructions plus 1 */
	struct symbol_choice symbols;
	struct bt_choice *choice;
};

typedef bool insn_visitor(struct copy_search *search, const struct bt_place *place,
			  const struct bt_source_frames *frames, uint64_t count);

/* Visits the instructions of each block in a binary, or in all binaries if `binary` is NULL. */
static bool visit_insns(struct copy_search *search, const char *binary, insn_visitor *visit)
{
	const struct bt_counts *counts = search->counts;
	struct bt_source_frames frames;

	for (const struct bt_block *block = counts->blocks;
	     block && block < counts->blocks + counts->block_count; block++) {
		struct bt_place place = block->start;

		for (uint32_t i = 0; (!binary || place.binary == binary) && i < block->insns; i++) {
			bt_space_source_frames(place.space, place.address, &frames);
			if (!frames.count)
				break;
			if (!visit(search, &place, &frames, block->count))
				return false;
			place = bt_place_beside(
				place, place.link_address + insn_or_byte(place.space, place.address,
									 block->is_32bit)
								    .size);
		}
	}
	return true;
}

/* Returns the position of the outermost wanted frame, or frames->count if there is none. */
static size_t wanted_frame(const struct bt_copies *copies, const struct bt_source_frames *frames)
{
	size_t at = 0;

	while (at < frames->count && !map_get(&copies->functions, frames->frames[at]->function, 0))
		at++;
	return at;
}

static bool count_insn(struct copy_search *search, const struct bt_place *place,
		       const struct bt_source_frames *frames, uint64_t count)
{
	struct bt_copies *copies = search->copies;
	const size_t at = wanted_frame(copies, frames);
	const struct bt_source_frame *frame = at < frames->count ? frames->frames[at] : NULL;
	uint64_t number = frame ? map_get(&copies->by_frame, frame->copy, 0) : 0;

	if (frame && !number) {
		/* The instruction may be in a cold part, which has a symbol of its own. */
		const struct bt_place start = bt_place_beside(*place, frames->frames[0]->start);
		struct bt_copy copy = { .inlined = at ? frame : NULL };

		if (!bt_function_at(start.space, start.address, &copy.container))
			return true;
		if (!vec_push(&copies->all, copy) ||
		    !map_put(&copies->by_frame, frame->copy, 0, number = copies->all.count))
			return false;
	}
	if (number)
		copies->all.items[number - 1].insns += count;
	return true;
}

static int by_insns(const void *left, const void *right)
{
	const struct bt_copy *a = left, *b = right;

	if (a->insns != b->insns)
		return COMPARE(b->insns, a->insns);
	return a->inlined && b->inlined ? COMPARE(a->inlined->copy, b->inlined->copy)
	       : a->inlined || b->inlined
		       ? COMPARE(!b->inlined, !a->inlined)
		       : bt_place_compare(&a->container.entry, &b->container.entry);
}

/* Returns the frame of the function that contains a place, or NULL without debug information. */
static const struct bt_source_frame *outermost_frame(const struct bt_place *place)
{
	struct bt_source_frames frames;

	bt_space_source_frames(place->space, place->address, &frames);
	return frames.count ? frames.frames[0] : NULL;
}

static bool collect_copies(struct copy_search *search)
{
	struct bt_copies *copies = search->copies;
	bool ok = visit_insns(search, copies->binary, count_insn);

	vec_sort(&copies->all, by_insns);
	map_free(&copies->by_frame);
	for (size_t i = 0; ok && i < copies->all.count; i++) {
		const struct bt_copy *copy = &copies->all.items[i];
		const struct bt_source_frame *frame =
			copy->inlined ? copy->inlined : outermost_frame(&copy->container.entry);

		ok = !frame || map_put(&copies->by_frame, frame->copy, 0, i + 1);
	}
	return ok;
}

/* Wants the function of the source whose copies the symbols are, if they are copies of only one. */
static bool want_symbols(struct copy_search *search, const struct bt_places *symbols)
{
	const struct bt_source_frame *first = outermost_frame(symbols->items);

	for (size_t i = 1; first && i < symbols->count; i++) {
		const struct bt_source_frame *other = outermost_frame(&symbols->items[i]);

		if (!other || other->function != first->function ||
		    symbols->items[i].binary != symbols->items->binary)
			return true;
	}
	search->copies->binary = symbols->items->binary;
	return !first || (map_put(&search->copies->functions, first->function, 0, 1) &&
			  collect_copies(search));
}

static bool is_in_file(const struct copy_search *search, const struct candidate *candidate)
{
	const char *file = search->name.file, *source = candidate->frame->declared.file;

	return !*file || path_ends_with(candidate->binary, file) ||
	       (source && path_ends_with(source, file));
}

static bool consider(struct copy_search *search, struct candidate candidate)
{
	const bool is_exact = !strcmp(search->name.name, candidate.frame->name);

	if (is_exact < search->is_exact ||
	    !name_matches(search->name.name, candidate.frame->name) ||
	    !is_in_file(search, &candidate))
		return true;
	if (is_exact > search->is_exact)
		search->candidates.count = 0;
	search->is_exact = is_exact;
	return vec_push(&search->candidates, candidate);
}

static bool find_candidates(struct copy_search *search, const struct bt_place *place,
			    const struct bt_source_frames *frames, uint64_t count)
{
	for (size_t i = 1; i < frames->count; i++) {
		const struct bt_source_frame *frame = frames->frames[i];
		const uint64_t seen =
			map_get(&search->seen, frame->function, (uintptr_t)place->binary);

		if (!map_put(&search->seen, frame->function, (uintptr_t)place->binary,
			     MAX(seen, 1) + count) ||
		    (!seen && !consider(search, (struct candidate){ place->binary, frame })))
			return false;
	}
	return true;
}

/* Adds to the list of an ambiguous name, which keeps the busiest candidates. */
static void offer(struct bt_choice *choice, struct bt_candidate candidate)
{
	size_t at = MIN(choice->candidate_count, BT_MAX_CANDIDATES);

	choice->candidate_count++;
	for (; at && choice->candidates[at - 1].insns < candidate.insns; at--)
		if (at < BT_MAX_CANDIDATES)
			choice->candidates[at] = choice->candidates[at - 1];
	if (at < BT_MAX_CANDIDATES)
		choice->candidates[at] = candidate;
}

static const char *file_of(const struct candidate *candidate)
{
	const char *source = candidate->frame->declared.file;

	return base_name(source ? source : candidate->binary);
}

/*
 * An inlined function has no address to name it by. So the instances of one template add up, and so
 * do overloads in one file.
 */
static bool can_tell_apart(const struct candidate *a, const struct candidate *b)
{
	return a->binary != b->binary || strcmp(file_of(a), file_of(b)) != 0 ||
	       (strcmp(a->frame->name, b->frame->name) != 0 &&
		(!a->frame->declared.file ||
		 a->frame->declared.number != b->frame->declared.number));
}

static bool fail_ambiguous(const struct copy_search *search, const char *name,
			   struct bt_error *error)
{
	const struct candidate *all = search->candidates.items;

	vec_each(candidate, &search->candidates)
		offer(search->choice,
		      (struct bt_candidate){ candidate->frame->name,
					     { .binary = candidate->binary },
					     candidate->frame->declared,
					     map_get(&search->seen, candidate->frame->function,
						     (uintptr_t)candidate->binary) -
						     1 });
	bt_fail(error, "'%s' is ambiguous; these inlined functions ran", name);
	for (size_t i = 0; i < MIN(search->candidates.count, MAX_LISTED); i++)
		bt_fail(error, "%s%s %s:%.120s (in %s)", error->message, i ? "," : ":",
			file_of(&all[i]), all[i].frame->name, base_name(all[i].binary));
	return search->candidates.count > MAX_LISTED &&
	       bt_fail(error, "%s and more", error->message);
}

static bool want_inlined(struct copy_search *search, const char *name, struct bt_error *error)
{
	struct bt_copies *copies = search->copies;

	if (!visit_insns(search, NULL, find_candidates))
		return bt_fail_no_memory(error);
	map_free(&copies->functions);
	vec_each(candidate, &search->candidates) {
		if (can_tell_apart(candidate, search->candidates.items))
			return fail_ambiguous(search, name, error);
		copies->binary = candidate->binary;
		if (!map_put(&copies->functions, candidate->frame->function, 0, 1))
			return bt_fail_no_memory(error);
	}
	return !search->candidates.count || collect_copies(search) || bt_fail_no_memory(error);
}

static bool take_symbol(struct bt_copies *copies, const struct bt_place *entry,
			struct bt_error *error)
{
	struct bt_copy copy = { 0 };

	map_free(&copies->functions);
	bt_function_at(entry->space, entry->address, &copy.container);
	return vec_push(&copies->all, copy) || bt_fail_no_memory(error);
}

static void offer_symbols(const struct copy_search *search)
{
	vec_each(symbol, &search->symbols.best) {
		const struct bt_source_frame *frame = outermost_frame(&symbol->entry);

		/* The line of a function's first instruction can be that of inlined code. */
		symbol->declared =
			frame && frame->declared.file
				? frame->declared
				: bt_space_line(symbol->entry.space, symbol->entry.address);
		offer(search->choice, *symbol);
	}
}

/* Several symbols that ran are no ambiguity if they are clones of one function. */
static bool want_symbols_that_ran(struct copy_search *search, const char *name,
				  struct bt_error *error)
{
	const candidate_list *best = &search->symbols.best;
	struct bt_places entries = { .count = MIN(best->count, BT_MAX_PLACES) };

	for (size_t i = 0; i < entries.count; i++)
		entries.items[i] = best->items[i].entry;
	map_free(&search->copies->functions);
	if (!want_symbols(search, &entries))
		return bt_fail_no_memory(error);
	if (search->copies->all.count)
		return true;
	if (best->count == 1)
		return take_symbol(search->copies, entries.items, error);
	offer_symbols(search);
	return bt_fail(error,
		       "'%s' is ambiguous; %zu functions of that name ran, such as %s:0x%" PRIx64,
		       name, best->count, base_name(best->items->entry.binary),
		       best->items->entry.link_address);
}

/* The dynamic linker's own copy of bcmp can fit the name better than the C library's alias does. */
static bool is_private_copy(const struct bt_place *named, const struct symbol_choice *chosen)
{
	return chosen->has_run && is_dynamic_linker(named->binary) &&
	       !is_dynamic_linker(chosen->best.items->entry.binary);
}

/*
 * Takes the first of these that ran: copies of the symbols that fit the name best, any symbols that
 * fit it, and inlined functions of the name.
 */
static bool search_copies(struct copy_search *search, const struct bt_recording *recording,
			  const char *name, struct bt_error *error)
{
	const struct symbol_choice *chosen = &search->symbols;
	struct bt_places named;

	if (!bt_functions_find_all(recording, name, &named, error))
		return false;
	if (!named.count)
		return want_inlined(search, name, error);
	if (!symbols_choose(recording, search->counts, name, &search->symbols) ||
	    (bt_place_compare(named.items, &chosen->resolver.entry) &&
	     !is_private_copy(named.items, chosen) && !want_symbols(search, &named)))
		return bt_fail_no_memory(error);
	if (search->copies->all.count)
		return true;
	search->choice->reason =
		chosen->is_implementation ? BT_CHOICE_IMPLEMENTATION : BT_CHOICE_RAN;
	if (!chosen->has_run)
		return want_inlined(search, name, error);
	if (named.count == 1 && !bt_place_compare(named.items, &chosen->best.items->entry))
		search->choice->reason = BT_CHOICE_BY_NAME;
	return want_symbols_that_ran(search, name, error);
}

static bool find(struct copy_search *search, const struct bt_recording *recording, const char *name,
		 struct bt_error *error)
{
	struct bt_copies *copies = search->copies;
	struct bt_error lookup_error;
	struct bt_function symbol;
	const bool has_symbol = bt_function_find(recording, name, &symbol, &lookup_error);
	const char *own = search->name.name;
	const bool is_alone =
		has_symbol &&
		(starts_with(own, "0x") || (symbol.name && strchr(own, '.') && !strstr(own, "..")));

	if (!is_alone && !search_copies(search, recording, name, error))
		return false;
	if (!bt_recording_check(recording, error))
		return false;
	if (copies->all.count)
		return true;
	if (has_symbol) {
		search->choice->reason =
			bt_place_compare(&symbol.entry, &search->symbols.resolver.entry)
				? BT_CHOICE_BY_NAME
				: BT_CHOICE_RESOLVER;
		return take_symbol(copies, &symbol.entry, error);
	}
	offer_symbols(search);
	*error = lookup_error;
	return false;
}

struct alias_test {
	const struct bt_place *entry;
	bool fits_alias;
	bool fits_own_name;
};

static void note_alias(void *context, const struct symbol_match *match)
{
	struct alias_test *test = context;

	if (bt_place_compare(&match->entry, test->entry))
		return;
	test->fits_alias |= match->is_alias;
	test->fits_own_name |= !match->is_alias;
}

static bool is_alias_of(const struct bt_recording *recording, const char *name,
			const struct bt_copy *copy)
{
	struct alias_test test = { .entry = &copy->container.entry };

	if (copy->inlined || !copy->container.name || name_matches(name, copy->container.name))
		return false;
	symbols_visit_matches(recording, name, note_alias, &test);
	return test.fits_alias && !test.fits_own_name;
}

/*
 * Returns false unless a name is that of a part, and both the part and its function have symbols.
 */
static bool name_whole_function(const struct bt_recording *recording, const char *name,
				char whole[MAX_NAME])
{
	struct bt_places found;
	struct bt_place part;
	struct bt_error ignored;

	if (!is_part_name(name) || !bt_functions_find_all(recording, name, &found, &ignored) ||
	    !found.count)
		return false;
	part = found.items[0];
	snprintf(whole, MAX_NAME, "%.*s", (int)whole_name_length(name, strlen(name)), name);
	if (!bt_functions_find_all(recording, whole, &found, &ignored))
		return false;
	/* Go's main.cold is a function, and no part of anything that "main" fits. */
	for (const struct bt_place *at = found.items; at < found.items + found.count; at++)
		if (at->binary == part.binary &&
		    in_same_function(part.space, part.address,
				     bt_place_beside(part, at->link_address).address))
			return true;
	return false;
}

struct bt_copies *bt_copies_choose(const struct bt_recording *recording,
				   const struct bt_profile *profile, const char *name,
				   struct bt_choice *choice, struct bt_error *error)
{
	struct copy_search search = { .copies = calloc(1, sizeof(*search.copies)),
				      .counts = bt_profile_counts(profile),
				      .choice = choice };
	char whole[MAX_NAME];
	const bool is_part = name_whole_function(recording, name, whole);
	bool ok;

	name = is_part ? whole : name;
	*choice = (struct bt_choice){ .reason = BT_CHOICE_BY_NAME };
	function_name_split(&search.name, name);
	if (!search.copies) {
		bt_fail_no_memory(error);
		return NULL;
	}
	ok = find(&search, recording, name, error);
	if (ok && is_part)
		choice->reason = BT_CHOICE_WHOLE;
	else if (ok && choice->reason == BT_CHOICE_BY_NAME &&
		 is_alias_of(recording, name, search.copies->all.items))
		choice->reason = BT_CHOICE_ALIAS;
	vec_free(&search.candidates);
	vec_free(&search.symbols.best);
	map_free(&search.seen);
	if (ok)
		return search.copies;
	bt_copies_free(search.copies);
	return NULL;
}

struct bt_copies *bt_copies_find(const struct bt_recording *recording,
				 const struct bt_profile *profile, const char *name,
				 struct bt_error *error)
{
	struct bt_choice choice;

	return bt_copies_choose(recording, profile, name, &choice, error);
}

void bt_copies_free(struct bt_copies *copies)
{
	if (!copies)
		return;
	vec_free(&copies->all);
	map_free(&copies->functions);
	map_free(&copies->by_frame);
	free(copies);
}

const struct bt_copy *bt_copies_list(const struct bt_copies *copies, size_t *count)
{
	*count = copies->all.count;
	return copies->all.items;
}

uint32_t bt_copies_at(const struct bt_copies *copies, const struct bt_place *place)
{
	const struct bt_place *entry = &copies->all.items->container.entry;
	struct bt_source_frames frames;
	size_t at;

	if (place->binary != entry->binary)
		return BT_NO_COPY;
	if (!copies->functions.count)
		return in_same_function(place->space,
					bt_place_beside(*place, entry->link_address).address,
					place->address)
			       ? 0
			       : BT_NO_COPY;
	bt_space_source_frames(place->space, place->address, &frames);
	at = wanted_frame(copies, &frames);
	return at < frames.count
		       ? (uint32_t)map_get(&copies->by_frame, frames.frames[at]->copy, 0) - 1
		       : BT_NO_COPY;
}
