#include "capture/recorder/spawn.h"

#include "capture/recorder/values.h"

/* A page that a parent shares with the child that it is waiting for. */
struct stack_copy {
	_Atomic bool is_filled;
	uint8_t bytes[VKI_PAGE_SIZE - sizeof(bool)];
};

static struct stack_copy *copy; /* NULL outside a spawn */
static Addr parent_sp;
static SizeT copied_size;

static void release(void)
{
	if (copy)
		VG_(am_munmap_valgrind)((Addr)copy, sizeof(*copy));
	copy = NULL;
}

static void share_page(ThreadId id)
{
	const NSegment *stack = VG_(am_find_nsegment)(VG_(get_SP)(id));
	SysRes page;

	if (!stack)
		return;
	parent_sp = VG_(get_SP)(id);
	copied_size = VG_MIN(sizeof(copy->bytes), stack->end + 1 - parent_sp);
	page = VG_(am_mmap_anon_float_valgrind)(sizeof(*copy));
	if (sr_isError(page))
		return;
	/* Valgrind has no call for shared anonymous memory, so its private page is replaced. */
	copy = (struct stack_copy *)sr_Res(page);
	VG_(do_syscall)
	(__NR_mmap, (UWord)copy, sizeof(*copy), VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC,
	 VKI_MAP_SHARED | VKI_MAP_ANONYMOUS | VKI_MAP_FIXED, (UWord)-1, 0, 0, 0);
}

void spawn_before_syscall(ThreadId id, UInt number, const UWord *arguments)
{
	const UWord spawn_flags = VKI_CLONE_VM | VKI_CLONE_VFORK;

	if (number == __NR_clone) {
		release();
		/* A child without a stack of its own would overwrite the parent's frames. */
		if ((arguments[0] & spawn_flags) == spawn_flags && arguments[1])
			share_page(id);
	} else if (copy && (number == __NR_exit_group || number == __NR_exit)) {
		VG_(memcpy)(copy->bytes, (const void *)parent_sp, copied_size);
		copy->is_filled = true;
	}
}

/* The parent holds Valgrind's lock while it waits, so no other thread has changed its stack. */
void spawn_after_syscall(UInt number, SysRes result)
{
	if (number != __NR_clone || !copy || (!sr_isError(result) && sr_Res(result) == 0))
		return;
	if (copy->is_filled) {
		values_before_write(parent_sp, copied_size, number);
		VG_(memcpy)((void *)parent_sp, copy->bytes, copied_size);
	}
	release();
}
