#include "capture/recorder/undo/regions.h"

#include <pub_tool_aspacehl.h>
#include <pub_tool_rangemap.h>

#include "capture/recorder/undo/system.h"

extern Addr VG_(brk_base), VG_(brk_limit);
Int VG_(fcntl)(Int fd, Int command, Addr argument);

enum {
	SAVED_SHARE = 8, /* one call may fill this part of the log, and the rest becomes unknown */
	ACCESS_MODE = 3, /* O_ACCMODE */
};

/* The values of madvise that can change what memory holds. */
enum {
	ADVICE_DONTNEED = 4,
	ADVICE_FREE = 8,
	ADVICE_REMOVE = 9,
	ADVICE_DONTNEED_LOCKED = 24,
};

/*
 * What is known of each range. A private mapping shows later changes to its file, so its origin is
 * the file's time of modification, with the lowest bit replaced by ORIGIN_WRITABLE_FD.
 */
enum origin {
	ORIGIN_PRIVATE = 0,
	ORIGIN_WRITABLE_FD = 1,
	ORIGIN_SHARED = 2,
};

/* The state of one call of save. */
struct saver {
	struct value_event event; /* its address is where the next piece is expected */
	uint64_t shift;           /* from where the memory is to where it was */
	uint64_t room;
};

static RangeMap *origins;
static XArray *described;

void regions_init(void)
{
	origins = VG_(newRangeMap)(VG_(malloc), "btplug.origins", VG_(free), ORIGIN_PRIVATE);
	described =
		VG_(newXA)(VG_(malloc), "btplug.regions", VG_(free), sizeof(struct value_region));
}

static UWord file_origin(const struct vg_stat *file)
{
	return (file->mtime * 1000000000 + file->mtime_nsec + ORIGIN_SHARED * 2UL) &
	       ~(UWord)ORIGIN_WRITABLE_FD;
}

/* A file that has no name left can have been changed only through an open descriptor. */
static bool may_have_changed(const NSegment *segment, UWord origin)
{
	const HChar *name = VG_(am_get_filename)(segment);
	struct vg_stat file;

	if (!name || sr_isError(VG_(stat)(name, &file)) || file.ino != segment->ino)
		return origin & ORIGIN_WRITABLE_FD;
	return file_origin(&file) != (origin & ~(UWord)ORIGIN_WRITABLE_FD);
}

/* Describes the memory from `address` on that is of one kind. Returns false if it is unreadable. */
static bool region_at(Addr address, Addr end, struct value_region *region)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);
	UWord first, last, origin;

	VG_(lookupRangeMap)(&first, &last, &origin, origins, address);
	last = VG_MIN(VG_MIN(last, end - 1), segment ? segment->end : address + VALUE_PAGE - 1);
	*region = (struct value_region){ address, last + 1 - address, REGION_ANONYMOUS };
	if (!segment || !(segment->kind & (SkAnonC | SkFileC | SkShmC)))
		return false;
	if (origin == ORIGIN_SHARED || segment->kind == SkShmC ||
	    (segment->kind == SkFileC && origin != ORIGIN_PRIVATE &&
	     may_have_changed(segment, origin)))
		region->kind = REGION_SHARED;
	else if (segment->kind == SkFileC)
		region->kind = segment->hasX && !segment->hasW ? REGION_CODE : REGION_FILE;
	return segment->hasR || region->kind == REGION_SHARED;
}

struct value_array regions_describe(void)
{
	Int count;
	Addr *starts = VG_(get_segment_starts)(SkAnonC | SkFileC | SkShmC, &count);
	struct value_region region;

	VG_(dropTailXA)(described, VG_(sizeXA)(described));
	for (Int i = 0; i < count; i++)
		for (Addr at = starts[i], end = VG_(am_find_nsegment)(at)->end + 1; at < end;
		     at += region.size)
			if (region_at(at, end, &region))
				VG_(addToXA)(described, &region);
	VG_(free)(starts);
	return system_array(described);
}

/* Logs the memory from where the saver stands up to `end`. */
static void save_up_to(struct saver *saver, Addr end, enum value_event_kind kind, const void *old)
{
	struct value_event event = saver->event;

	event.kind = (uint8_t)kind;
	event.size = end - event.address;
	event.address += saver->shift;
	if (event.size)
		log_event(event, old);
	saver->event.address = end;
}

static bool save_piece(void *context, uint64_t address, const void *bytes, uint64_t size)
{
	struct saver *saver = context;

	if (bytes && saver->room == 0)
		return false;
	save_up_to(saver, address, EVENT_UNMAPPED, NULL);
	if (bytes) {
		size = VG_MIN(size, saver->room);
		saver->room -= size;
	}
	save_up_to(saver, address + size, bytes ? EVENT_BYTES : EVENT_ZEROS, bytes);
	return true;
}

static struct value_event syscall_event(UInt number, Addr address)
{
	const bool only_protects = number == __NR_mprotect || number == __NR_pkey_mprotect;

	return (struct value_event){ .address = address,
				     .number = (uint16_t)number,
				     .writer = only_protects ? WRITER_NONE : WRITER_SYSCALL };
}

