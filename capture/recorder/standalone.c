#include "capture/recorder/standalone.h"

#include <elf.h>

#include "capture/recorder/spool.h"
#include "capture/recorder/valgrind.h"

HChar *__real_vgPlain_getenv(const HChar *name);
HChar *__wrap_vgPlain_getenv(const HChar *name);
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allow_own, Int fd);
Addr __wrap_vgPlain_redir_do_lookup(Addr address, Bool *is_wrapper);
Bool __wrap_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **arguments);

/* Valgrind follows an exec by running its launcher, which would only run this file again. */
HChar *__wrap_vgPlain_getenv(const HChar *name)
{
	static HChar self[] = "/proc/thread-self/exe"; /* the first thread may be gone */

	return VG_STREQ(name, "VALGRIND_LAUNCHER") ? self : __real_vgPlain_getenv(name);
}

/* Reading debug information takes most of the start-up, and fails on some compilers' DWARF. */
ULong __wrap_vgPlain_di_notify_mmap(Addr address UNUSED, Bool allow_own UNUSED, Int fd UNUSED)
{
	return 0;
}

/* What runs must be the code on disk, or the trace cannot be decoded. */
Addr __wrap_vgPlain_redir_do_lookup(Addr address, Bool *is_wrapper)
{
	if (is_wrapper)
		*is_wrapper = False;
	return address;
}

static bool is_foreign_elf(const HChar *path)
{
	Int fd = VG_(fd_open)(path, VKI_O_RDONLY | VKI_O_NONBLOCK, 0);
	Elf64_Ehdr header;
	Int size;

	if (fd < 0)
		return false;
	size = VG_(read)(fd, &header, sizeof(header));
	VG_(close)(fd);
	return size == sizeof(header) && VG_(memcmp)(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64);
}

static const char *why_unrecordable(const HChar *path)
{
	Bool privileged = False;

	VG_(check_executable)(&privileged, path, False);
	if (privileged)
		return "it is setuid, setgid or has capabilities";
	return is_foreign_elf(path) ? "it is not an x86-64 program" : NULL;
}

/*
 * Valgrind fails an exec of a program that it cannot run, so such a program runs unrecorded and
 * the command keeps working. Under a debugger no exec is followed, because the gdbserver does
 * not survive it.
 */
Bool __wrap_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **arguments UNUSED)
{
	const char *reason = why_unrecordable(path);
	Bool privileged;

	if (!reason && !spool_debugger())
		return True;
	if (!spool_debugger())
		VG_(printf)("%s is not recorded: %s\n", path, reason);
	else if (VG_(getppid)() == spool_debugger() &&
		 !VG_(check_executable)(&privileged, path, True))
		VG_(gdb_printf)
	("btplug: the program execs %s, where neither GDB nor the history can follow.\n", path);
	spool_leave();
	return False;
}

static HChar *after_prefix(HChar *text, const HChar *prefix)
{
	SizeT length = VG_(strlen)(prefix);

	return VG_(strncmp)(text, prefix, length) == 0 ? text + length : NULL;
}

/* Returns false if the whole variable is Valgrind's. */
static bool restore_variable(HChar *variable)
{
	HChar *preload = after_prefix(variable, "LD_PRELOAD=");
	const HChar *rest;

	if (!preload)
		return !after_prefix(variable, "VALGRIND_LIB=");
	/* Valgrind has put its own library first. */
	rest = VG_(strchr)(preload + VG_(strlen)(VG_(libdir)), ':');
	if (rest)
		VG_(memmove)(preload, rest + 1, VG_(strlen)(rest));
	return rest != NULL;
}

void standalone_restore_environment(void)
{
	HChar **kept = VG_(client_envp);
	SizeT vector_words = 2;

	for (HChar **variable = VG_(client_envp); *variable; variable++)
		if (restore_variable(*variable))
			*kept++ = *variable;
	*kept++ = NULL;
	/* A program finds the auxiliary vector right behind the environment. */
	while (VG_(client_auxv)[vector_words - 2] != AT_NULL)
		vector_words += 2;
	VG_(client_auxv) = VG_(memmove)(kept, VG_(client_auxv), vector_words * sizeof(UWord));
}
