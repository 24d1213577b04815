/* Finds functions and places by the names that a user gives them. */
#include "decoder/recording/name_lookup.h"

#include "decoder/image/insn.h"
#include "decoder/recording/recording.h"

#include <btplug/overloads.h>
#include <btplug/place.h>
#include <btplug/profile.h>
#include <support/name_match.h>
#include <support/part_names.h>
#include <support/spelling.h>
#include <support/util.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum {
	MAX_NEAR = 5,
	MAX_LISTED = 8,
};

enum match {
	MATCH_NONE,
	MATCH_LOOSE,
	MATCH_EXACT,
};

struct search {
	const char *whole; /* the text as the user gave it */
	struct function_name parts;
	uint64_t number; /* an address or a line */

	/* The mapping that is being searched. */
	const struct bt_space *space;
	const struct mapping *mapping;

	match_visitor *visit; /* if set, gets the symbols in place of `found` */
	void *context;

	struct bt_places *found;
	bool has_more; /* there are more places than `found` can hold */
	enum match quality;
	enum match quality_without_aliases;
	struct near {
		const char *name;
		size_t distance;
	} near[MAX_NEAR]; /* the nearest first */
};

void function_name_split(struct function_name *parts, const char *text)
{
	const char *colon = strchr(text, ':');
	/* A table shows a function that has no symbol as "BINARY@0xADDRESS". */
	const char *const mark = colon ? colon : strstr(text, "@0x");
	const bool has_file = mark && mark != text && mark[1] != ':';

	snprintf(parts->file, MAX_NAME, "%.*s", has_file ? (int)(mark - text) : 0, text);
	snprintf(parts->name, MAX_NAME, "%s", has_file ? mark + 1 : text);
}

static bool read_number(const char *text, uint64_t *number)
{
	char *end;

	*number = strtoull(text, &end, starts_with(text, "0x") ? 16 : 10);
	return isdigit((unsigned char)*text) && !*end;
}

static bool is_in_file(const struct search *search, const struct bt_place *place)
{
	const char *source;

	if (!*search->parts.file || path_ends_with(place->binary, search->parts.file))
		return true;
	source = bt_space_line(place->space, place->address).file;
	return source && path_ends_with(source, search->parts.file);
}

static void keep_place(struct search *search, struct bt_place place)
{
	struct bt_places *found = search->found;

	for (size_t i = 0; i < found->count; i++)
		if (!bt_place_compare(&found->items[i], &place))
			return;
	if (found->count < BT_MAX_PLACES)
		found->items[found->count++] = place;
	else
		search->has_more = true;
}

static void add_place(struct search *search, struct bt_place place, enum match quality)
{
	if (quality < search->quality || !is_in_file(search, &place))
		return;
	if (quality > search->quality)
		search->found->count = 0;
	search->quality = quality;
	keep_place(search, place);
}

/* Returns false if the mapping has no code at the link-time address. */
static bool place_in_mapping(const struct search *search, uint64_t link_address,
			     struct bt_place *place)
{
	const struct mapping *mapping = search->mapping;

	vec_each(segment, &mapping->binary->file.segments) {
		const uint64_t inside = link_address - segment->address;
		const uint64_t offset = segment->offset + inside - mapping->offset;

		if (segment->executable && inside < segment->size &&
		    offset < mapping->end - mapping->start) {
			*place = bt_place_at(search->space, mapping->start + offset);
			return place->binary;
		}
	}
	return false;
}

static void note_if_near(struct search *search, const char *name)
{
	const size_t length = strlen(search->parts.name), allowed = 1 + length / 4;
	const size_t own = strlen(name);
	struct near candidate = { name, SIZE_MAX };

	if (own <= length + allowed && length <= own + allowed)
		candidate.distance = edit_distance(search->parts.name, name);
	if (candidate.distance > allowed) {
		if (!strcasestr(name, search->parts.name))
			return;
		candidate.distance = allowed + own - length;
	}
	for (struct near *near = search->near; candidate.name && near < search->near + MAX_NEAR;
	     near++) {
		const struct near displaced = *near;

		if (near->name && !strcmp(near->name, candidate.name))
			return;
		if (!near->name || candidate.distance < near->distance) {
			*near = candidate;
			candidate = displaced;
		}
	}
}

