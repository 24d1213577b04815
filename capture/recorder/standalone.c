#include "capture/recorder/standalone.h"

#include <elf.h>

#include "capture/recorder/limits.h"

enum {
	MEMFD_CLOEXEC = 1
};

HChar *__real_vgPlain_getenv(const HChar *name);
HChar *__wrap_vgPlain_getenv(const HChar *name);
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allow_own, Int fd);
Addr __wrap_vgPlain_redir_do_lookup(Addr address, Bool *is_wrapper);
void __real_vgPlain_split_up_argv(Int count, HChar **words);
void __wrap_vgPlain_split_up_argv(Int count, HChar **words);
const HChar *__real_vgPlain_find_executable(const HChar *name);
const HChar *__wrap_vgPlain_find_executable(const HChar *name);
Int __real_vgPlain_do_exec(const HChar *path, void *info);
Int __wrap_vgPlain_do_exec(const HChar *path, void *info);
Int __real_vgPlain_mkstemp(const HChar *purpose, HChar *path);
Int __wrap_vgPlain_mkstemp(const HChar *purpose, HChar *path);
Int __real_vgPlain_unlink(const HChar *path);
Int __wrap_vgPlain_unlink(const HChar *path);

static UWord *first_vector; /* a copy, since a program may overwrite the original */
static SizeT vector_size;
static const HChar *exec_path; /* the path that a native exec would have been given */

/* Valgrind follows an exec by running its launcher, which would only run this file again. */
HChar *__wrap_vgPlain_getenv(const HChar *name)
{
	static HChar self[] = RECORDER_PATH;

	if (VG_STREQ(name, "VALGRIND_LIB"))
		return NULL;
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

static HChar *after_prefix(HChar *text, const HChar *prefix)
{
	SizeT length = VG_(strlen)(prefix);

	return VG_(strncmp)(text, prefix, length) == 0 ? text + length : NULL;
}

HChar **standalone_find_option(const HChar *prefix)
{
	for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_valgrind)); i++) {
		HChar **option = VG_(indexXA)(VG_(args_for_valgrind), i);

		if (after_prefix(*option, prefix))
			return option;
	}
	return NULL;
}

static const HChar *option_value(const HChar *prefix)
{
	HChar **option = standalone_find_option(prefix);

	return option ? after_prefix(*option, prefix) : NULL;
}

static void set_option(const HChar *prefix, const HChar *value)
{
	HChar **old = standalone_find_option(prefix);
	HChar *option = VG_(malloc)("btplug.option", VG_(strlen)(prefix) + VG_(strlen)(value) + 1);

	VG_(sprintf)(option, "%s%s", prefix, value);
	if (old)
		*old = option;
	else
		VG_(addToXA)(VG_(args_for_valgrind), &option);
}

const HChar *standalone_program_file(const HChar *path)
{
	static HChar file[VKI_PATH_MAX];
	HChar link[32];
	SSizeT length;

	VG_(sprintf)(link, "/proc/%d/exe", VG_(getpid)());
	if (!VG_STREQ(path, link) && !VG_STREQ(path, "/proc/self/exe"))
		return path;
	VG_(sprintf)(link, "/proc/thread-self/fd/%d", VG_(cl_exec_fd));
	length = VG_(readlink)(link, file, sizeof(file) - 1);
	file[VG_MAX(length, 0)] = '\0';
	return file;
}

void standalone_pass_on(const HChar *path, const HChar *argv0)
{
	set_option(FILE_OPTION, standalone_program_file(path));
	set_option(ARGV0_OPTION, argv0);
}

/* This is the last of Valgrind's steps before the load that can be wrapped. */
void __wrap_vgPlain_split_up_argv(Int count, HChar **words)
{
	__real_vgPlain_split_up_argv(count, words);
	limits_before_load();
}

/* Valgrind would search PATH for a name without a slash, which execve does not. */
const HChar *__wrap_vgPlain_find_executable(const HChar *name)
{
	const HChar *file = option_value(FILE_OPTION);

	return file ? file : __real_vgPlain_find_executable(name);
}

