#include "capture/recorder/values.h"

#include "capture/recorder/flight.h"
#include "capture/recorder/instrument.h"
#include "capture/recorder/spool.h"
#include "capture/recorder/trace/classify.h"
#include "capture/recorder/undo/effects.h"
#include "capture/recorder/undo/kernel.h"
#include "capture/recorder/undo/regions.h"
#include "capture/recorder/undo/registers.h"
#include "capture/recorder/undo/system.h"

/* Images are left out once they have taken this many times the size of a log. */
enum {
	SPARE_IMAGE_LOGS = 2,
	CRASH_IMAGE_LOGS = 8,
};

enum {
	IMAGE_MARGIN = 64 << 10 /* for the extra extents of a region that is read page by page */
};

/* Where an image goes in the spool. */
struct image_output {
	uint64_t offset; /* 0 while the image is only being measured */
	uint64_t size;
	uint64_t capacity;
};

int __real_valgrind_write_memory(Addr address, const unsigned char *bytes, int size);
int __wrap_valgrind_write_memory(Addr address, const unsigned char *bytes, int size);

static bool is_enabled;
static struct value_root root;
static ThreadId running; /* the thread that is in the program's code, or 0 */
static ThreadId stopped; /* the thread that was, when the debugger stopped the program */

void values_init(void)
{
	struct spool_values *shared = spool_values();

	if (!shared->log_bytes || !spool_is_recording())
		return;
	is_enabled = log_init(shared->log_bytes);
	if (!is_enabled) {
		VG_(printf)("there is not enough memory for a log of values, so none are kept\n");
		return;
	}
	if (!shared->first_pid)
		shared->first_pid = VG_(getpid)();
	shared->root = (Addr)&root;
	VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtEachInsn;
	VG_(clo_px_file_backed) = VexRegUpdAllregsAtEachInsn;
	registers_init();
	regions_init();
	kernel_init();
}

static bool is_branch(Addr address, UInt size)
{
	return classify((const uint8_t *)address, size) != INSN_OTHER;
}

IRSB *values_instrument(IRSB *block)
{
	static const struct trace_rules rules = { is_branch, instrument_is_division,
						  flight_is_trigger };

	return is_enabled ? effects_instrument(block, &rules) : block;
}

void values_before_code(ThreadId id, uint64_t stint)
{
	if (!is_enabled)
		return;
	kernel_before_code(id);
	registers_before_code(id, stint);
	log_lend(id);
	running = id;
}

void values_after_code(void)
{
	if (!running)
		return;
	log_reclaim(running);
	registers_after_code(running);
	running = 0;
}

void values_before_syscall(ThreadId id, UInt number, const UWord *arguments)
{
	if (!is_enabled)
		return;
	log_select(id);
	log_event((struct value_event){ .kind = EVENT_ENTER, .number = (uint16_t)number }, NULL);
	kernel_before_syscall(id, number, arguments);
	regions_before_syscall(number, arguments);
}

void values_after_syscall(ThreadId id, UInt number, const UWord *arguments, SysRes result)
{
	if (!is_enabled)
		return;
	kernel_after_syscall(id, number, result);
	log_select(id);
	if (!sr_isError(result))
		regions_after_syscall(number, arguments, sr_Res(result));
	registers_compare(id);
}

void values_before_write(Addr address, SizeT size, UInt number)
{
	if (is_enabled)
		kernel_log_write(address, size, WRITER_SYSCALL, (Int)number);
}

void values_before_signal(ThreadId id, Int number)
{
	if (!is_enabled)
		return;
	values_after_code();
	registers_compare(id);
	log_select(id);
	log_event((struct value_event){ .kind = EVENT_LEAVE }, NULL);
	kernel_before_signal(number);
}

void values_thread_begins(ThreadId id)
{
	if (is_enabled)
		kernel_thread_begins(id);
}

void values_thread_ends(ThreadId id)
{
	if (!is_enabled)
		return;
	values_after_code();
	if (kernel_thread_ends(id))
		registers_remove(id);
	else
		registers_freeze(id);
}

void values_forked(ThreadId id)
{
	if (!is_enabled)
		return;
	log_restart();
	registers_restart();
	kernel_restart();
	kernel_thread_begins(id);
}

