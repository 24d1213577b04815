#include "capture/recorder/undo/system.h"

SysRes VG_(do_syscall)(UWord number, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord,
		       RegWord);

static Int pagemap = -1;

void system_advise(void *start, size_t size, Int advice)
{
	VG_(do_syscall)(__NR_madvise, (RegWord)start, size, (RegWord)advice, 0, 0, 0, 0, 0);
}

/* Only a file's pages can raise SIGBUS, so anonymous memory needs no system call. */
bool system_read(Addr address, void *bytes, size_t size)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);
	const struct vki_iovec local = { bytes, size }, remote = { (void *)address, size };
	SysRes result;

	if (segment && (segment->kind == SkAnonC || segment->kind == SkAnonV) && segment->hasR &&
	    size - 1 <= segment->end - address) {
		system_copy(bytes, (const void *)address, size);
		return true;
	}
	result = VG_(do_syscall)(__NR_process_vm_readv, (RegWord)VG_(gettid)(), (RegWord)&local, 1,
				 (RegWord)&remote, 1, 0, 0, 0);
	return !sr_isError(result) && sr_Res(result) == size;
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	(void)context;
	return system_read(address, bytes, size);
}

static bool read_pagemap(void *context, uint64_t offset, void *bytes, size_t size)
{
	const SysRes result = VG_(do_syscall)(__NR_pread64, (RegWord)pagemap, (RegWord)bytes, size,
					      offset, 0, 0, 0, 0);

	(void)context;
	return !sr_isError(result) && sr_Res(result) == size;
}

struct image_walk *system_begin_walk(bool (*put)(void *context, uint64_t address, const void *bytes,
						 uint64_t size),
				     void *context)
{
	static struct image_walk walk;

	pagemap = VG_(fd_open)("/proc/thread-self/pagemap", VKI_O_RDONLY, 0);
	walk.read = read_memory;
	walk.read_pagemap = read_pagemap;
	walk.put = put;
	walk.context = context;
	return &walk;
}

void system_end_walk(void)
{
	if (pagemap >= 0)
		VG_(close)(pagemap);
}
