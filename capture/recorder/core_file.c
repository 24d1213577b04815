/*
 * Writes the core file of a recorded crash, in place of Valgrind's. That lacks the auxiliary
 * vector, the list of mapped files, the thread pointers and the relocated read-only data, so GDB
 * finds neither a position-independent program nor its libraries in it.
 */
#include <elf.h>

#include "capture/recorder/patches.h"
#include "capture/recorder/standalone.h"
#include "capture/recorder/threads.h"

enum {
	USER_CODE_SEGMENT = 0x33,
	USER_DATA_SEGMENT = 0x2b,
	INTERRUPT_FLAG = 0x200,
	FXSAVE_SIZE = 512,
	MAX_NAME_TRIES = 100,
};

/* The kernel's struct elf_prstatus. */
struct thread_status {
	int32_t signal, code, error;
	int16_t current_signal;
	uint64_t pending, held;
	int32_t tid, parent, group, session;
	uint64_t times[8];
	struct vki_user_regs_struct registers;
	int32_t has_fpu;
};

/* The kernel's struct elf_prpsinfo. */
struct process_info {
	char state[4];
	uint64_t flags;
	uint32_t uid, gid;
	int32_t pid, parent, group, session;
	char name[16];
	char arguments[80];
};

/* A run of pages of one segment, which are all stored in the file or all left out. */
struct region {
	NSegment segment;
	Addr start;
	SizeT size;
	bool is_stored;
};

void __wrap_vgPlain_make_coredump(ThreadId id, const vki_siginfo_t *signal, ULong max_size);

static XArray *new_array(SizeT item_size)
{
	return VG_(newXA)(VG_(malloc), "btplug.core", VG_(free), (Word)item_size);
}

static void add_bytes(XArray *bytes, const void *data, SizeT size)
{
	VG_(addBytesToXA)(bytes, data, (Word)size);
}

static void add_note(XArray *notes, Elf64_Word type, const void *data, SizeT size)
{
	static const char name[8] = "CORE", padding[4];
	const Elf64_Nhdr header = { sizeof("CORE"), (Elf64_Word)size, type };

	add_bytes(notes, &header, sizeof(header));
	add_bytes(notes, name, sizeof(name));
	add_bytes(notes, data, size);
	add_bytes(notes, padding, -size % sizeof(padding));
}

static struct vki_user_regs_struct registers_of(const VexGuestAMD64State *state)
{
	return (struct vki_user_regs_struct){
		.r15 = state->guest_R15,
		.r14 = state->guest_R14,
		.r13 = state->guest_R13,
		.r12 = state->guest_R12,
		.r11 = state->guest_R11,
		.r10 = state->guest_R10,
		.r9 = state->guest_R9,
		.r8 = state->guest_R8,
		.rbp = state->guest_RBP,
		.rbx = state->guest_RBX,
		.rax = state->guest_RAX,
		.rcx = state->guest_RCX,
		.rdx = state->guest_RDX,
		.rsi = state->guest_RSI,
		.rdi = state->guest_RDI,
		.rip = state->guest_RIP,
		.rsp = state->guest_RSP,
		.orig_rax = ~0UL,
		.eflags = LibVEX_GuestAMD64_get_rflags(state) | INTERRUPT_FLAG,
		.cs = USER_CODE_SEGMENT,
		.ss = USER_DATA_SEGMENT,
		.fs_base = state->guest_FS_CONST,
		.gs_base = state->guest_GS_CONST,
	};
}

static void add_thread(XArray *notes, ThreadId id, const vki_siginfo_t *signal)
{
	struct thread_status status = {
		.signal = signal->si_signo,
		.current_signal = (int16_t)signal->si_signo,
		.tid = (int32_t)threads_kernel_id(id),
		.parent = VG_(getppid)(),
		.has_fpu = 1,
	};
	_Alignas(16) uint8_t fpu[FXSAVE_SIZE] = { 0 };
	VexGuestAMD64State state;

	VG_(get_shadow_regs_area)(id, (UChar *)&state, 0, 0, sizeof(state));
	status.registers = registers_of(&state);
	LibVEX_GuestAMD64_fxsave(&state, (HWord)fpu);
	add_note(notes, NT_PRSTATUS, &status, sizeof(status));
	add_note(notes, NT_FPREGSET, fpu, sizeof(fpu));
}

