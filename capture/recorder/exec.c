/*
 * Decides at each exec whether the new program is recorded, runs natively, or fails as it would
 * in the kernel. All of it is done by wrapping Valgrind's functions at link time.
 */
#include <elf.h>

#include "capture/recorder/endings.h"
#include "capture/recorder/limits.h"
#include "capture/recorder/link.h"
#include "capture/recorder/spool.h"
#include "capture/recorder/standalone.h"

enum {
	MAX_INTERPRETERS = 5, /* in a chain of scripts, as in Linux */
	HEADER_SIZE = 256,    /* as much of a #! line as Linux reads */
};

/* What the kernel would make of a program. */
struct program_check {
	Int error;          /* the errno value of the exec, or 0 */
	const char *reason; /* why the program cannot be recorded, or NULL */
};

Bool __wrap_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **arguments);
SysRes __wrap_vgPlain_pre_exec_check(const HChar *path, Int *fd, Bool is_native);
void __wrap_vgPlain_env_remove_valgrind_env_stuff(HChar **environment, Bool is_read_only,
						  void (*release)(void *));
HChar **__wrap_vgPlain_env_setenv(HChar ***environment, const HChar *name, const HChar *value);

/* Of the exec in progress. Valgrind calls the wrappers below in their order in this file. */
static struct program_check current;
static const HChar **current_arguments;

/* Gives the dynamic linker that an x86-64 ELF file asks for, or "". */
static void find_dynamic_linker(Int fd, const Elf64_Ehdr *header, char path[HEADER_SIZE])
{
	Elf64_Phdr segment;

	for (size_t i = 0; i < header->e_phnum && read_at(fd, header->e_phoff + i * sizeof(segment),
							  &segment, sizeof(segment));
	     i++)
		if (segment.p_type == PT_INTERP && segment.p_filesz < HEADER_SIZE)
			read_at(fd, segment.p_offset, path, segment.p_filesz);
}

static void find_script_interpreter(const char *line, char path[HEADER_SIZE])
{
	line += VG_(strspn)(line, " \t");
	VG_(memcpy)(path, line, VG_(strcspn)(line, " \t\n"));
}

/* Gives the file that the kernel would load next in `interpreter`, which starts as zeros. */
static struct program_check check_file(const HChar *path, char interpreter[HEADER_SIZE])
{
	union {
		Elf64_Ehdr elf;
		char text[HEADER_SIZE + 1];
	} header = { .text = "" };
	struct program_check check = { 0 };
	struct vg_stat status;
	const SysRes found = VG_(stat)(path, &status);
	Bool is_privileged = False;
	Int fd;

	if (sr_isError(found))
		return (struct program_check){ .error = (Int)sr_Err(found) };
	if (!VKI_S_ISREG(status.mode) || VG_(check_executable)(&is_privileged, path, True))
		return (struct program_check){ .error = VKI_EACCES };
	VG_(check_executable)(&is_privileged, path, False);
	if (is_privileged)
		check.reason = "it is setuid, setgid or has capabilities";
	fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
	if (fd < 0)
		return (struct program_check){ .reason = "its file cannot be read" };
	VG_(read)(fd, &header, HEADER_SIZE);
	if (VG_STREQN(2, header.text, "#!"))
		find_script_interpreter(header.text + 2, interpreter);
	else if (!VG_STREQN(SELFMAG, header.text, ELFMAG))
		check.error = VKI_ENOEXEC;
	else if (header.elf.e_ident[EI_CLASS] != ELFCLASS64 || header.elf.e_machine != EM_X86_64)
		check.reason = "it is not an x86-64 program";
	else
		find_dynamic_linker(fd, &header.elf, interpreter);
	VG_(close)(fd);
	return check;
}

/* Valgrind cannot recover from an exec that fails, so the failure has to be foreseen. */
static struct program_check check_program(const HChar *path, Int depth)
{
	char interpreter[HEADER_SIZE] = "";
	const struct program_check check = check_file(path, interpreter);
	struct program_check next;

	if (check.error || !interpreter[0])
		return check;
	if (depth == MAX_INTERPRETERS)
		return (struct program_check){ .error = VKI_ELOOP };
	next = check_program(interpreter, depth + 1);
	return next.error || next.reason ? next : check;
}

/* Returns why this process could not start the recorder again, or NULL. */
static const char *why_recorder_cannot_start(const HChar *path)
{
	if (VG_(access)(RECORDER_PATH, False, False, False) != 0)
		return "the recorder needs /proc, which is not mounted there";
	if (VG_(access)(RECORDER_PATH, False, False, True) != 0)
		return "its user may not run btplug-recorder";
	if (VG_STREQN(sizeof("/proc/self/fd/") - 1, path, "/proc/self/fd/") ||
	    VG_STREQN(sizeof("/dev/fd/") - 1, path, "/dev/fd/"))
		return "it is run through a file descriptor";
	return limits_why_unrecordable();
}

/* A program that cannot be recorded runs natively, so that the command keeps working. */
Bool __wrap_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **arguments)
{
	current_arguments = arguments;
	current = check_program(standalone_program_file(path), 0);
	if (!current.reason)
		current.reason = why_recorder_cannot_start(path);
	return !current.reason && spool_is_recording();
}

static void leave_recording(const HChar *path)
{
	if (current.reason) {
		endings_note_command(path, current_arguments ? current_arguments + 1 : NULL);
		spool_give_up(current.reason);
	}
	spool_close_on_exec();
}

/* This is Valgrind's last check. If it passes, the exec goes ahead. */
SysRes __wrap_vgPlain_pre_exec_check(const HChar *path, Int *fd UNUSED, Bool is_native)
{
	if (current.error)
		return VG_(mk_SysRes_Error)((UWord)current.error);
	link_before_exec(path,
			 is_native && !current.reason ? "its recording has ended" : current.reason);
	if (is_native)
		leave_recording(path);
	else
		standalone_pass_on(path, current_arguments ? current_arguments[0] : "");
	limits_before_exec();
	return VG_(mk_SysRes_Success)(0);
}

/* Valgrind would edit LD_PRELOAD and LD_LIBRARY_PATH, to which the recorder has added nothing. */
void __wrap_vgPlain_env_remove_valgrind_env_stuff(HChar **environment UNUSED,
						  Bool is_read_only UNUSED,
						  void (*release)(void *) UNUSED)
{
}

/* Valgrind would add VALGRIND_LIB to the environment of the new program. */
HChar **__wrap_vgPlain_env_setenv(HChar ***environment, const HChar *name UNUSED,
				  const HChar *value UNUSED)
{
	return *environment;
}
