#include "decoder/sideband/copied_text.h"

#include <support/util.h>

enum {
	HUGE_PAGE = 2 << 20
};

bool may_hold_copied_text(const char *path)
{
	return starts_with(path, "//anon") || starts_with(path, "/anon_hugepage") ||
	       starts_with(path, "[anon:") || starts_with(base_name(path), "libhugetlbfs.tmp.");
}

static bool is_aligned(const struct mapping *mapping, uint64_t size)
{
	return !(mapping->start % size) && !(mapping->end % size);
}

static bool is_text(const struct mapping *mapping)
{
	return !mapping->is_anonymous && !mapping->may_be_copy && !mapping->binary->names.format;
}

static struct mapping part_of(struct mapping mapping, uint64_t start, uint64_t end)
{
	mapping.offset += start - mapping.start;
	mapping.start = start;
	mapping.end = end;
	return mapping;
}

static bool is_inside_one_file(const struct bt_space *space, const struct mapping *memory)
{
	const struct mapping *first = space_mapping(space, memory->start);
	const struct mapping *last = space_mapping(space, memory->end - 1);

	return first && last && mappings_agree(first, last);
}

/*
 * An executable cannot be unloaded. For a library, the memory must be huge pages inside its text.
 */
bool copied_text_within(const struct bt_space *space, const struct binary *program,
			const struct mapping *memory, uint64_t from, struct mapping *text)
{
	bool fits_library;

	if (!memory->may_be_copy || !is_aligned(memory, ELF_PAGE_SIZE))
		return false;
	fits_library = is_aligned(memory, HUGE_PAGE) && is_inside_one_file(space, memory);
	for (size_t i = vec_rank(&space->mappings, end, from);
	     i < space->mappings.count && space->mappings.items[i].start < memory->end; i++) {
		const struct mapping *old = &space->mappings.items[i];

		if (is_text(old) && (old->binary == program || fits_library)) {
			*text = part_of(*old, MAX(old->start, from), MIN(old->end, memory->end));
			return true;
		}
	}
	return false;
}

/* Returns whether the mappings lie in one executable segment of their file. */
static bool share_segment(const struct mapping *copy, const struct mapping *rest)
{
	const struct elf_file *file = binary_file(rest->binary);
	const uint64_t size = MAX(copy->end, rest->end) - MIN(copy->start, rest->start);
	const uint64_t first = MIN(copy->offset, rest->offset);

	if (!file)
		return false;
	vec_each(segment, &file->segments)
		if (segment->executable && first + ELF_PAGE_SIZE > segment->offset &&
		    first + size < segment->offset + segment->size + ELF_PAGE_SIZE)
			return true;
	return false;
}

bool copied_text_beside(const struct bt_space *space, uint64_t boundary, struct mapping *text)
{
	const struct mapping *below, *above, *memory, *rest;

	if (boundary % HUGE_PAGE || !(below = space_mapping(space, boundary - 1)) ||
	    !(above = space_mapping(space, boundary)))
		return false;
	memory = below->may_be_copy ? below : above;
	rest = below->may_be_copy ? above : below;
	if (!memory->may_be_copy || !is_aligned(memory, HUGE_PAGE) || !is_text(rest) ||
	    (memory == below && rest->offset < memory->end - memory->start))
		return false;
	*text = part_of(*rest, memory->start, memory->end);
	return share_segment(text, rest);
}