static void add_process(XArray *notes, const vki_siginfo_t *signal)
{
	struct process_info info = { .pid = VG_(getpid)(), .parent = VG_(getppid)() };
	SizeT vector_size;
	const UWord *vector = standalone_auxiliary_vector(&vector_size);

	VG_(strncpy)(info.name, standalone_program_name(), sizeof(info.name) - 1);
	VG_(strncpy)(info.arguments, VG_(args_the_exename), sizeof(info.arguments) - 1);
	add_note(notes, NT_PRPSINFO, &info, sizeof(info));
	add_note(notes, NT_SIGINFO, signal, sizeof(*signal));
	add_note(notes, NT_AUXV, vector, vector_size);
}

/* NT_FILE is a count and a page size, then the ranges, then their names. */
static void add_files(XArray *notes)
{
	XArray *body = new_array(1);
	Int count;
	Addr *starts = VG_(get_segment_starts)(SkFileC, &count);

	add_bytes(body, (const uint64_t[]){ (uint64_t)count, VKI_PAGE_SIZE }, 2 * sizeof(uint64_t));
	for (Int i = 0; i < count; i++) {
		const NSegment *segment = VG_(am_find_nsegment)(starts[i]);
		const uint64_t range[] = { segment->start, segment->end + 1,
					   (uint64_t)segment->offset / VKI_PAGE_SIZE };

		add_bytes(body, range, sizeof(range));
	}
	for (Int i = 0; i < count; i++) {
		const char *name = VG_(am_get_filename)(VG_(am_find_nsegment)(starts[i]));

		add_bytes(body, name ? name : "", name ? VG_(strlen)(name) + 1 : 1);
	}
	add_note(notes, NT_FILE, VG_(indexXA)(body, 0), (SizeT)VG_(sizeXA)(body));
}

/* GDB takes the first thread for the one that crashed, and the signal from the notes after it. */
static XArray *make_notes(ThreadId crashed, const vki_siginfo_t *signal)
{
	XArray *notes = new_array(1);

	add_thread(notes, crashed, signal);
	add_process(notes, signal);
	add_files(notes);
	for (ThreadId id = 1; id < VG_N_THREADS; id++)
		if (id != crashed && threads_kernel_id(id))
			add_thread(notes, id, signal);
	return notes;
}

/* As in Linux, a file's unchanged pages are left out, except the first, which has its build id. */
static bool is_stored(const NSegment *segment, Addr page)
{
	if (!segment->hasR || segment->kind != SkFileC)
		return segment->hasR;
	return VKI_S_ISREG(segment->mode) && (segment->hasW || patches_may_differ(page) ||
					      (page == segment->start && segment->offset == 0));
}

static XArray *find_regions(void)
{
	XArray *regions = new_array(sizeof(struct region));
	Int count;
	Addr *starts = VG_(get_segment_starts)(SkFileC | SkAnonC | SkShmC, &count);

	for (Int i = 0; i < count; i++) {
		const NSegment segment = *VG_(am_find_nsegment)(starts[i]);

		for (Addr start = segment.start, end; start <= segment.end; start = end) {
			struct region region = { segment, start, 0, is_stored(&segment, start) };

			end = segment.kind == SkFileC ? start : segment.end + 1;
			while (end <= segment.end && is_stored(&segment, end) == region.is_stored)
				end += VKI_PAGE_SIZE;
			region.size = end - start;
			VG_(addToXA)(regions, &region);
		}
	}
	return regions;
}

static bool is_zero_page(Addr page)
{
	static const uint8_t zeros[VKI_PAGE_SIZE];

	return !VG_(memcmp)((const void *)page, zeros, sizeof(zeros));
}

