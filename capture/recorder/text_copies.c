#include "capture/recorder/text_copies.h"

static RangeMap *origins; /* of struct text_origin pointers; NULL until a file is noted */

void text_copies_note(const NSegment *segment, const char *name, Addr start, Addr end)
{
	const struct text_origin *known;
	struct text_origin *origin;
	UWord first, last, value;

	if (!origins)
		origins = VG_(newRangeMap)(VG_(malloc), "btplug.origins", VG_(free), 0);
	VG_(lookupRangeMap)(&first, &last, &value, origins, start);
	known = (const struct text_origin *)value;
	if (!known || known->segment.dev != segment->dev || known->segment.ino != segment->ino ||
	    known->segment.start - (Addr)known->segment.offset !=
		    segment->start - (Addr)segment->offset) {
		origin = VG_(malloc)("btplug.origin", sizeof(*origin) + VG_(strlen)(name) + 1);
		origin->segment = *segment;
		VG_(strcpy)(origin->name, name);
		value = (UWord)origin;
	}
	VG_(bindRangeMap)(origins, start, end - 1, value);
}

static bool page_equals_file(Addr page, const NSegment *segment, Int fd, uint64_t file_size)
{
	const uint64_t offset = (uint64_t)segment->offset + (page - segment->start);
	const SizeT size = offset < file_size ? VG_MIN(VKI_PAGE_SIZE, file_size - offset) : 0;
	uint8_t original[VKI_PAGE_SIZE];

	return size && read_at(fd, offset, original, size) &&
	       !VG_(memcmp)(original, (const void *)page, size);
}

const struct text_origin *text_copies_find(Addr start, Addr *end)
{
	UWord first, last = *end - 1, value = 0;
	const struct text_origin *origin;
	Addr page = start + VKI_PAGE_SIZE;
	struct vg_stat file;
	bool is_copy = false;
	Int fd;

	if (origins)
		VG_(lookupRangeMap)(&first, &last, &value, origins, start);
	*end = VG_MIN(*end - 1, last) + 1;
	origin = (const struct text_origin *)value;
	fd = origin ? VG_(fd_open)(origin->name, VKI_O_RDONLY | VKI_O_NONBLOCK, 0) : -1;
	if (fd < 0)
		return NULL;
	if (!VG_(fstat)(fd, &file) && file.ino == origin->segment.ino) {
		is_copy = page_equals_file(start, &origin->segment, fd, (uint64_t)file.size);
		while (page < *end &&
		       page_equals_file(page, &origin->segment, fd, (uint64_t)file.size) == is_copy)
			page += VKI_PAGE_SIZE;
		*end = VG_MIN(*end, page);
	}
	VG_(close)(fd);
	return is_copy ? origin : NULL;
}
