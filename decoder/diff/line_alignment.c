/*
 * Matches source lines between two builds. An edit moves the lines below it, and the old source may
 * no longer exist. The lines that have code in each function are therefore compared as two sets of
 * numbers. The function's first lines may have moved by one distance and its last lines by another,
 * which covers any edits above the function and one edit inside it.
 */
#include "decoder/diff/diff.h"

#include <btplug/library_code.h>
#include <support/util.h>

enum {
	/* The score of a matched line. The same code adds 1, to settle ties. */
	MATCH = 8,
	/*
	 * Optimisation alone can remove a function's last line, which must not look like an edit.
	 */
	MIN_GAIN_OF_EDIT = 2 * MATCH,
};

struct source_line {
	uint64_t scope; /* the key of the innermost function, inlined or not, and of the file */
	int64_t number;
	uint64_t code; /* a hash of its instructions' first bytes, which hold no addresses */
	bool has_code; /* of its own, and not only that of library code which it calls */
};

typedef VEC(struct source_line) source_lines;

/* The lines of one scope, in ascending order. */
struct scope_lines {
	const struct source_line *items;
	size_t count;
};

/* The first `split` lines have moved by `head`, and the others by `tail`. */
struct alignment {
	int64_t head, tail;
	size_t split;
	size_t score;
};

/* `inlined` names the inlined function that has the line, if any. */
static bool scope_line(const struct diff_run *run, const struct bt_place *place,
		       struct bt_line line, const char *inlined, struct source_line *found)
{
	const char *name = inlined ? inlined : function_of(place).name;

	if (!line.file || !line.number)
		return false;
	*found = (struct source_line){
		mix(name_key(run, place, name ? name : ""), hash_text(base_name(line.file))),
		.number = line.number,
	};
	return true;
}

static bool source_line_at(const struct diff_run *run, const struct bt_place *place,
			   struct source_line *found)
{
	const struct bt_line line = bt_space_line(place->space, place->address);

	return line.file &&
	       scope_line(run, place, line, bt_space_inlined(place->space, place->address), found);
}

/* Returns false unless the place is in inlined library code. */
static bool calling_line_at(const struct diff_run *run, const struct bt_place *place,
			    struct source_line *found)
{
	struct bt_line line = bt_space_line(place->space, place->address);
	struct bt_source_frames frames;

	if (!bt_charge_library_code(place, NULL, &line))
		return false;
	bt_charged_frames(place, &frames);
	return scope_line(run, place, line,
			  frames.count > 1 ? frames.frames[frames.count - 1]->name : NULL, found);
}

static uint64_t key_of(const struct diff_run *run, const struct source_line *line)
{
	const uint64_t moved = map_get(&run->new_numbers, line->scope, (uint64_t)line->number);

	return mix(line->scope, moved ? moved : (uint64_t)line->number);
}

uint64_t line_key(const struct diff_run *run, const struct bt_place *place)
{
	struct source_line line;

	return source_line_at(run, place, &line) ? key_of(run, &line) : 0;
}

uint64_t charged_line_key(const struct diff_run *run, const struct bt_place *place)
{
	struct source_line line;

	return calling_line_at(run, place, &line) ? key_of(run, &line) : line_key(run, place);
}

static int by_scope_and_number(const void *left, const void *right)
{
	const struct source_line *a = left, *b = right;

	return a->scope != b->scope ? COMPARE(a->scope, b->scope) : COMPARE(a->number, b->number);
}

/* Returns the listed line that equals `line`, or NULL on allocation failure. */
static struct source_line *listed(source_lines *lines, struct map *seen, struct source_line line)
{
	const uint64_t known = map_get(seen, line.scope, (uint64_t)line.number);

	if (known)
		return &lines->items[known - 1];
	return vec_push(lines, line) &&
			       map_put(seen, line.scope, (uint64_t)line.number, lines->count)
		       ? vec_last(lines)
		       : NULL;
}

/* Lines that did not run are included, so that the alignment does not depend on the input. */
static bool add_function(const struct diff_run *run, const struct bt_function *function,
			 struct map *seen, source_lines *lines)
{
	for (struct bt_place at = function->entry;
	     at.link_address - function->entry.link_address < function->size;
	     at = place_after(at, insn_at(&at, function->is_32bit))) {
		struct source_line line, *own;
		uint8_t opcode = 0;

		if (calling_line_at(run, &at, &line) && !listed(lines, seen, line))
			return false;
		if (!source_line_at(run, &at, &line))
			continue;
		if (!(own = listed(lines, seen, line)))
			return false;
		insn_fetch(at.space, at.address, &opcode, 1);
		own->code = mix(own->code, opcode);
		own->has_code = true;
	}
	return true;
}