/* Returns false on a full disk or at `limit`. A page past the end of its file stays a hole. */
static bool write_bytes(Int fd, uint64_t offset, const void *bytes, SizeT size, uint64_t limit)
{
	SysRes result;

	if (offset + size > limit)
		return false;
	result = system_call(__NR_pwrite64, (UWord)fd, (UWord)bytes, size, offset);
	return sr_isError(result) ? sr_Err(result) == VKI_EFAULT : sr_Res(result) == size;
}

/* Anonymous pages of zeros become holes, since programs reserve far more than they touch. */
static bool write_region(Int fd, uint64_t offset, const struct region *region, uint64_t limit)
{
	for (SizeT done = 0; region->is_stored && done < region->size; done += VKI_PAGE_SIZE) {
		const Addr page = region->start + done;
		const bool is_last = done + VKI_PAGE_SIZE == region->size;

		if ((is_last || region->segment.kind != SkAnonC || !is_zero_page(page)) &&
		    !write_bytes(fd, offset + done, (const void *)page, VKI_PAGE_SIZE, limit))
			return false;
	}
	return true;
}

static Elf64_Phdr header_of(const struct region *region, uint64_t offset)
{
	return (Elf64_Phdr){
		.p_type = PT_LOAD,
		.p_flags = (region->segment.hasR ? PF_R : 0) | (region->segment.hasW ? PF_W : 0) |
			   (region->segment.hasX ? PF_X : 0),
		.p_offset = offset,
		.p_vaddr = region->start,
		.p_filesz = region->is_stored ? region->size : 0,
		.p_memsz = region->size,
		.p_align = VKI_PAGE_SIZE,
	};
}

static bool write_core(Int fd, XArray *notes, XArray *regions, uint64_t limit)
{
	const Word count = VG_MIN(VG_(sizeXA)(regions), PN_XNUM - 2);
	const Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = (Elf64_Half)(count + 1),
	};
	const Elf64_Phdr note = {
		.p_type = PT_NOTE,
		.p_offset = sizeof(header) + header.e_phnum * sizeof(Elf64_Phdr),
		.p_filesz = (uint64_t)VG_(sizeXA)(notes),
	};
	uint64_t offset = VG_PGROUNDUP(note.p_offset + note.p_filesz);
	bool is_whole =
		write_bytes(fd, 0, &header, sizeof(header), limit) &&
		write_bytes(fd, sizeof(header), &note, sizeof(note), limit) &&
		write_bytes(fd, note.p_offset, VG_(indexXA)(notes, 0), note.p_filesz, limit);

	for (Word i = 0; i < count; i++) {
		const struct region *region = VG_(indexXA)(regions, i);
		const Elf64_Phdr load = header_of(region, offset);

		is_whole &= write_bytes(fd, sizeof(header) + (SizeT)(i + 1) * sizeof(load), &load,
					sizeof(load), limit) &&
			    write_region(fd, offset, region, limit);
		offset += load.p_filesz;
	}
	return is_whole;
}

/* The process ends after this, so nothing is freed. The file has the name that Valgrind gives. */
void __wrap_vgPlain_make_coredump(ThreadId id, const vki_siginfo_t *signal, ULong max_size)
{
	struct vki_rlimit file_size = { .rlim_cur = max_size };
	char name[64];
	Int fd = -1;

	VG_(getrlimit)(VKI_RLIMIT_FSIZE, &file_size);
	for (Int tries = 0; fd < 0 && tries < MAX_NAME_TRIES; tries++) {
		VG_(sprintf)(name, tries ? "vgcore.%d.%d" : "vgcore.%d", VG_(getpid)(), tries);
		fd = VG_(fd_open)(name, VKI_O_CREAT | VKI_O_EXCL | VKI_O_WRONLY,
				  VKI_S_IRUSR | VKI_S_IWUSR);
	}
	if (fd < 0)
		return;
	if (write_core(fd, make_notes(id, signal), find_regions(),
		       VG_MIN(max_size, file_size.rlim_cur)))
		VG_(printf)("the core file of %s is %s\n", standalone_program_name(), name);
	else
		VG_(printf)("the core file %s is cut short by ulimit or a full disk\n", name);
	VG_(close)(fd);
}
