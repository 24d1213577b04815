#include "plugin/export/callgrind_names.h"

#include "plugin/export/sites.h"
#include "plugin/view/source_text.h"

struct bt_function container_of_place(const struct bt_place *place)
{
	struct bt_function function = { .entry = *place };

	bt_function_at(place->space, place->address, &function);
	return function;
}

static const char *path_of(struct callgrind_names *names, const struct bt_line *line)
{
	text_clear(&names->scratch);
	if (line->file && *line->file)
		text_add_source_name(&names->scratch, line);
	else
		text_add(&names->scratch, "???");
	return text_string(&names->scratch);
}

uint64_t file_identity(struct callgrind_names *names, const struct bt_line *line)
{
	const uintptr_t file = (uintptr_t)line->file, directory = (uintptr_t)line->directory;
	uint64_t hash = map_get(&names->files, file, directory);

	if (!hash) {
		hash = hash_text(path_of(names, line));
		names->out->failed |=
			names->scratch.failed || !map_put(&names->files, file, directory, hash);
	}
	return hash;
}

uint64_t owner_identity(const struct owner *owner)
{
	const struct bt_place *entry = &owner->function.entry;

	return hash_pair((uintptr_t)entry->binary, owner->inlined         ? owner->inlined->function
						   : owner->function.size ? entry->link_address
									  : UINT64_MAX);
}

/* A reader adds up a symbol and its inlined copies only if they have the same file. */
struct bt_line owner_line(const struct callgrind_names *names, const struct owner *owner)
{
	const struct bt_place *entry = &owner->function.entry;
	struct bt_source_frames frames;

	if (owner->inlined)
		return owner->inlined->declared;
	if (names->with_inlined && owner->function.size) {
		bt_space_source_frames(entry->space, entry->address, &frames);
		if (frames.count && frames.frames[0]->declared.file)
			return frames.frames[0]->declared;
	}
	return bt_space_line(entry->space, entry->address);
}

/* Writes up to the number. Returns true if the name is new, and so must follow. */
static bool add_number(struct callgrind_names *names, const char *key, enum name_kind kind,
		       uint64_t identity)
{
	const uint64_t known = map_get(&names->numbers, kind, identity);

	text_add(names->out, key);
	text_add(names->out, "=(");
	text_add_decimal(names->out, known ? known : ++names->counts[kind]);
	text_add(names->out, known ? ")\n" : ") ");
	names->out->failed |=
		!known && !map_put(&names->numbers, kind, identity, names->counts[kind]);
	return !known;
}

static void add_name(struct callgrind_names *names, const char *name)
{
	text_add_printable(names->out, name);
	text_add(names->out, "\n");
	names->out->failed |= names->scratch.failed;
}

void add_binary(struct callgrind_names *names, const char *key, const char *binary)
{
	if (add_number(names, key, NAME_BINARY, (uintptr_t)binary))
		add_name(names, binary && *binary ? binary : "???");
}

void add_file(struct callgrind_names *names, const char *key, const struct bt_line *line)
{
	if (add_number(names, key, NAME_FILE, file_identity(names, line)))
		add_name(names, path_of(names, line));
}

void add_function(struct callgrind_names *names, const char *key, const struct owner *owner)
{
	if (add_number(names, key, NAME_FUNCTION, owner_identity(owner)))
		add_name(names, owner->inlined ? owner->inlined->name
					       : whole_name(&names->scratch, &owner->function));
}

void callgrind_names_free(struct callgrind_names *names)
{
	map_free(&names->numbers);
	map_free(&names->files);
	text_free(&names->scratch);
}
