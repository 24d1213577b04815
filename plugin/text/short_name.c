#include "plugin/text/short_name.h"

#include "plugin/text/name_parts.h"

#include <support/util.h>

#include <ctype.h>

enum {
	MAX_ROUNDS = 6, /* of telling names apart; each round can keep one more word or folder */
	LEAST_WIDTH = 7,
	LEAST_SCOPE_WORD = 6, /* the bytes that stay of a word in a scope that had to be cut */
	FOCUS_CONTEXT = 3,    /* the bytes shown before a difference in a name that had to be cut */
};

static const char cut_mark[] = "...", gap_mark[] = "..";

struct short_name {
	char *whole;
	size_t margin; /* the most columns that the indent and the offset take beside the name */
	/* The offsets in `whole` at which it differs from names that it was confused with. */
	size_t differences[MAX_ROUNDS];
	size_t difference_count;
	size_t focus;       /* an offset in `uncut` that must stay visible, or 0 */
	struct text uncut;  /* the name without the parts that were left out */
	size_t scopes_size; /* the bytes of `uncut` that come before the function's own name */
	struct text shown;

	/* In the first name of a group that is shown alike: what the whole group has in common. */
	bool is_confused;
	size_t common_whole;
	size_t common_uncut; /* SIZE_MAX if the uncut names are equal */
};

/* The name in a cell, between its indent and its offset or line number. */
struct stem {
	const char *start;
	const char *end;
};

/* Returns where the text before `end` has `prefix`, some digits and `suffix`, or else `end`. */
static const char *before_number(const char *start, const char *end, const char *prefix,
				 const char *suffix)
{
	const char *at;

	if ((size_t)(end - start) <= strlen(suffix) || !starts_with(end - strlen(suffix), suffix))
		return end;
	for (at = end - strlen(suffix); at > start && isxdigit((unsigned char)at[-1]);)
		at--;
	return isxdigit((unsigned char)*at) && (size_t)(at - start) > strlen(prefix) &&
			       starts_with(at - strlen(prefix), prefix)
		       ? at - strlen(prefix)
		       : end;
}

static struct stem stem_of(const char *name, bool is_file)
{
	const char *start = name + strspn(name, " "), *end = start + strlen(start);

	end = before_number(start, end, " (", "%)");
	return (struct stem){ start, before_number(start, end, is_file ? ":" : "+0x", "") };
}

static size_t margin_of(const char *name, struct stem stem)
{
	return (size_t)(stem.start - name) + strlen(stem.end);
}

