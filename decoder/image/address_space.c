#include "decoder/image/address_space.h"

#include <btplug/overloads.h>
#include <support/util.h>

/* Returns the index of the first mapping that ends after the address. */
static size_t first_after(const struct bt_space *space, uint64_t address)
{
	return vec_rank(&space->mappings, end, address);
}

bool mappings_agree(const struct mapping *a, const struct mapping *b)
{
	if (a->binary != b->binary)
		return false;
	return a->start - a->offset == b->start - b->offset;
}

bool space_conflicts(const struct bt_space *space, const struct mapping *mapping)
{
	for (size_t i = first_after(space, mapping->start);
	     i < space->mappings.count && space->mappings.items[i].start < mapping->end; i++)
		if (!space->mappings.items[i].is_anonymous &&
		    !mappings_agree(&space->mappings.items[i], mapping))
			return true;
	return false;
}

bool space_map(struct bt_space *space, struct mapping mapping)
{
	const size_t first = first_after(space, mapping.start);
	struct mapping pieces[3], *all;
	size_t count = 0, past = first;

	if (!vec_reserve(&space->mappings, 2))
		return false;
	all = space->mappings.items;
	while (past < space->mappings.count && all[past].start < mapping.end)
		past++;
	if (past > first && all[first].start < mapping.start) {
		pieces[count] = all[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (past > first && all[past - 1].end > mapping.end) {
		pieces[count] = all[past - 1];
		pieces[count].offset += mapping.end - pieces[count].start;
		pieces[count++].start = mapping.end;
	}
	memmove(all + first + count, all + past, (space->mappings.count - past) * sizeof(*all));
	memcpy(all + first, pieces, count * sizeof(*all));
	space->mappings.count += count - (past - first);
	return true;
}

bool space_map_elf(struct bt_space *space, struct binary *binary, uint64_t bias)
{
	vec_each(segment, &binary->file.segments) {
		const struct mapping mapping = { segment->address + bias,
						 segment->address + bias + segment->size,
						 segment->offset, .binary = binary };

		if (segment->executable && mapping.start < mapping.end &&
		    !space_map(space, mapping))
			return false;
	}
	return true;
}

const struct mapping *space_mapping(const struct bt_space *space, uint64_t address)
{
	for (; space; space = space->shared) {
		const size_t i = first_after(space, address);

		if (i < space->mappings.count && space->mappings.items[i].start <= address)
			return &space->mappings.items[i];
	}
	return NULL;
}

struct reader space_code(const struct bt_space *space, uint64_t address)
{
	const struct mapping *mapping = space_mapping(space, address);
	const struct elf_file *file = mapping ? binary_file(mapping->binary) : NULL;
	const uint64_t offset = mapping ? address - mapping->start + mapping->offset : 0;

	if (!file || offset >= file->file.size)
		return reader_of(NULL, 0);
	return reader_of(file->file.data + offset,
			 MIN(file->file.size - offset, mapping->end - address));
}

/*
 * Translates an address to a link-time address, and returns its binary. Returns NULL unless the
 * binary was found and has a segment there, or has a symbol map.
 */
static struct binary *resolve(const struct bt_space *space, uint64_t address,
			      uint64_t *link_address)
{
	const struct mapping *mapping = space_mapping(space, address);
	const struct elf_file *file = mapping ? binary_file(mapping->binary) : NULL;

	*link_address = address;
	if (!file)
		return mapping && mapping->binary->names.format ? mapping->binary : NULL;
	*link_address = address - mapping->start + mapping->offset;
	return !file->elf || elf_file_link_address(file, *link_address, link_address)
		       ? mapping->binary
		       : NULL;
}

/* Locates an address, and sets `binary` to the binary to ask for its symbol, or to NULL. */
static struct bt_location locate(const struct bt_space *space, uint64_t address,
				 struct binary **binary)
{
	const struct mapping *mapping = space_mapping(space, address);
	struct bt_location location = { .binary = mapping ? mapping->binary->status.recorded_path
							  : NULL };
	uint64_t link_address;

	*binary = resolve(space, address, &link_address);
	if (*binary) {
		location.has_code = binary_file(*binary) != NULL;
		location.link_address = link_address;
	}
	return location;
}

struct bt_location space_locate_unnamed(const struct bt_space *space, uint64_t address)
{
	struct binary *binary;

	return locate(space, address, &binary);
}

struct bt_location bt_space_locate(const struct bt_space *space, uint64_t address)
{
	struct binary *binary;
	struct bt_location location = locate(space, address, &binary);

	if (binary) {
		const struct binary_symbol symbol = binary_symbol(binary, location.link_address);

		location.symbol = symbol.name;
		location.offset = symbol.name ? location.link_address - symbol.start : 0;
	}
	return location;
}

struct bt_line bt_space_line(const struct bt_space *space, uint64_t address)
{
	uint64_t link_address;
	struct binary *binary = resolve(space, address, &link_address);

	return binary ? binary_line(binary, link_address) : (struct bt_line){ 0 };
}

const char *bt_space_inlined(const struct bt_space *space, uint64_t address)
{
	uint64_t link_address;
	struct binary *binary = resolve(space, address, &link_address);
	struct bt_source_frames frames;

	return binary ? binary_inlined(binary, link_address, &frames) : NULL;
}

void bt_space_source_frames(const struct bt_space *space, uint64_t address,
			    struct bt_source_frames *frames)
{
	uint64_t link_address;
	struct binary *binary = resolve(space, address, &link_address);

	frames->count = 0;
	if (binary)
		binary_inlined(binary, link_address, frames);
}

struct bt_inline_calls bt_space_inline_calls(const struct bt_space *space, uint64_t address)
{
	struct bt_inline_calls calls = { 0 };
	struct bt_source_frames frames;

	bt_space_source_frames(space, address, &frames);
	for (size_t i = 1; i < frames.count && calls.count < BT_MAX_INLINE_CALLS; i++)
		calls.lines[calls.count++] = frames.frames[i]->call.number;
	return calls;
}

const char *bt_space_overload(const struct bt_space *space, uint64_t address)
{
	uint64_t link_address;
	struct binary *binary = resolve(space, address, &link_address);

	return binary ? binary_overload(binary, link_address) : NULL;
}

struct function space_function(const struct bt_space *space, uint64_t address)
{
	uint64_t link_address;
	struct binary *binary = resolve(space, address, &link_address);
	const struct eh_function *unnamed;
	struct binary_symbol symbol;
	uint64_t bias;

	if (!binary)
		return (struct function){ 0 };
	bias = address - link_address;
	symbol = binary_symbol(binary, link_address);
	if (symbol.name)
		return (struct function){ symbol.start + bias, symbol.end + bias, symbol.name };
	unnamed = binary_eh_function(binary, link_address);
	return unnamed ? (struct function){ unnamed->start + bias, unnamed->end + bias, NULL }
		       : (struct function){ 0 };
}

uint64_t space_landing_pad(const struct bt_space *space, uint64_t return_address)
{
	const uint64_t call = return_address - 1;
	uint64_t link_address;
	struct binary *binary = resolve(space, call, &link_address);
	const struct eh_function *function =
		binary ? binary_eh_function(binary, link_address) : NULL;
	const uint64_t pad = function ? eh_landing_pad(&binary->file, function, link_address) : 0;

	return pad ? pad + call - link_address : 0;
}
