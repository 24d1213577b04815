#include "capture/recorder/limits.h"

#include <stddef.h>

#include "capture/recorder/spool.h"

enum {
	/* Valgrind's own descriptors lie above this, and every fork copies a table of that size. */
	MAX_DESCRIPTORS = 1 << 16,
	MIN_DESCRIPTORS = 64,
	MIN_MEMORY = 1 << 30,
};

#define MAX_STACK ((UWord)16 << 30)

/* What a system call on a resource limit of the calling process asks for. */
struct limit_call {
	UWord resource;
	const struct vki_rlimit *wanted; /* NULL if the call only reads the limit */
	struct vki_rlimit *old;          /* NULL if the caller does not want it */
};

static struct vki_rlimit descriptors; /* as the program sees them */
static struct vki_rlimit wanted;      /* of the current call, whose `old` may overwrite it */
static UWord stack_size;              /* reserved for the main thread */

static struct vki_rlimit real_limit(Int resource)
{
	struct vki_rlimit limit = { 0 };

	VG_(getrlimit)(resource, &limit);
	return limit;
}

static UWord allowed_stack_size(void)
{
	return VG_PGROUNDUP(VG_MIN(VG_(client_rlimit_stack).rlim_cur, MAX_STACK));
}

void limits_before_load(void)
{
	struct vki_rlimit raised = descriptors = real_limit(VKI_RLIMIT_NOFILE);

	/* Valgrind makes the soft limit that it starts with the program's hard limit. */
	raised.rlim_cur = VG_MAX(raised.rlim_cur, VG_MIN(raised.rlim_max, MAX_DESCRIPTORS));
	VG_(setrlimit)(VKI_RLIMIT_NOFILE, &raised);
	stack_size = allowed_stack_size();
	VG_(clo_main_stacksize) = (Word)stack_size;
}

static void apply_descriptor_limit(void)
{
	VG_(fd_soft_limit) = (Int)VG_MIN(descriptors.rlim_cur, (UWord)VG_(fd_hard_limit));
}

void limits_init(void)
{
	apply_descriptor_limit();
}

const char *limits_why_unrecordable(void)
{
	if (descriptors.rlim_max < MIN_DESCRIPTORS)
		return "its limit on open files leaves none for the recorder";
	if (real_limit(VKI_RLIMIT_AS).rlim_cur < MIN_MEMORY ||
	    VG_(client_rlimit_data).rlim_cur < MIN_MEMORY)
		return "its memory limit is below the 1 GiB that the recorder needs";
	return NULL;
}

void limits_before_exec(void)
{
	VG_(setrlimit)(VKI_RLIMIT_NOFILE, &descriptors);
	VG_(setrlimit)(VKI_RLIMIT_STACK, &VG_(client_rlimit_stack));
	VG_(setrlimit)(VKI_RLIMIT_DATA, &VG_(client_rlimit_data));
}

static bool is_valid(const struct vki_rlimit *limit, UInt protection)
{
	return !limit || VG_(am_is_valid_for_client)((Addr)limit, sizeof(*limit), protection);
}

/* Returns false for any other system call, and for one with a bad pointer. */
static bool parse_call(UInt number, const UWord *arguments, struct limit_call *call)
{
	if (number == __NR_getrlimit)
		*call = (struct limit_call){ arguments[0], NULL, (void *)arguments[1] };
	else if (number == __NR_setrlimit)
		*call = (struct limit_call){ arguments[0], (void *)arguments[1], NULL };
	else if (number == __NR_prlimit64 && (!arguments[0] || (Int)arguments[0] == VG_(getpid)()))
		*call = (struct limit_call){ arguments[1], (void *)arguments[2],
					     (void *)arguments[3] };
	else
		return false;
	return is_valid(call->wanted, VKI_PROT_READ) && is_valid(call->old, VKI_PROT_WRITE);
}

void limits_before_syscall(UInt number, const UWord *arguments)
{
	struct limit_call call;

	if (!parse_call(number, arguments, &call) || !call.wanted)
		return;
	wanted = *call.wanted;
	if (call.resource == VKI_RLIMIT_FSIZE)
		spool_expect_file_size_limit(wanted.rlim_cur);
}

/* Returns an errno value, or 0. */
static Int set_descriptor_limit(void)
{
	if (wanted.rlim_cur > wanted.rlim_max)
		return VKI_EINVAL;
	if (wanted.rlim_max > descriptors.rlim_max) {
		/* Only the kernel knows whether this process may raise its hard limit. */
		struct vki_rlimit real = real_limit(VKI_RLIMIT_NOFILE);

		real.rlim_max = VG_MAX(real.rlim_max, wanted.rlim_max);
		if (VG_(geteuid)() != 0 || VG_(setrlimit)(VKI_RLIMIT_NOFILE, &real) != 0)
			return VKI_EPERM;
	}
	descriptors = wanted;
	return 0;
}

/* Valgrind has answered the call, but it refuses every change of the hard limit. */
static void answer_descriptor_call(ThreadId id, const struct limit_call *call)
{
	const struct vki_rlimit old = descriptors;
	const Word result = call->wanted ? -set_descriptor_limit() : 0;

	if (call->old && result == 0)
		*call->old = old;
	apply_descriptor_limit();
	VG_(set_shadow_regs_area)
	(id, 0, offsetof(VexGuestAMD64State, guest_RAX), sizeof(result), (const UChar *)&result);
}

/* The main stack grows down into a reservation, which has to follow a raised limit. */
static void enlarge_stack(void)
{
	const NSegment *reserved = VG_(am_find_nsegment)(VG_(clstk_end) + 1 - stack_size);
	const UWord added = allowed_stack_size() - stack_size;
	Addr start;
	SizeT size;

	if (allowed_stack_size() <= stack_size || !reserved || reserved->kind != SkResvn)
		return;
	start = reserved->start;
	size = reserved->end + 1 - start;
	VG_(am_notify_munmap)(start, size);
	if (VG_(am_create_reservation)(start - added, size + added, SmUpper, 0))
		stack_size += added;
	else
		VG_(am_create_reservation)(start, size, SmUpper, 0);
}

void limits_after_syscall(ThreadId id, UInt number, const UWord *arguments)
{
	struct limit_call call;

	if (!parse_call(number, arguments, &call))
		return;
	if (call.resource == VKI_RLIMIT_NOFILE)
		answer_descriptor_call(id, &call);
	else if (call.resource == VKI_RLIMIT_STACK)
		enlarge_stack();
}
