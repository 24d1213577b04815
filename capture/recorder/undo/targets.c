#include "capture/recorder/undo/targets.h"

enum {
	MAX_IOVECS = 1024,         /* the kernel's UIO_MAXIOV */
	MAX_ROBUST_FUTEXES = 2048, /* the kernel's ROBUST_LIST_LIMIT */
	MAX_MEM_PATH = 64,
};

/* Until the program opens a file named mem, no write needs to be looked at. */
static bool has_opened_mem;

static bool is_named_mem(Addr path)
{
	char text[MAX_MEM_PATH];

	for (size_t length = 0;
	     length < sizeof(text) && system_read(path + length, &text[length], 1); length++)
		if (!text[length])
			return length >= 3 && VG_(strcmp)(text + length - 3, "mem") == 0;
	return false;
}

static bool read_iovec(Addr array, UWord index, struct vki_iovec *part)
{
	return index < MAX_IOVECS &&
	       system_read(array + index * sizeof(*part), part, sizeof(*part));
}

static SizeT size_of_iovecs(Addr array, UWord count)
{
	struct vki_iovec part;
	SizeT size = 0;

	for (UWord i = 0; i < count && read_iovec(array, i, &part); i++)
		size += part.iov_len;
	return size;
}

/* In /proc/PID/mem, the file offset is the address. */
static void visit_file_write(ThreadId id, UInt number, const UWord *arguments,
			     target_visitor *visit)
{
	const bool is_vector =
		number == __NR_writev || number == __NR_pwritev || number == __NR_pwritev2;
	const bool has_offset =
		number != __NR_write && number != __NR_writev && (Word)arguments[3] != -1;
	const Addr address =
		has_offset ? arguments[3] : (Addr)VG_(lseek)((Int)arguments[0], 0, VKI_SEEK_CUR);

	if (VG_(am_is_valid_for_client)(address, 1, VKI_PROT_NONE))
		visit(id, address,
		      is_vector ? size_of_iovecs(arguments[1], arguments[2]) : arguments[2]);
}

void targets_of_syscall(ThreadId id, UInt number, const UWord *arguments, target_visitor *visit)
{
	struct vki_iovec part;

	switch (number) {
	case __NR_open:
	case __NR_openat:
		has_opened_mem |= is_named_mem(arguments[number == __NR_openat]);
		break;
	case __NR_write:
	case __NR_writev:
	case __NR_pwrite64:
	case __NR_pwritev:
	case __NR_pwritev2:
		if (has_opened_mem)
			visit_file_write(id, number, arguments, visit);
		break;
	case __NR_process_vm_writev:
		for (UWord i = 0; i < arguments[4] && read_iovec(arguments[3], i, &part); i++)
			visit(id, (Addr)part.iov_base, part.iov_len);
		break;
	default:
		break;
	}
}

/* Bit 0 of a link marks a priority-inheriting futex. */
static Addr link_address(Addr link)
{
	return link & ~(Addr)1;
}

void targets_of_robust_list(ThreadId id, Addr head, target_visitor *visit)
{
	struct {
		Addr next;
		Addr futex_offset; /* from a link to its futex; it may be negative */
		Addr pending;      /* the link that is being added or removed, or 0 */
	} list;

	if (!head || !system_read(head, &list, sizeof(list)))
		return;
	if (list.pending)
		visit(id, link_address(list.pending) + list.futex_offset, sizeof(uint32_t));
	for (unsigned i = 0; i < MAX_ROBUST_FUTEXES && link_address(list.next) != head; i++) {
		visit(id, link_address(list.next) + list.futex_offset, sizeof(uint32_t));
		if (!system_read(link_address(list.next), &list.next, sizeof(list.next)))
			return;
	}
}