static enum match match_name(const char *wanted, const struct symbol *symbol)
{
	if (!strcmp(symbol->name, wanted) || (!symbol->is_plt && !strcmp(symbol->raw_name, wanted)))
		return MATCH_EXACT;
	if (symbol->is_plt || is_part_name(symbol->name))
		return MATCH_NONE;
	return name_matches(wanted, symbol->name) ? MATCH_LOOSE : MATCH_NONE;
}

static bool same_but_for_spaces(const char *a, const char *b)
{
	do {
		a += strspn(a, " ");
		b += strspn(b, " ");
	} while (*a == *b && *a && (a++, b++));
	return *a == *b;
}

static enum match match_signature(const char *wanted, const char *signature)
{
	for (const char *at = signature; at; at = strstr(at, "::"), at = at ? at + 2 : NULL)
		if (same_but_for_spaces(at, wanted))
			return at == signature ? MATCH_EXACT : MATCH_LOOSE;
	/* Only a shortened form may leave parameters out, or "f()" would fit every overload. */
	return (strstr(wanted, "<>") || strstr(wanted, "..")) && name_matches(wanted, signature)
		       ? MATCH_LOOSE
		       : MATCH_NONE;
}

static bool has_found_in(const struct search *search, const char *binary)
{
	for (size_t i = 0; i < search->found->count; i++)
		if (search->found->items[i].binary == binary)
			return true;
	return false;
}

static void try_symbol(struct search *search, struct symbol *symbol, bool is_alias)
{
	enum match quality;
	struct bt_place place;

	if (!symbol->name)
		return;
	quality = match_name(search->parts.name, symbol);
	if (!quality && strchr(search->parts.name, '('))
		quality = match_signature(search->parts.name,
					  binary_signature(search->mapping->binary, symbol));
	if (search->visit) {
		if (quality && place_in_mapping(search, symbol->start, &place) &&
		    is_in_file(search, &place))
			search->visit(search->context,
				      &(struct symbol_match){ place, quality == MATCH_EXACT,
							      is_alias, symbol->is_ifunc });
		return;
	}
	/* A library's obscure alias must not make the name of a program's function ambiguous. */
	if (quality && place_in_mapping(search, symbol->start, &place) &&
	    (!is_alias || quality > search->quality_without_aliases ||
	     has_found_in(search, place.binary)))
		add_place(search, place, quality);
	note_if_near(search, symbol->name);
}

static void search_symbols(struct search *search)
{
	const struct symbols *symbols = binary_named_symbols(search->mapping->binary);

	vec_each(symbol, &symbols->all)
		try_symbol(search, symbol, false);
}

static void search_aliases(struct search *search)
{
	const struct symbols *symbols = binary_named_symbols(search->mapping->binary);

	vec_each(symbol, &symbols->aliases)
		try_symbol(search, symbol, true);
}

static void search_address(struct search *search)
{
	struct bt_place place;

	if (place_in_mapping(search, search->number, &place))
		add_place(search, place, MATCH_EXACT);
}