static bool list_lines(const struct diff_run *run, source_lines *lines)
{
	struct bt_place last_entry = { 0 };
	struct map seen = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < run->profile.blocks.count; i++) {
		const struct bt_place start = start_of(&run->profile.blocks.items[i]);
		struct bt_function function;

		if (!is_rebuilt(run, &start) ||
		    !bt_function_at(start.space, start.address, &function) ||
		    !bt_place_compare(&function.entry, &last_entry))
			continue;
		last_entry = function.entry;
		ok = add_function(run, &function, &seen, lines);
	}
	map_free(&seen);
	vec_sort(lines, by_scope_and_number);
	return ok;
}

static struct scope_lines lines_of_scope(const source_lines *lines, uint64_t scope)
{
	const size_t first = vec_rank(lines, scope, scope - 1);

	return (struct scope_lines){ lines->items + first, vec_rank(lines, scope, scope) - first };
}

static size_t score_of(const struct scope_lines *new, const struct source_line *old,
		       int64_t distance)
{
	const size_t rank = vec_rank(new, number, old->number + distance);

	if (!rank || new->items[rank - 1].number != old->number + distance)
		return 0;
	return MATCH + (new->items[rank - 1].code == old->code);
}

static struct alignment best_split(const struct scope_lines *old, const struct scope_lines *new,
				   int64_t head, int64_t tail)
{
	struct alignment now = { .head = head, .tail = tail }, best;

	vec_each(line, old)
		now.score += score_of(new, line, tail);
	best = now;
	vec_each(line, old) {
		now.split++;
		now.score += score_of(new, line, head);
		now.score -= score_of(new, line, tail);
		if (now.score > best.score)
			best = now;
	}
	return best;
}

static struct alignment align_scope(const struct scope_lines *old, const struct scope_lines *new)
{
	const int64_t head = new->items->number - old->items->number;
	const int64_t tail = vec_last(new)->number - vec_last(old)->number;
	const struct alignment unmoved = best_split(old, new, 0, 0);
	const struct alignment moved = best_split(old, new, head, head);
	const struct alignment edited = best_split(old, new, head, tail);
	const struct alignment whole = moved.score > unmoved.score ? moved : unmoved;
	/*
	 * A small gain is enough if nearly all lines have kept their code, as after a plain edit.
	 */
	const bool fits_closely = edited.score + 1 >= (MATCH + 1) * MIN(old->count, new->count);

	return edited.score >= whole.score + (fits_closely ? 1 : MIN_GAIN_OF_EDIT) ? edited : whole;
}

static bool renumber(struct diff_run *run, const source_lines *lines, const source_lines *new_lines)
{
	for (size_t next = 0; next < lines->count;) {
		const uint64_t scope = lines->items[next].scope;
		const struct scope_lines old = lines_of_scope(lines, scope);
		const struct scope_lines new = lines_of_scope(new_lines, scope);
		const struct alignment found =
			new.count ? align_scope(&old, &new) : (struct alignment){ 0 };

		for (size_t i = 0; i < old.count; i++) {
			const int64_t number = old.items[i].number;
			const int64_t distance = i < found.split ? found.head : found.tail;

			if (distance && number + distance > 0 &&
			    !map_put(&run->new_numbers, scope, (uint64_t)number,
				     (uint64_t)(number + distance)))
				return false;
		}
		next += old.count;
	}
	return true;
}

static bool note_compiled(struct diff_run *run, const source_lines *lines)
{
	vec_each(line, lines)
		if (line->has_code && !set_add(&run->compiled, key_of(run, line)))
			return false;
	return true;
}

bool align_lines(struct bt_diff *diff)
{
	source_lines new_lines = { 0 };
	bool ok;

	if (diff->has_aligned_lines)
		return true;
	ok = list_lines(new_run(diff), &new_lines) && note_compiled(new_run(diff), &new_lines);
	for (struct diff_run *old = diff->runs.items; ok && old < new_run(diff); old++) {
		source_lines lines = { 0 };

		ok = list_lines(old, &lines) && renumber(old, &lines, &new_lines) &&
		     note_compiled(old, &lines);
		vec_free(&lines);
	}
	vec_free(&new_lines);
	diff->has_aligned_lines = ok;
	return ok;
}
