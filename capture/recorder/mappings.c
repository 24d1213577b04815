#include "capture/recorder/mappings.h"

#include "capture/recorder/build_id.h"
#include "capture/recorder/flight.h"
#include "capture/recorder/spool.h"
#include "capture/recorder/text_copies.h"
#include "capture/recorder/threads.h"
#include "capture/recorder/valgrind.h"

static bool heap_has_code; /* the program has made part of the heap executable */

static bool is_heap(Addr address)
{
	return address >= VG_(brk_base) && address < VG_(brk_limit);
}

bool mappings_is_data(uint64_t address)
{
	return !heap_has_code && is_heap(address);
}

bool mappings_is_in_file(uint64_t address)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);

	return segment && segment->kind == SkFileC;
}

/* The segment is passed by value, since Valgrind moves its own whenever the spool maps memory. */
static void report_part(NSegment segment, const char *name, Addr start, Addr end)
{
	struct spool_entry entry;

	threads_pause();
	entry = spool_entry_now(SPOOL_MAP);
	entry.map.range = (struct mapped_range){
		.start = start,
		.size = end - start,
		.file_offset = name ? (uint64_t)segment.offset + (start - segment.start) : start,
		.device = segment.dev,
		.inode = segment.ino,
		.protection = (segment.hasR ? VKI_PROT_READ : 0) |
			      (segment.hasW ? VKI_PROT_WRITE : 0) | VKI_PROT_EXEC,
	};
	entry.map.id = name ? build_id_read(name, segment.ino) : (struct file_build_id){ 0 };
	spool_write(entry, name ? name : "");
	if (name)
		flight_note_file();
}

/*
 * Reports the code from `start` on that has one origin. Returns where that ends, at most at `end`.
 */
static Addr report_code(NSegment segment, Addr start, Addr end)
{
	const char *name = VG_(am_get_filename)(&segment);
	const struct text_origin *origin = NULL;

	if (name)
		text_copies_note(&segment, name, start, end);
	else if (segment.kind == SkAnonC && segment.hasR && !segment.hasW)
		origin = text_copies_find(start, &end);
	report_part(origin ? origin->segment : segment, origin ? origin->name : name, start, end);
	return end;
}

static void report(Addr start, SizeT size)
{
	for (Addr end = VG_PGROUNDUP(start + size); start < end;) {
		const NSegment *segment = VG_(am_find_nsegment)(start);
		Addr part_end;

		if (!segment)
			return;
		part_end = VG_MIN(end, segment->end + 1);
		start = segment->hasX ? report_code(*segment, start, part_end) : part_end;
	}
}

void mappings_hide(uint64_t start, uint64_t size)
{
	const NSegment anonymous = { .hasR = True };

	report_part(anonymous, NULL, start, start + size);
}

/* Valgrind adds an executable heap and a page of its own file, which the program never runs. */
static void on_startup(Addr start, SizeT size, Bool read UNUSED, Bool write UNUSED,
		       Bool execute UNUSED, ULong debug_info UNUSED)
{
	const NSegment *segment = VG_(am_find_nsegment)(start);
	const NSegment *own = VG_(am_find_nsegment)((Addr)mappings_init);

	if (segment && segment->kind == SkFileC && segment->fnIdx != own->fnIdx)
		report(start, size);
}

static void on_mmap(Addr start, SizeT size, Bool read UNUSED, Bool write UNUSED,
		    Bool execute UNUSED, ULong debug_info UNUSED)
{
	report(start, size);
}

static void on_mprotect(Addr start, SizeT size, Bool read UNUSED, Bool write UNUSED, Bool execute)
{
	heap_has_code |= execute && is_heap(start);
	report(start, size);
}

static void on_mremap(Addr from UNUSED, Addr to, SizeT size)
{
	report(to, size);
}

void mappings_init(void)
{
	VG_(track_new_mem_startup)(on_startup);
	VG_(track_new_mem_mmap)(on_mmap);
	VG_(track_change_mem_mprotect)(on_mprotect);
	VG_(track_copy_mem_remap)(on_mremap);
}
