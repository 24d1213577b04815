/*
 * The ring of chunks that holds the undo log (support/value_log.h), and the table of operations.
 *
 * While a thread runs the program's code, that code appends records by itself, and the cursor is in
 * the thread's shadow registers. At all other times the recorder appends events.
 */
#ifndef CAPTURE_RECORDER_UNDO_LOG_H
#define CAPTURE_RECORDER_UNDO_LOG_H

#include <stdbool.h>
#include <stddef.h>

#include <pub_tool_basics.h>

#include <pub_tool_vki.h>
#include <pub_tool_xarray.h>

#include <libvex_guest_amd64.h>
#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vkiscnums.h>

#include <support/value_log.h>

enum {
	LOG_MAX_RECORD = 2048,     /* with the bytes that a wide store writes past its data */
	LOG_MAX_EVENT_DATA = 8192, /* more is split into several events */
};

/* The start of the running thread's shadow registers. */
struct log_cursor {
	uint8_t *next;
	uint8_t *limit; /* a record must not begin past this */
	/*
	 * Nonzero while an instruction that can fault runs: 1 more than the last operation that has
	 * taken effect in the unfinished record at `next`.
	 */
	uint32_t progress;
};

#define LOG_CURSOR_OFFSET(member)                                                                  \
	((Int)(sizeof(VexGuestAMD64State) + offsetof(struct log_cursor, member)))

/* Returns false if the memory cannot be reserved. */
bool log_init(uint64_t capacity);
uint64_t log_capacity(void);

/* Empties the ring in the child of a fork. The operations stay, since translations do. */
void log_restart(void);

/* Hands the cursor to a thread that is about to run the program's code. */
void log_lend(ThreadId id);

/* Takes the cursor back, and finishes the record that a fault has cut short. */
void log_reclaim(ThreadId id);

/* Translated code calls this with its guest state when the cursor has passed its limit. */
void log_next_chunk(uint8_t *guest_state);

/* Attributes the following records to a thread. */
void log_select(ThreadId id);

/* `old` has event.size bytes, or is NULL for a kind of event without data. */
void log_event(struct value_event event, const void *old);

/* Appends an operation to the table, and returns its index. */
uint32_t log_add_op(struct value_op op);

/*
 * Ends the operations of one block, which begin at `first`. Returns where they begin from now on:
 * a block that is translated again shares the operations of its earlier translation.
 */
uint32_t log_end_block(uint32_t first);

/* Fills in the ring, the operations and the slot. */
void log_describe(struct value_root *root);

/* The type of the public VG_(am_shadow_alloc) differs between versions of Valgrind. */
SysRes VG_(am_mmap_anon_float_valgrind)(SizeT size);

/* The installed headers leave this out. */
Bool VG_(am_is_valid_for_client_or_free_or_resvn)(Addr start, SizeT size, UInt protection);

#endif
