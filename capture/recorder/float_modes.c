/* Tells the user when the program selects a floating-point mode that Valgrind does not emulate. */
#include "capture/recorder/valgrind.h"

const HChar *__real_LibVEX_EmNote_string(VexEmNote note);
const HChar *__wrap_LibVEX_EmNote_string(VexEmNote note);

/*
 * The x87 precision is left out: programs lower it to that of double, which Valgrind uses anyway.
 */
static const char *mode_of(VexEmNote note)
{
	switch (note) {
	case EmWarn_X86_x87exns:
	case EmWarn_X86_sseExns:
		return "traps on exceptions";
	case EmWarn_X86_fz:
		return "flush-to-zero";
	case EmWarn_X86_daz:
		return "denormals-are-zero";
	default:
		return NULL;
	}
}

/* Valgrind's scheduler calls this for each emulation warning, even if it does not show them. */
const HChar *__wrap_LibVEX_EmNote_string(VexEmNote note)
{
	static bool has_told;
	const char *mode = mode_of(note);

	if (mode && !has_told) {
		has_told = true;
		VG_(printf)
		("process %d asked for a floating-point mode that the recorder does not "
		 "emulate (%s), so its results may differ from a native run\n",
		 VG_(getpid)(), mode);
	}
	return __real_LibVEX_EmNote_string(note);
}