static bool is_elf(const HChar *path)
{
	const Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
	char magic[SELFMAG];
	const bool is_match =
		read_at(fd, 0, magic, sizeof(magic)) && VG_STREQN(SELFMAG, magic, ELFMAG);

	VG_(close)(fd);
	return is_match;
}

/*
 * After loading the program, Valgrind makes args_the_exename its argv[0]. The kernel drops the
 * argv[0] of a script, and passes the script's path instead.
 */
Int __wrap_vgPlain_do_exec(const HChar *path, void *info)
{
	const HChar *argv0 = option_value(ARGV0_OPTION);
	Int problem;

	exec_path = VG_(strdup)("btplug.path",
				option_value(FILE_OPTION) ? VG_(args_the_exename) : path);
	problem = __real_vgPlain_do_exec(path, info);
	if (argv0 && is_elf(path))
		VG_(args_the_exename) = (HChar *)argv0;
	return problem;
}

/* Valgrind keeps the program's /proc/self/cmdline and auxv in TMPDIR, which may be unusable. */
Int __wrap_vgPlain_mkstemp(const HChar *purpose, HChar *path)
{
	SysRes created;

	if (!VG_STREQN(sizeof("proc_") - 1, purpose, "proc_"))
		return __real_vgPlain_mkstemp(purpose, path);
	created = system_call(__NR_memfd_create, (UWord)purpose, MEMFD_CLOEXEC, 0, 0);
	if (sr_isError(created))
		return __real_vgPlain_mkstemp(purpose, path);
	path[0] = '\0';
	return VG_(safe_fd)((Int)sr_Res(created));
}

/* The empty path is that of a memory file from the wrapper above. */
Int __wrap_vgPlain_unlink(const HChar *path)
{
	return path[0] ? __real_vgPlain_unlink(path) : 0;
}

/* Takes Valgrind's library out of LD_PRELOAD. Returns false if nothing else is in it. */
static bool restore_variable(HChar *variable)
{
	HChar *preload = after_prefix(variable, "LD_PRELOAD=");
	const HChar *rest;

	if (!preload)
		return true;
	/* Valgrind has put its own library first. */
	rest = VG_(strchr)(preload + VG_(strlen)(VG_(libdir)), ':');
	if (rest)
		VG_(memmove)(preload, rest + 1, VG_(strlen)(rest));
	return rest != NULL;
}

static void restore_environment(void)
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
	vector_size = vector_words * sizeof(UWord);
	VG_(client_auxv) = VG_(memmove)(kept, VG_(client_auxv), vector_size);
}

/* Valgrind has made AT_EXECFN a copy of argv[0], and left no room on the stack for the path. */
static void restore_exec_path(void)
{
	SysRes page;

	if (VG_STREQ(exec_path, VG_(args_the_exename)))
		return;
	page = VG_(am_mmap_anon_float_client)(VKI_PATH_MAX, VKI_PROT_READ | VKI_PROT_WRITE);
	for (UWord *entry = VG_(client_auxv); !sr_isError(page) && entry[0] != AT_NULL; entry += 2)
		if (entry[0] == AT_EXECFN)
			entry[1] = (UWord)VG_(strncpy)((HChar *)sr_Res(page), exec_path,
						       VKI_PATH_MAX - 1);
}

const HChar *standalone_program_name(void)
{
	return VG_(basename)(exec_path);
}

const UWord *standalone_auxiliary_vector(SizeT *size)
{
	*size = vector_size;
	return first_vector;
}

void standalone_init(void)
{
	restore_environment();
	restore_exec_path();
	first_vector =
		VG_(memcpy)(VG_(malloc)("btplug.auxv", vector_size), VG_(client_auxv), vector_size);
	VG_(prctl)(VKI_PR_SET_NAME, (ULong)standalone_program_name(), 0, 0, 0);
}