static void publish(void)
{
	uint32_t flags;

	values_after_code();
	registers_compare_all();
	flags = kernel_settle();
	root = (struct value_root){ .magic = VALUE_ROOT_MAGIC,
				    .version = VALUE_FORMAT_VERSION,
				    .flags = flags | ROOT_IS_STOPPED,
				    .time = spool_now(),
				    .pid = (uint32_t)VG_(getpid)(),
				    .threads = registers_describe(),
				    .regions = regions_describe() };
	log_describe(&root);
}

/* A stop can come from a helper in the middle of the program's code, which then goes on. */
static void withdraw(void)
{
	root.flags &= ~(uint32_t)ROOT_IS_STOPPED;
	running = stopped;
	stopped = 0;
	registers_compare_all();
	if (running)
		log_lend(running);
}

void values_debugger_stops(void)
{
	stopped = running;
	if (is_enabled)
		publish();
}

void values_debugger_resumes(void)
{
	if (is_enabled)
		withdraw();
}

/* The gdbserver calls this for the debugger's assignments. */
int __wrap_valgrind_write_memory(Addr address, const unsigned char *bytes, int size)
{
	const bool is_logged = root.flags & ROOT_IS_STOPPED && size > 0 &&
			       VG_(am_is_valid_for_client)(address, (SizeT)size, VKI_PROT_WRITE);
	int result;

	if (is_logged)
		kernel_log_write(address, (SizeT)size, WRITER_DEBUGGER, 0);
	result = __real_valgrind_write_memory(address, bytes, size);
	if (is_logged)
		publish();
	return result;
}

static bool put_extent(void *context, uint64_t address, const void *bytes, uint64_t size)
{
	struct image_output *output = context;
	const struct value_extent extent = { address, size, bytes ? ENCODING_RAW : ENCODING_ZEROS,
					     bytes ? (uint32_t)size : 0 };
	const uint64_t offset = output->offset + output->size;

	/*
	 * What was swapped in or out since the image was measured may not fit, and stays unknown.
	 */
	if (output->size + sizeof(extent) + extent.data_size > output->capacity)
		return true;
	output->size += sizeof(extent) + extent.data_size;
	return !output->offset ||
	       (spool_write_reserved(offset, &extent, sizeof(extent)) &&
		spool_write_reserved(offset + sizeof(extent), bytes, extent.data_size));
}

/* Measuring needs only the small reads, which say where the rest is. */
static bool read_if_small(void *context UNUSED, uint64_t address, void *bytes, size_t size)
{
	return size >= VALUE_PAGE || system_read(address, bytes, size);
}

static bool walk_image(struct image_output *output)
{
	struct image_walk *walk = system_begin_walk(put_extent, output);
	bool is_whole;

	output->size = sizeof(struct value_image);
	if (!output->offset)
		walk->read = read_if_small;
	is_whole = image_walk_process(walk, (Addr)&root);
	system_end_walk();
	return is_whole;
}

static void write_image(void)
{
	struct image_output output = { .capacity = UINT64_MAX };
	struct value_image header = { .magic = VALUE_IMAGE_MAGIC,
				      .version = VALUE_FORMAT_VERSION,
				      .pid = root.pid,
				      .root = (Addr)&root };
	struct spool_entry entry = spool_entry_now(SPOOL_IMAGE);

	if (walk_image(&output)) {
		output.capacity = output.size + IMAGE_MARGIN;
		output.offset = spool_reserve(output.capacity);
	}
	spool_values()->image_bytes += output.offset ? output.size : 0;
	if (output.offset && walk_image(&output)) {
		header.size = output.size - sizeof(header);
		entry.image = (struct spool_image){ output.offset, output.size };
		if (spool_write_reserved(output.offset, &header, sizeof(header))) {
			spool_write(entry, "");
			return;
		}
	}
	VG_(printf)
	("the values of process %u could not be written: is there room on the disk?\n", root.pid);
}

void values_write_image(enum image_need need)
{
	struct spool_values *shared;

	if (!is_enabled || !spool_is_recording())
		return;
	shared = spool_values();
	if (need != IMAGE_REQUIRED && VG_(getpid)() != shared->first_pid &&
	    shared->image_bytes >= (need == IMAGE_SPARE ? SPARE_IMAGE_LOGS : CRASH_IMAGE_LOGS) *
					   shared->log_bytes) {
		shared->omitted_images++;
		return;
	}
	stopped = running;
	publish();
	write_image();
	withdraw();
}
