/*
 * The event log. Instrumented code makes no calls: it appends words to the log, which is
 * encoded whenever Valgrind's scheduler has control. An event is one word that holds an address
 * and a kind. For some kinds, a second word with the destination follows.
 */
#ifndef CAPTURE_RECORDER_TRACE_EVENTS_H
#define CAPTURE_RECORDER_TRACE_EVENTS_H

#include <stdint.h>

enum event_kind {
	EVENT_NOT_TAKEN,           /* the address is the destination */
	EVENT_TAKEN,               /* likewise */
	EVENT_CALL,                /* the address is the one to return to */
	EVENT_INDIRECT_CALL,       /* likewise; a destination follows */
	EVENT_INDIRECT_JUMP,       /* a destination follows */
	EVENT_RETURN,              /* a destination follows */
	EVENT_UNCOMPRESSED_RETURN, /* likewise, from code that the decoder will not have */
	EVENT_SYSCALL,
	EVENT_TRAP, /* the instruction at the address raises a signal */
	/* For the shadow stack. The stack pointer follows, and then the branch's own event. */
	EVENT_STACK_CALL, /* the address is a spool_call */
	EVENT_STACK_RETURN,
	EVENT_STACK_JUMP,
	EVENT_RESYNC, /* patched code, which a decoder cannot follow, ends at the destination */
	EVENT_DIVERT, /* a non-branch goes to the destination that follows */
};

enum {
	EVENT_KIND_BITS = 8
};

static inline uint64_t event_word(enum event_kind kind, uint64_t address)
{
	return address << EVENT_KIND_BITS | kind;
}

static inline enum event_kind event_kind(uint64_t word)
{
	return (enum event_kind)(word & ((1 << EVENT_KIND_BITS) - 1));
}

static inline uint64_t event_address(uint64_t word)
{
	return word >> EVENT_KIND_BITS;
}

#endif
