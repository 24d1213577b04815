/*
 * The link between a debugged process and btplug's proxy in GDB. It is a sequenced-packet socket
 * that the process inherits, so it needs no file and survives chroot and dropped privileges. Each
 * process of the tree has a link of its own.
 *
 * A message is a struct link_header and a body. Most bodies are packets of GDB's remote protocol
 * without their framing, which Valgrind's gdbserver reads and writes. Every stop begins with a
 * message whose body is the stop reply, and the process then answers packets until one resumes it.
 */
#ifndef CAPTURE_SOFTWARE_LINK_FORMAT_H
#define CAPTURE_SOFTWARE_LINK_FORMAT_H

#include <stdint.h>

/*
 * The recorder's options. Each takes the number of a descriptor. The lifeline is a pipe that only
 * the debugger can write to, and every recorder is killed when the debugger closes it.
 */
#define LINK_OPTION "--link-fd="
#define LIFELINE_OPTION "--lifeline-fd="

enum {
	LINK_MAX_BODY = 16384, /* the size of the gdbserver's buffers */
	/*
	 * Valgrind reserves the last signal for itself. When queued with this value, the signal
	 * makes a process that is blocked in a system call look at its link.
	 */
	LINK_WAKE_SIGNAL = 64,
	LINK_WAKE_VALUE = 0x62747067,
};

enum link_kind {
	LINK_PACKET,

	/* From the proxy, which detaches from a process by closing its link: */
	LINK_HALT,        /* asks a running process to stop; a stopped process ignores it */
	LINK_ACKNOWLEDGE, /* answers LINK_EXECUTING, and promises that no more signals will come */

	/* From the process: */
	LINK_STOPPED,   /* the value is the signal that caused the stop, or 0 */
	LINK_HALTED,    /* a stop that has no cause but LINK_HALT */
	LINK_FORKED,    /* a stop after a fork; the child's link is attached to the message */
	LINK_PROGRAM,   /* precedes a program's first stop; the body is the path of its ELF file */
	LINK_EXECUTING, /* an exec begins; the body is empty, or says why the program runs natively
			 */
};

struct link_header {
	enum link_kind kind;
	int32_t value;
};

#endif