static size_t width_of(const struct text *text)
{
	return text_width(text->bytes.items, text->bytes.count);
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* Returns where the last `width` characters of a string begin. */
static const char *last_characters(const char *string, size_t width)
{
	const char *at = string + strlen(string);

	while (at > string && width)
		width -= text_width(--at, 1);
	return at;
}

/* Sets `cut` to the uncut name, with at most `most` bytes of each word in its scopes. */
static void cut_scope_words(const struct short_name *name, size_t most, struct text *cut)
{
	const char *at = name->uncut.bytes.items, *const end = at + name->scopes_size;

	text_clear(cut);
	while (at < end) {
		size_t size = 1;

		while (at + size < end && is_word_character(*at) && is_word_character(at[size]))
			size++;
		const bool has_mark = starts_with(at + size, gap_mark);
		const bool is_long = size > most + (has_mark ? 0 : strlen(gap_mark));

		text_add_bytes(cut, at, is_long ? most : size);
		text_add(cut, is_long && !has_mark ? gap_mark : "");
		at += size;
	}
	text_add(cut, at);
}

/* Scopes that were kept to tell a name apart must not push out the function's own name. */
static void cut_scopes(struct short_name *name, size_t width)
{
	AUTO_FREE struct text cut = { 0 };
	size_t most = MAX(MIN(name->scopes_size, width), LEAST_SCOPE_WORD);

	do
		cut_scope_words(name, most, &cut);
	while (width_of(&cut) > width && most-- > LEAST_SCOPE_WORD);
	text_add_clipped(&name->shown, text_string(&cut), width);
	name->shown.failed |= cut.failed;
}

/* Cuts out the middle, because a name's start and its end both help to recognise it. */
static void cut(struct short_name *name, bool is_file, size_t width)
{
	const char *uncut = text_string(&name->uncut);
	const size_t head = (width - strlen(cut_mark)) / 3 + strlen(cut_mark);

	if (width_of(&name->uncut) <= width) {
		text_add(&name->shown, uncut);
	} else if (name->scopes_size && name->difference_count && !name->focus &&
		   !name->uncut.failed) {
		cut_scopes(name, width);
	} else if (!is_file && name->difference_count && name->focus + strlen(cut_mark) < width) {
		/* The word that was kept to tell this name apart may be in its middle. */
		text_add_clipped(&name->shown, uncut, width);
	} else if (name->focus > FOCUS_CONTEXT && name->focus <= strlen(uncut)) {
		for (uncut += name->focus - FOCUS_CONTEXT; !text_width(uncut, 1);)
			uncut++;
		text_add(&name->shown, cut_mark);
		text_add_clipped(&name->shown, uncut, width - strlen(cut_mark));
	} else {
		text_add_clipped(&name->shown, uncut, head);
		text_add(&name->shown, last_characters(uncut, width - head));
	}
}

/*
 * Returns the word that shows a difference at an offset. In a template argument the type says more
 * than its scope, so the scope is taken only once the type has failed to tell the names apart.
 */
static size_t word_at(const name_parts *parts, size_t offset, const bool *is_kept)
{
	const size_t at = vec_rank(parts, start, offset) - 1;
	size_t word = at;

	while (word + 1 < parts->count && parts->items[word].stage == STAGE_ARGUMENT_SCOPES)
		word++;
	if (is_kept[word])
		word = at;
	if (!parts->items[word].is_word && word + 1 < parts->count &&
	    parts->items[word + 1].is_word)
		return word + 1;
	while (word && !parts->items[word].is_word)
		word--;
	return word;
}

static int nesting_change(const char *whole, const struct name_part *part)
{
	const char first = whole[part->start];

	return part->is_word ? 0 : (first == '<' || first == '(') - (first == '>' || first == ')');
}

/* An argument says nothing without its template, so keeps "vector<" and ">::" around "int". */
static void keep_template(const char *whole, const name_parts *parts, size_t word, bool *is_kept)
{
	size_t opener = 0;
	int depth = 0;

	for (size_t i = 0; i < parts->count && (depth || i < word); i++) {
		opener = depth ? opener : i;
		depth += nesting_change(whole, &parts->items[i]);
		if (depth || i < word)
			continue;
		is_kept[opener - (opener > 0)] = is_kept[opener] = is_kept[i] = true;
		if (i + 1 < parts->count && whole[parts->items[i + 1].start] == ':')
			is_kept[i + 1] = true;
	}
}

static void add_parts(struct short_name *name, const name_parts *parts, const bool *is_kept,
		      int stage)
{
	bool has_gap = false, after_kept = false, in_scopes = true;

	text_clear(&name->uncut);
	for (size_t i = 0; i < parts->count; i++) {
		const struct name_part *part = &parts->items[i];
		const bool is_exception = part->stage <= stage && is_kept[i];

		if (part->stage <= stage && !is_exception) {
			has_gap |= after_kept || part->stage != STAGE_ARGUMENT_SCOPES;
			continue;
		}
		if (has_gap && (after_kept || (is_exception && name->uncut.bytes.count)))
			text_add(&name->uncut, gap_mark);
		if (in_scopes)
			name->scopes_size = name->uncut.bytes.count;
		in_scopes &= part->stage != STAGE_NEVER;
		text_add_bytes(&name->uncut, name->whole + part->start, part->size);
		after_kept = is_exception && name->whole[part->start] != '<';
		has_gap = false;
	}
}

static void leave_out_parts(struct short_name *name, size_t width)
{
	name_parts parts = { 0 };
	bool *is_kept = name_split(name->whole, &parts) ? calloc(parts.count, sizeof(bool)) : NULL;

	name->uncut.failed |= !is_kept;
	for (size_t i = 0; is_kept && i < name->difference_count; i++) {
		const size_t word = word_at(&parts, name->differences[i], is_kept);

		is_kept[word] = true;
		keep_template(name->whole, &parts, word, is_kept);
	}
	for (int stage = STAGE_WHOLE + 1;
	     is_kept && stage < STAGE_NEVER && width_of(&name->uncut) > width; stage++)
		add_parts(name, &parts, is_kept, stage);
	free(is_kept);
	vec_free(&parts);
}

/* Returns where the folder before the part of a path at `at` begins. */
static const char *with_folder(const char *path, const char *at)
{
	for (at -= at > path; at > path && at[-1] != '/';)
		at--;
	return at;
}

const char *short_file_name(const char *path)
{
	const char *name = base_name(path);

	if (strcmp(name, "mod.rs") != 0 && strcmp(name, "lib.rs") != 0)
		return name;
	name = with_folder(path, name);
	return starts_with(name, "src/") ? with_folder(path, name) : name;
}

static void shorten(struct short_name *name, bool is_file, size_t width)
{
	const char *start = is_file ? short_file_name(name->whole) : name->whole;

	width = MAX(width, name->margin + LEAST_WIDTH) - name->margin;
	for (size_t i = 0; is_file && i < name->difference_count; i++)
		start = with_folder(name->whole, start);
	text_clear(&name->uncut);
	text_clear(&name->shown);
	name->scopes_size = 0;
	text_add(&name->uncut, start);
	if (!is_file && width_of(&name->uncut) > width)
		leave_out_parts(name, width);
	cut(name, is_file, width);
	name->shown.failed |= name->uncut.failed;
}

static void free_name(struct short_name *name)
{
	free(name->whole);
	text_free(&name->uncut);
	text_free(&name->shown);
}

static void print(struct text *text, const char *name, struct stem stem, const struct text *shown)
{
	text_add_bytes(text, name, (size_t)(stem.start - name));
	text_add_text(text, shown);
	text_add(text, stem.end);
}

static void print_alone(struct text *text, const char *name, bool is_file, size_t width)
{
	const struct stem stem = stem_of(name, is_file);
	struct short_name own = { .whole = strndup(stem.start, (size_t)(stem.end - stem.start)),
				  .margin = margin_of(name, stem) };

	if (own.whole)
		shorten(&own, is_file, width);
	text->failed |= !own.whole;
	print(text, name, stem, &own.shown);
	free_name(&own);
}

void text_add_short_name(struct text *text, const char *name, size_t width)
{
	if (strlen(name) <= width)
		text_add(text, name);
	else
		print_alone(text, name, false, width);
}

void text_add_uncut_name(struct text *text, const char *name, size_t width)
{
	struct short_name own = { .whole = strdup(name) };

	text_add(&own.uncut, name);
	if (own.whole && width_of(&own.uncut) > width)
		leave_out_parts(&own, width);
	text->failed |= !own.whole || own.uncut.failed;
	text_add_text(text, &own.uncut);
	free_name(&own);
}

static uint64_t hash_stem(struct stem stem)
{
	uint64_t hash = 0;

	for (const char *at = stem.start; at < stem.end; at++)
		hash = hash_pair(hash, (unsigned char)*at);
	return hash;
}

static struct short_name *find(const struct short_names *names, struct stem stem)
{
	const uint64_t number =
		map_get(&names->by_hash, hash_stem(stem), (uint64_t)(stem.end - stem.start));

	return number ? &names->all.items[number - 1] : NULL;
}

void short_names_add(struct short_names *names, const char *name)
{
	const struct stem stem = stem_of(name, names->of_files);
	const size_t size = (size_t)(stem.end - stem.start);
	struct short_name *known = find(names, stem);
	char *whole;

	if (known) {
		known->margin = MAX(known->margin, margin_of(name, stem));
		return;
	}
	whole = strndup(stem.start, size);
	if (whole &&
	    vec_push(&names->all,
		     (struct short_name){ .whole = whole, .margin = margin_of(name, stem) })) {
		names->failed |= !map_put(&names->by_hash, hash_stem(stem), size, names->all.count);
		return;
	}
	free(whole);
	names->failed = true;
}

/* Returns the offset of the first difference, or SIZE_MAX if the strings are equal. */
static size_t first_difference(const char *a, const char *b)
{
	size_t at = 0;

	while (a[at] && a[at] == b[at])
		at++;
	return a[at] == b[at] ? SIZE_MAX : at;
}

static struct short_name *first_alike(const struct short_names *names, const struct map *groups,
				      struct short_name *name)
{
	const uint64_t number = map_get(groups, hash_text(text_string(&name->shown)), 0);

	return number ? &names->all.items[number - 1] : name;
}

static void join_group(struct short_names *names, struct map *groups, struct short_name *name)
{
	struct short_name *first = first_alike(names, groups, name);
	const size_t in_whole = first_difference(first->whole, name->whole);
	const size_t in_uncut =
		first_difference(text_string(&first->uncut), text_string(&name->uncut));

	name->is_confused = false;
	name->common_whole = name->common_uncut = SIZE_MAX;
	if (first == name) {
		names->failed |= !map_put(groups, hash_text(text_string(&name->shown)), 0,
					  (uint64_t)(name - names->all.items) + 1);
		return;
	}
	first->is_confused = true;
	first->common_whole = MIN(first->common_whole, in_whole);
	first->common_uncut = MIN(first->common_uncut, in_uncut);
}

/* Makes the names that are shown alike keep a difference. Returns false if there were none. */
static bool tell_apart(struct short_names *names, size_t width)
{
	struct map groups = { 0 };
	bool found = false;

	vec_each(name, &names->all)
		join_group(names, &groups, name);
	vec_each(name, &names->all) {
		const struct short_name *first = first_alike(names, &groups, name);

		if (!first->is_confused)
			continue;
		if (first->common_uncut != SIZE_MAX)
			name->focus = first->common_uncut;
		else
			name->differences[name->difference_count++] = first->common_whole;
		shorten(name, names->of_files, width);
		found = true;
	}
	map_free(&groups);
	return found;
}

void short_names_fit(struct short_names *names, size_t width)
{
	vec_each(name, &names->all) {
		name->difference_count = name->focus = 0;
		shorten(name, names->of_files, width);
	}
	for (unsigned round = 0; round < MAX_ROUNDS && tell_apart(names, width);)
		round++;
}

void short_names_print(const struct short_names *names, const char *name, size_t width,
		       struct text *text)
{
	const struct stem stem = stem_of(name, names->of_files);
	const struct short_name *known = find(names, stem);

	text->failed |= names->failed;
	if (known)
		print(text, name, stem, &known->shown);
	else
		print_alone(text, name, names->of_files, width);
}

void short_names_free(struct short_names *names)
{
	vec_each(name, &names->all)
		free_name(name);
	vec_free(&names->all);
	map_free(&names->by_hash);
}
