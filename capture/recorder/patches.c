#include "capture/recorder/patches.h"

#include "capture/recorder/instrument.h"
#include "capture/recorder/mappings.h"
#include "capture/recorder/spool.h"

enum {
	/* Each hidden range costs a decoder an address space, so later ones are whole pages. */
	MAX_EXACT_RANGES = 256,
	ACCESS_MODE = 3, /* O_ACCMODE */
};

/* What is known of the bytes of a file's mapping. */
enum range_state {
	UNCHANGED,
	WRITABLE, /* now or earlier, so the bytes have to be compared with the file */
	PATCHED,  /* they differed, and have been reported as anonymous memory */
	SHARED,   /* the file itself can change, so no decoder may trust it */
};

static RangeMap *states;
static bool is_all_writable; /* the program has opened /proc/self/mem for writing */
static UInt hidden_ranges;

static enum range_state state_at(Addr address, Addr *last)
{
	UWord first, state;

	VG_(lookupRangeMap)(&first, last, &state, states, address);
	return (enum range_state)state;
}

/* Returns whether any byte of a range has a state between `least` and `most`. */
static bool has_state(Addr start, SizeT size, enum range_state least, enum range_state most)
{
	for (Addr last = 0; last < start + size - 1;) {
		const enum range_state state = state_at(VG_MAX(start, last + 1), &last);

		if (state >= least && state <= most)
			return true;
	}
	return false;
}

static void set_state(Addr start, SizeT size, enum range_state state)
{
	VG_(bindRangeMap)(states, start, start + size - 1, state);
}

static bool is_writable_fd(Int fd)
{
	return (VG_(fcntl)(fd, VKI_F_GETFL, 0) & ACCESS_MODE) != VKI_O_RDONLY;
}

/* The segment is passed by value, since Valgrind moves its own whenever memory is mapped. */
static void distrust_file(NSegment segment)
{
	const char *name = VG_(am_get_filename)(&segment);
	struct spool_entry entry = spool_entry_now(SPOOL_FILE_CHANGED);

	set_state(segment.start, segment.end + 1 - segment.start, SHARED);
	if (!segment.hasX)
		return;
	VG_(discard_translations)(segment.start, segment.end + 1 - segment.start, "btplug.shared");
	entry.map.range = (struct mapped_range){ .device = segment.dev, .inode = segment.ino };
	spool_write(entry, name ? name : "");
}

/* Distrusts the mapped code of a file if the file is writable, through `fd` or a mapping. */
static void check_file(Int fd, bool is_writable)
{
	struct vg_stat file;
	Addr *starts, last;
	Int count;

	if (VG_(fstat)(fd, &file) != 0 || !VKI_S_ISREG(file.mode) || !file.size)
		return;
	starts = VG_(get_segment_starts)(SkFileC, &count);
	for (int pass = 0; pass < 2; pass++)
		for (Int i = 0; i < count; i++) {
			const NSegment *segment = VG_(am_find_nsegment)(starts[i]);

			if (segment->dev != file.dev || segment->ino != file.ino)
				continue;
			is_writable |= segment->hasW && state_at(starts[i], &last) == SHARED;
			if (pass == 1 && is_writable && segment->hasX)
				distrust_file(*segment);
		}
	VG_(free)(starts);
}

static void after_mmap(Addr start, SizeT size, UWord protection, UWord flags, Int fd)
{
	const bool is_shared = flags & VKI_MAP_SHARED;

	if (flags & VKI_MAP_ANONYMOUS) {
		set_state(start, size, UNCHANGED);
		return;
	}
	set_state(start, size,
		  is_shared ? SHARED : (protection & VKI_PROT_WRITE ? WRITABLE : UNCHANGED));
	/* Another process can write to a file that is mapped shared. */
	if (protection & VKI_PROT_EXEC)
		check_file(fd, is_shared || is_writable_fd(fd));
	else if (is_shared && is_writable_fd(fd))
		check_file(fd, true);
}

static void after_mprotect(Addr start, Addr end, UWord protection)
{
	for (Addr last; start < end; start = last + 1) {
		const NSegment *segment = VG_(am_find_nsegment)(start);
		const enum range_state state = state_at(start, &last);

		if (!segment)
			return;
		last = VG_MIN(VG_MIN(last, segment->end), end - 1);
		if (segment->kind != SkFileC)
			continue;
		if (state == SHARED && segment->hasX)
			distrust_file(*segment);
		if (state == SHARED || (state == UNCHANGED && !(protection & VKI_PROT_WRITE)))
			continue;
		/* mappings.c has reported the file again, so patches have to be found again. */
		set_state(start, last + 1 - start, WRITABLE);
		VG_(discard_translations)(start, last + 1 - start, "btplug.writable");
	}
}

