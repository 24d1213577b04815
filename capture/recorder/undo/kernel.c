#include "capture/recorder/undo/kernel.h"

#include "capture/recorder/undo/system.h"
#include "capture/recorder/undo/targets.h"

enum {
	COPIED_SHARE = 8,     /* of the log's size; a larger buffer is copied only in part */
	FUTEX_COMMAND = 0x7f, /* the bits of the operation that are not flags */
};

/* A copy of a buffer that a system call may fill. */
struct buffer {
	struct buffer *next;
	ThreadId owner;
	Addr address;
	SizeT size;
	bool is_filled; /* Valgrind has reported a write to it */
	/*
	 * The copy is in the log, because other threads have run during the call. Which bytes they
	 * saw is not known, since the kernel wrote at some time in between.
	 */
	bool is_logged;
	uint8_t bytes[];
};

struct thread {
	UInt syscall; /* the latest */
	bool writes_nothing;
	Addr id_word;     /* which the kernel clears when the thread has ended, or 0 */
	Addr robust_list; /* whose futexes the kernel marks when the thread has ended, or 0 */
};

/* The id word or a robust futex of a thread that has ended, until the kernel has changed it. */
struct id_word {
	Addr address;
	uint32_t value;
};

static struct buffer *buffers;
static bool has_unlogged_buffers;
static struct thread *threads; /* by ThreadId */
static Addr next_id_word;      /* of the thread that clone is creating */
static XArray *id_words;
static Int signal_number;
static bool has_async_io;

static void log_memory(struct value_event event, Addr address, SizeT size, const void *old)
{
	event.kind = old ? EVENT_BYTES : EVENT_UNKNOWN;
	event.address = address;
	event.size = size;
	if (size)
		log_event(event, old);
}

void kernel_log_write(Addr address, SizeT size, enum value_writer writer, Int number)
{
	const struct value_event event = { .writer = (uint8_t)writer, .number = (uint16_t)number };
	uint8_t old[VALUE_PAGE];

	for (SizeT done = 0, part; done < size; done += part) {
		part = VG_MIN(size - done, VALUE_PAGE - (address + done) % VALUE_PAGE);
		log_memory(event, address + done, part,
			   system_read(address + done, old, part) ? old : NULL);
	}
}

static void copy_buffer(ThreadId id, Addr address, SizeT size)
{
	struct buffer *buffer;

	size = VG_MIN(size, log_capacity() / COPIED_SHARE);
	if (!address || !size)
		return;
	buffer = VG_(malloc)("btplug.buffer", sizeof(*buffer) + size);
	*buffer = (struct buffer){ buffers, id, address, size, false, false };
	if (!system_read(address, buffer->bytes, size)) {
		VG_(free)(buffer);
		return;
	}
	buffers = buffer;
	has_unlogged_buffers = true;
}

static void before_write(CorePart part, ThreadId id, const HChar *what, Addr address, SizeT size)
{
	(void)what;
	if (part == Vg_CoreSysCall)
		copy_buffer(id, address, size);
}

static struct buffer *buffer_at(ThreadId id, Addr address)
{
	struct buffer *buffer = buffers;

	while (buffer && (buffer->owner != id || address - buffer->address >= buffer->size))
		buffer = buffer->next;
	return buffer;
}

/* `buffer` is NULL if there is no copy of the memory. */
static void log_filled(ThreadId id, const struct buffer *buffer, Addr address, SizeT size)
{
	const struct value_event event = { .writer = WRITER_SYSCALL,
					   .number = (uint16_t)threads[id].syscall };

	log_select(id);
	log_memory(event, address, size,
		   buffer && !buffer->is_logged ? buffer->bytes + (address - buffer->address)
						: NULL);
}

static void after_write(CorePart part, ThreadId id, Addr address, SizeT size)
{
	if (part != Vg_CoreSysCall || threads[id].writes_nothing)
		return;
	for (struct buffer *buffer = buffers; buffer; buffer = buffer->next)
		buffer->is_filled |= buffer->owner == id && buffer->address < address + size &&
				     address < buffer->address + buffer->size;
	while (size) {
		const struct buffer *buffer = buffer_at(id, address);
		const SizeT covered =
			buffer ? VG_MIN(size, buffer->address + buffer->size - address) : size;

		log_filled(id, buffer, address, covered);
		address += covered;
		size -= covered;
	}
}

/* Finds writes that Valgrind does not report, such as those of a call that fails halfway. */
static void log_differences(const struct buffer *buffer)
{
	uint8_t now[VALUE_PAGE];

	for (SizeT done = 0; done < buffer->size; done += sizeof(now)) {
		const uint8_t *old = buffer->bytes + done;
		SizeT first = 0, end = VG_MIN(buffer->size - done, sizeof(now));

		if (!system_read(buffer->address + done, now, end) || system_equal(now, old, end))
			continue;
		while (now[first] == old[first])
			first++;
		while (now[end - 1] == old[end - 1])
			end--;
		log_filled(buffer->owner, buffer, buffer->address + done + first, end - first);
	}
}

static void end_syscall(ThreadId id)
{
	for (struct buffer **link = &buffers, *buffer; (buffer = *link);) {
		if (buffer->owner != id) {
			link = &buffer->next;
			continue;
		}
		if (!buffer->is_filled)
			log_differences(buffer);
		*link = buffer->next;
		VG_(free)(buffer);
	}
}

