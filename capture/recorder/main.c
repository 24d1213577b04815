/* The software recorder: a Valgrind tool that writes a program's control flow as Intel PT. */
#include "capture/recorder/debugger.h"
#include "capture/recorder/instrument.h"
#include "capture/recorder/mappings.h"
#include "capture/recorder/spool.h"
#include "capture/recorder/standalone.h"
#include "capture/recorder/threads.h"

/* spool.c parses these options itself, because it has to rewrite them for an exec. */
static Bool accept_option(const HChar *option)
{
	return VG_STREQN(sizeof(SPOOL_TRACE_OPTION) - 1, option, SPOOL_TRACE_OPTION) ||
	       VG_STREQN(sizeof(SPOOL_JOURNAL_OPTION) - 1, option, SPOOL_JOURNAL_OPTION);
}

static void print_usage(void)
{
	VG_(printf)("    (start this program with btplug record)\n");
}

/* Valgrind requires this hook together with after_syscall. */
static void before_syscall(ThreadId id UNUSED, UInt number UNUSED, UWord *arguments UNUSED,
			   UInt count UNUSED)
{
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is Valgrind's */
static void after_syscall(ThreadId id UNUSED, UInt number, UWord *arguments, UInt count UNUSED,
			  SysRes result)
{
	if (number == __NR_execve || number == __NR_execveat)
		spool_rejoin();
	if (number == __NR_prctl && arguments[0] == VKI_PR_SET_NAME && !sr_isError(result))
		threads_name(SPOOL_RENAME, (const char *)arguments[1]);
}

static void start(void)
{
	standalone_restore_environment();
	spool_open();
	instrument_init();
	threads_init();
	mappings_init();
	debugger_init();
}

static IRSB *translate(VgCallbackClosure *closure UNUSED, IRSB *block,
		       const VexGuestLayout *layout UNUSED, const VexGuestExtents *extents UNUSED,
		       const VexArchInfo *host UNUSED, IRType guest_word UNUSED,
		       IRType host_word UNUSED)
{
	return instrument(debugger_instrument(block));
}

static void finish(Int status UNUSED)
{
	spool_leave();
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