/* Logs the pages that are now at `start` as the old contents of the pages at `old_start`. */
static void save_as(UInt number, Addr start, SizeT size, Addr old_start)
{
	const Addr end = start + VG_PGROUNDUP(size);
	struct saver saver = { syscall_event(number, start), old_start - start,
			       VG_PGROUNDDN(log_capacity() / SAVED_SHARE) };
	struct value_region region;
	struct image_walk *walk;

	/* The call fails if its range is not the program's. */
	if (!VG_IS_PAGE_ALIGNED(start) || end <= start ||
	    !VG_(am_is_valid_for_client_or_free_or_resvn)(start, end - start, VKI_PROT_NONE))
		return;
	walk = system_begin_walk(save_piece, &saver);
	for (Addr at = start; at < end; at += region.size) {
		if (!region_at(at, end, &region))
			continue;
		save_up_to(&saver, at, EVENT_UNMAPPED, NULL);
		if (region.kind == REGION_SHARED)
			save_up_to(&saver, at + region.size, EVENT_SHARED, NULL);
		else
			image_walk_region(walk, region);
	}
	save_up_to(&saver, end, EVENT_UNMAPPED, NULL);
	system_end_walk();
}

static void save(UInt number, Addr start, SizeT size)
{
	save_as(number, start, size, start);
}

/* Valgrind clears the part of the heap that brk gives up. */
static void save_heap_above(Addr limit)
{
	struct saver saver = { .event = syscall_event(__NR_brk, limit) };

	if (limit < VG_(brk_base) || limit >= VG_(brk_limit))
		return;
	if (!VG_IS_PAGE_ALIGNED(limit) && VG_(am_is_valid_for_client)(limit, 1, VKI_PROT_READ))
		save_up_to(&saver, VG_PGROUNDUP(limit), EVENT_BYTES, (const void *)limit);
	save(__NR_brk, VG_PGROUNDUP(limit), VG_PGROUNDUP(VG_(brk_limit)) - VG_PGROUNDUP(limit));
}

static SizeT segment_size_from(Addr address)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);

	return segment ? segment->end + 1 - address : 0;
}

void regions_before_syscall(UInt number, const UWord *arguments)
{
	const Addr start = arguments[0];
	const SizeT size = VG_PGROUNDUP(arguments[1]);

	switch (number) {
	case __NR_munmap:
		save(number, start, size);
		break;
	case __NR_mmap:
		if (arguments[3] & VKI_MAP_FIXED)
			save(number, start, size);
		break;
	case __NR_mprotect:
	case __NR_pkey_mprotect:
		if (!(arguments[2] & VKI_PROT_READ))
			save(number, start, size);
		break;
	case __NR_madvise:
		if (arguments[2] == ADVICE_DONTNEED || arguments[2] == ADVICE_FREE ||
		    arguments[2] == ADVICE_REMOVE || arguments[2] == ADVICE_DONTNEED_LOCKED)
			save(number, start, size);
		break;
	case __NR_mremap:
		if (VG_PGROUNDUP(arguments[2]) < size)
			save(number, start + VG_PGROUNDUP(arguments[2]),
			     size - VG_PGROUNDUP(arguments[2]));
		if (arguments[3] & VKI_MREMAP_FIXED)
			save(number, arguments[4], arguments[2]);
		break;
	case __NR_shmdt:
		save(number, start, segment_size_from(start));
		break;
	case __NR_brk:
		save_heap_above(start);
		break;
	default:
		break;
	}
}

static void note_mapped(UInt number, Addr start, SizeT size, UWord origin)
{
	struct saver saver = { .event = syscall_event(number, start) };

	if (!size)
		return;
	save_up_to(&saver, start + size, EVENT_UNMAPPED, NULL);
	VG_(bindRangeMap)(origins, start, start + size - 1, origin);
}

static UWord origin_of_mapping(UWord flags, Int fd)
{
	struct vg_stat file;

	if (flags & VKI_MAP_SHARED)
		return ORIGIN_SHARED;
	if (flags & VKI_MAP_ANONYMOUS || VG_(fstat)(fd, &file) != 0 || !VKI_S_ISREG(file.mode))
		return ORIGIN_PRIVATE;
	return file_origin(&file) |
	       ((VG_(fcntl)(fd, VKI_F_GETFL, 0) & ACCESS_MODE) != VKI_O_RDONLY);
}

static void after_mremap(Addr old_start, SizeT old_size, Addr start, SizeT size)
{
	const SizeT kept = VG_MIN(old_size, size);
	UWord first, last, origin;

	VG_(lookupRangeMap)(&first, &last, &origin, origins, old_start);
	if (start == old_start) {
		note_mapped(__NR_mremap, start + kept, size - kept, origin);
		return;
	}
	note_mapped(__NR_mremap, start, size, origin);
	save_as(__NR_mremap, start, kept, old_start);
}

void regions_after_syscall(UInt number, const UWord *arguments, UWord result)
{
	const SizeT size = VG_PGROUNDUP(arguments[1]);

	if (number == __NR_mmap)
		note_mapped(number, result, size,
			    origin_of_mapping(arguments[3], (Int)arguments[4]));
	else if (number == __NR_mremap)
		after_mremap(arguments[0], size, result, VG_PGROUNDUP(arguments[2]));
	else if (number == __NR_shmat)
		note_mapped(number, result, segment_size_from(result), ORIGIN_SHARED);
	else if (number == __NR_munmap && size)
		VG_(bindRangeMap)(origins, arguments[0], arguments[0] + size - 1, ORIGIN_PRIVATE);
}