static void log_buffers(void)
{
	for (struct buffer *buffer = buffers; has_unlogged_buffers && buffer;
	     buffer = buffer->next) {
		if (!buffer->is_logged)
			log_memory((struct value_event){ .writer = WRITER_NONE }, buffer->address,
				   buffer->size, buffer->bytes);
		buffer->is_logged = true;
	}
	has_unlogged_buffers = false;
}

/* Valgrind reports a write to the futex word for every operation. */
static bool futex_writes(UWord operation)
{
	const UWord command = operation & FUTEX_COMMAND;

	return command > VKI_FUTEX_CMP_REQUEUE && command != VKI_FUTEX_WAIT_BITSET &&
	       command != VKI_FUTEX_WAKE_BITSET;
}

/* Valgrind does not know what every request writes, so the memory at the argument is compared. */
static void copy_argument(ThreadId id, Addr address)
{
	if (!buffer_at(id, address) && VG_(am_is_valid_for_client)(address, 1, VKI_PROT_WRITE))
		copy_buffer(id, address,
			    VG_(am_is_valid_for_client)(address, VALUE_PAGE, VKI_PROT_WRITE)
				    ? VALUE_PAGE
				    : VG_PGROUNDUP(address) - address);
}

void kernel_before_syscall(ThreadId id, UInt number, const UWord *arguments)
{
	threads[id].syscall = number;
	threads[id].writes_nothing = number == __NR_futex && !futex_writes(arguments[1]);
	if (number == __NR_futex && !threads[id].writes_nothing) {
		copy_buffer(id, arguments[0], sizeof(uint32_t));
		if ((arguments[1] & FUTEX_COMMAND) == VKI_FUTEX_WAKE_OP)
			copy_buffer(id, arguments[4], sizeof(uint32_t));
	} else if (number == __NR_ioctl) {
		copy_argument(id, arguments[2]);
	} else if (number == __NR_clone) {
		next_id_word = arguments[0] & VKI_CLONE_CHILD_CLEARTID ? arguments[3] : 0;
	} else if (number == __NR_set_tid_address) {
		threads[id].id_word = arguments[0];
	} else if (number == __NR_set_robust_list) {
		threads[id].robust_list = arguments[0];
	} else {
		targets_of_syscall(id, number, arguments, copy_buffer);
	}
}

void kernel_after_syscall(ThreadId id, UInt number, SysRes result)
{
	has_async_io |=
		!sr_isError(result) && (number == __NR_io_uring_enter || number == __NR_io_submit);
	end_syscall(id);
}

/* Logs the id words that the kernel has cleared, and with `is_final` those that it may yet. */
static void log_id_words(bool is_final)
{
	for (Word i = VG_(sizeXA)(id_words); i--;) {
		const struct id_word *word = VG_(indexXA)(id_words, i);
		uint32_t value;
		const bool is_cleared =
			!system_read(word->address, &value, sizeof(value)) || value != word->value;

		if (is_cleared || is_final)
			log_memory((struct value_event){ .writer = WRITER_KERNEL }, word->address,
				   sizeof(value), NULL);
		if (is_cleared)
			VG_(removeIndexXA)(id_words, i);
	}
}

void kernel_before_code(ThreadId id)
{
	/* A call that a signal restarts has no end of its own. */
	end_syscall(id);
	log_buffers();
	log_id_words(false);
}

void kernel_before_signal(Int number)
{
	signal_number = number;
}

/* Valgrind's range is the frame, moved down by the size of the red zone. */
static void before_signal_frame(Addr address, SizeT size, ThreadId id)
{
	log_select(id);
	kernel_log_write(address + VG_STACK_REDZONE_SZB, size, WRITER_SIGNAL, signal_number);
}

void kernel_thread_begins(ThreadId id)
{
	threads[id] = (struct thread){ .id_word = next_id_word };
}

static void await_kernel_write(ThreadId id, Addr address, SizeT size)
{
	struct id_word word = { .address = address };

	(void)id;
	if (address && system_read(address, &word.value, sizeof(word.value)) && word.value) {
		kernel_log_write(address, size, WRITER_NONE, 0);
		VG_(addToXA)(id_words, &word);
	}
}

bool kernel_thread_ends(ThreadId id)
{
	end_syscall(id);
	await_kernel_write(id, threads[id].id_word, sizeof(uint32_t));
	targets_of_robust_list(id, threads[id].robust_list, await_kernel_write);
	return threads[id].syscall == __NR_exit;
}

uint32_t kernel_settle(void)
{
	log_buffers();
	for (const struct buffer *buffer = buffers; buffer; buffer = buffer->next)
		log_differences(buffer);
	log_id_words(true);
	return has_async_io ? ROOT_HAS_ASYNC_IO : 0;
}

void kernel_restart(void)
{
	while (buffers) {
		struct buffer *next = buffers->next;

		VG_(free)(buffers);
		buffers = next;
	}
	VG_(dropTailXA)(id_words, VG_(sizeXA)(id_words));
	has_async_io = false;
}

void kernel_init(void)
{
	threads = VG_(calloc)("btplug.syscalls", VG_N_THREADS, sizeof(*threads));
	id_words = VG_(newXA)(VG_(malloc), "btplug.id_words", VG_(free), sizeof(struct id_word));
	VG_(track_pre_mem_write)(before_write);
	VG_(track_post_mem_write)(after_write);
	VG_(track_new_mem_stack_signal)(before_signal_frame);
}