static void after_open(Int fd, const HChar *path, UWord flags)
{
	if ((flags & ACCESS_MODE) == VKI_O_RDONLY)
		return;
	if (!VG_STREQN(sizeof("/proc/") - 1, path, "/proc/")) {
		check_file(fd, true);
	} else if (VG_STREQ(VG_(basename)(path), "mem") && !is_all_writable) {
		is_all_writable = true;
		VG_(discard_translations)(0, ~(ULong)0, "btplug.mem");
	}
}

void patches_after_syscall(UInt number, const UWord *arguments, SysRes result)
{
	const UWord value = sr_Res(result);
	Addr last;

	if (sr_isError(result))
		return;
	if (number == __NR_mmap)
		after_mmap(value, VG_PGROUNDUP(arguments[1]), arguments[2], arguments[3],
			   (Int)arguments[4]);
	else if (number == __NR_mprotect || number == __NR_pkey_mprotect)
		after_mprotect(arguments[0], VG_PGROUNDUP(arguments[0] + arguments[1]),
			       arguments[2]);
	else if (number == __NR_mremap)
		set_state(value, VG_PGROUNDUP(arguments[2]),
			  state_at(arguments[0], &last) == SHARED ? SHARED : WRITABLE);
	else if (number == __NR_open)
		after_open((Int)value, (const HChar *)arguments[0], arguments[1]);
	else if (number == __NR_openat)
		after_open((Int)value, (const HChar *)arguments[1], arguments[2]);
}

bool patches_is_shared(Addr address)
{
	return has_state(address, 1, SHARED, SHARED);
}

bool patches_may_differ(Addr address)
{
	return has_state(VG_PGROUNDDN(address), VKI_PAGE_SIZE, WRITABLE, SHARED);
}

void patches_before_translation(Addr address, SizeT size)
{
	/* Data often follows code closely, and only executable bytes can be part of the block. */
	if (!VG_(am_is_valid_for_client)(address, size, VKI_PROT_EXEC))
		size = VG_PGROUNDUP(address + 1) - address;
	VG_(clo_smc_check) = is_all_writable || has_state(address, size, WRITABLE, SHARED)
				     ? SMC_ALL
				     : SMC_ALL_NON_FILE;
}

static bool equals_file(const NSegment *segment, Addr address, SizeT size)
{
	const char *name = VG_(am_get_filename)(segment);
	const Int fd = name ? VG_(fd_open)(name, VKI_O_RDONLY | VKI_O_NONBLOCK, 0) : -1;
	uint8_t original[INSNS_PER_BLOCK * MAX_INSN_SIZE];
	struct vg_stat file;
	bool is_equal;

	if (fd < 0)
		return false;
	is_equal = size <= sizeof(original) && !VG_(fstat)(fd, &file) && file.ino == segment->ino &&
		   read_at(fd, (uint64_t)segment->offset + (address - segment->start), original,
			   size) &&
		   !VG_(memcmp)(original, (const void *)address, size);
	VG_(close)(fd);
	return is_equal;
}

bool patches_check_block(Addr address, SizeT size)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);

	if (VG_(clo_smc_check) != SMC_ALL || !size || !segment || segment->kind != SkFileC)
		return false;
	if (!has_state(address, size, UNCHANGED, WRITABLE) || equals_file(segment, address, size))
		return has_state(address, size, PATCHED, PATCHED);
	if (++hidden_ranges > MAX_EXACT_RANGES) {
		size = VG_PGROUNDUP(address + size) - VG_PGROUNDDN(address);
		address = VG_PGROUNDDN(address);
	}
	set_state(address, size, PATCHED);
	mappings_hide(address, size);
	return true;
}

void patches_init(void)
{
	Int count;
	Addr *starts = VG_(get_segment_starts)(SkFileC, &count);

	states = VG_(newRangeMap)(VG_(malloc), "btplug.patches", VG_(free), UNCHANGED);
	for (Int i = 0; i < count; i++) {
		const NSegment *segment = VG_(am_find_nsegment)(starts[i]);

		if (segment->hasW)
			set_state(segment->start, segment->end + 1 - segment->start, WRITABLE);
	}
	VG_(free)(starts);
}
