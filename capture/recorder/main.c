/* The software recorder: a Valgrind tool that writes a program's control flow as Intel PT. */
#include "capture/recorder/debugger.h"
#include "capture/recorder/endings.h"
#include "capture/recorder/instrument.h"
#include "capture/recorder/limits.h"
#include "capture/recorder/link.h"
#include "capture/recorder/mappings.h"
#include "capture/recorder/patches.h"
#include "capture/recorder/spawn.h"
#include "capture/recorder/spool.h"
#include "capture/recorder/standalone.h"
#include "capture/recorder/threads.h"
#include "capture/recorder/values.h"

/* The modules read these options themselves, because they have to rewrite them for an exec. */
static Bool accept_option(const HChar *option)
{
	static const char *const prefixes[] = {
		SPOOL_TRACE_OPTION, SPOOL_JOURNAL_OPTION, ARGV0_OPTION, FILE_OPTION,
		LINK_OPTION,        LIFELINE_OPTION,      NULL
	};

	for (const char *const *prefix = prefixes; *prefix; prefix++)
		if (VG_STREQN(VG_(strlen)(*prefix), option, *prefix))
			return True;
	return False;
}

static void print_usage(void)
{
	VG_(printf)("    (start this program with btplug record)\n");
}

static void before_syscall(ThreadId id, UInt number, UWord *arguments, UInt count UNUSED)
{
	limits_before_syscall(number, arguments);
	values_before_syscall(id, number, arguments);
	spawn_before_syscall(id, number, arguments);
}

static void after_syscall(ThreadId id, UInt number, UWord *arguments, UInt count UNUSED,
			  SysRes result)
{
	limits_after_syscall(id, number, arguments);
	spawn_after_syscall(number, result);
	patches_after_syscall(number, arguments, result);
	endings_after_syscall(number, arguments, result);
	values_after_syscall(id, number, arguments, result);
	if (number == __NR_prctl && arguments[0] == VKI_PR_SET_NAME && !sr_isError(result))
		threads_name(SPOOL_RENAME, (const char *)arguments[1]);
}

static void start(void)
{
	standalone_init();
	limits_init();
	spool_open();
	instrument_init();
	values_init();
	threads_init();
	endings_init();
	mappings_init();
	patches_init();
	debugger_init();
}

static IRSB *translate(VgCallbackClosure *closure UNUSED, IRSB *block,
		       const VexGuestLayout *layout UNUSED, const VexGuestExtents *extents,
		       const VexArchInfo *host UNUSED, IRType guest_word UNUSED,
		       IRType host_word UNUSED)
{
	return instrument(values_instrument(debugger_instrument(block)), extents);
}

/* Valgrind requires this hook, but does not pass it the real status. See endings.c. */
static void finish(Int status UNUSED)
{
}

static void describe_tool(void)
{
	VG_(details_name)("btplug");
	VG_(details_description)("a branch recorder");
	VG_(details_copyright_author)("Linked with Valgrind's core, under the GNU GPL.");
	VG_(details_bug_reports_to)("the btplug project");
	VG_(basic_tool_funcs)(start, translate, finish);
	VG_(needs_command_line_options)(accept_option, print_usage, print_usage);
	VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
}

VG_DETERMINE_INTERFACE_VERSION(describe_tool)