/* Returns the link-time address where a line's code ends, starting from one of its statements. */
static uint64_t end_of_line_code(const struct search *search, struct bt_place place)
{
	struct bt_function function;
	bool forks = false;

	if (!bt_function_at(place.space, place.address, &function))
		return place.link_address;
	while (place.link_address - function.entry.link_address < function.size &&
	       bt_space_line(place.space, place.address).number == search->number) {
		const struct bt_insn insn =
			insn_or_byte(place.space, place.address, function.is_32bit);

		place = bt_place_beside(place, place.link_address + insn.size);
		forks |= insn.kind == BT_KIND_COND;
		if (!forks && (insn.kind == BT_KIND_RET || insn.kind == BT_KIND_JUMP))
			break;
	}
	return place.link_address;
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* A compiler can duplicate a line, even within a function, and any copy may have run. */
static void search_line(struct search *search)
{
	address_list addresses = { 0 };
	uint64_t covered = 0;

	binary_statements(search->mapping->binary, search->parts.file, search->number, &addresses);
	vec_sort(&addresses, by_address);
	vec_each(address, &addresses) {
		struct bt_place place;

		if (*address >= covered && place_in_mapping(search, *address, &place)) {
			keep_place(search, place);
			covered = end_of_line_code(search, place);
		}
	}
	vec_free(&addresses);
}

/* To ask for the file of anonymous memory would report it as missing, even if it never ran. */
static bool is_bare_memory(const struct binary *binary)
{
	return !binary->id.size && binary->status.state != BT_BINARY_FOUND &&
	       finder_names_memory(binary->status.recorded_path);
}

static void search_space(struct search *search, const struct bt_space *space, struct map *seen,
			 void (*look)(struct search *search))
{
	search->space = space;
	vec_each(mapping, &space->mappings) {
		const uintptr_t binary = (uintptr_t)binary_canonical(mapping->binary);

		search->mapping = mapping;
		/* `seen` only avoids repeated work, so a failed map_put is harmless. */
		if (map_get(seen, binary, mapping->offset) >= mapping->end - mapping->start)
			continue;
		map_put(seen, binary, mapping->offset, mapping->end - mapping->start);
		if (!is_bare_memory(mapping->binary) && binary_file(mapping->binary))
			look(search);
	}
}

static void search_all(struct search *search, const struct bt_recording *recording,
		       void (*look)(struct search *search))
{
	const struct bt_recording *member;
	struct map seen = { 0 };

	for (size_t i = 0; (member = bt_recording_member(recording, i)); i++) {
		search_space(search, &member->timeline.shared, &seen, look);
		vec_each(space, &member->timeline.spaces)
			search_space(search, *space, &seen, look);
	}
	map_free(&seen);
}

static void search_names(struct search *search, const struct bt_recording *recording)
{
	search_all(search, recording, search_symbols);
	search->quality_without_aliases = search->quality;
	search_all(search, recording, search_aliases);
}

/* History shows run-time addresses, so a user may well give one. */
static void search_run_time(struct search *search, const struct bt_recording *recording)
{
	const struct bt_recording *member;

	for (size_t i = 0; (member = bt_recording_member(recording, i)); i++)
		vec_each(space, &member->timeline.spaces)
			if (space_code(*space, search->number).left)
				add_place(search, bt_place_at(*space, search->number), MATCH_EXACT);
}

static void append(struct bt_error *error, const char *separator, const char *text)
{
	bt_fail(error, "%s%s%s", error->message, separator, text);
}

static bool fail_unknown(const struct search *search, struct bt_error *error)
{
	bt_fail(error, "there is no function '%s' in the recorded binaries", search->whole);
	for (size_t i = 0; i < MAX_NEAR && search->near[i].name; i++)
		append(error, i ? ", " : "; near matches: ", search->near[i].name);
	return false;
}

static bool fail_ambiguous(const struct search *search, struct bt_error *error)
{
	bt_fail(error, "'%s' is ambiguous; name one of", search->whole);
	for (size_t i = 0; i < MIN(search->found->count, MAX_LISTED); i++) {
		const struct bt_place *place = &search->found->items[i];
		const char *overload = bt_space_overload(place->space, place->address);
		const char *symbol =
			overload ? overload : bt_space_locate(place->space, place->address).symbol;
		const struct bt_line line = bt_space_line(place->space, place->address);
		char candidate[MAX_NAME];

		snprintf(candidate, sizeof(candidate), "%s:0x%" PRIx64 " (%.60s",
			 base_name(place->binary), place->link_address,
			 symbol ? symbol : "no symbol");
		append(error, i ? ", " : ": ", candidate);
		/* Only the source line tells static functions of the same name apart. */
		if (line.file) {
			snprintf(candidate, sizeof(candidate), "%s:%" PRIu32, base_name(line.file),
				 line.number);
			append(error, " in ", candidate);
		}
		append(error, "", ")");
	}
	append(error, "", search->found->count > MAX_LISTED ? " and more" : "");
	return false;
}

static bool find_one(struct search *search, const struct bt_recording *recording,
		     struct bt_error *error)
{
	if (starts_with(search->parts.name, "0x") &&
	    read_number(search->parts.name, &search->number)) {
		search_all(search, recording, search_address);
		if (!search->found->count)
			search_run_time(search, recording);
		if (!search->found->count)
			return bt_fail(error, "no recorded binary has code at %s", search->whole);
	} else if (*search->parts.name) {
		search_names(search, recording);
	}
	if (!search->found->count)
		return fail_unknown(search, error);
	return search->found->count == 1 || fail_ambiguous(search, error);
}

static bool find_function(const struct bt_recording *recording, const char *name,
			  struct bt_function *function, struct bt_error *error)
{
	struct bt_places places = { 0 };
	struct search search = { .whole = name, .found = &places };

	function_name_split(&search.parts, name);
	return find_one(&search, recording, error) &&
	       (bt_function_at(places.items->space, places.items->address, function) ||
		bt_fail(error, "no function is known at %s", name));
}

static bool find_places(const struct bt_recording *recording, const char *location,
			struct bt_places *places, struct bt_error *error)
{
	struct search search = { .whole = location, .found = places };
	struct bt_function function;
	uint64_t offset = 0;
	char *plus;

	places->count = 0;
	function_name_split(&search.parts, location);
	if (*search.parts.file && !starts_with(search.parts.name, "0x") &&
	    read_number(search.parts.name, &search.number)) {
		search_all(&search, recording, search_line);
		if (search.has_more)
			return bt_fail(error, "%s is in more than %d places; give an address",
				       location, BT_MAX_PLACES);
		return places->count ||
		       bt_fail(error, "no recorded binary has a statement at %s", location);
	}
	plus = strrchr(search.parts.name, '+');
	if (plus && read_number(plus + 1, &offset))
		*plus = '\0';
	else
		offset = 0;
	if (!find_one(&search, recording, error))
		return false;
	if (bt_function_at(places->items->space, places->items->address, &function) &&
	    offset >= function.size)
		return bt_fail(error, "%s is past the end of a function of 0x%" PRIx64 " bytes",
			       location, function.size);
	places->items[0] = bt_place_beside(places->items[0], places->items->link_address + offset);
	return true;
}

/* After a failed allocation, a match or its absence may be wrong, so that error comes first. */
bool bt_function_find(const struct bt_recording *recording, const char *name,
		      struct bt_function *function, struct bt_error *error)
{
	const bool found = find_function(recording, name, function, error);

	return bt_recording_check(recording, error) && found;
}

bool bt_functions_find_all(const struct bt_recording *recording, const char *name,
			   struct bt_places *entries, struct bt_error *error)
{
	struct search search = { .whole = name, .found = entries };

	function_name_split(&search.parts, name);
	entries->count = 0;
	search_names(&search, recording);
	return bt_recording_check(recording, error);
}

void symbols_visit_matches(const struct bt_recording *recording, const char *name,
			   match_visitor *visit, void *context)
{
	struct search search = { .whole = name, .visit = visit, .context = context };

	function_name_split(&search.parts, name);
	search_names(&search, recording);
}

bool bt_places_find(const struct bt_recording *recording, const char *location,
		    struct bt_places *places, struct bt_error *error)
{
	const bool found = find_places(recording, location, places, error);

	return bt_recording_check(recording, error) && found;
}
