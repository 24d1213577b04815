#include "capture/recorder/flight.h"

#include <stdatomic.h>
#include <stddef.h>

#include "capture/recorder/spool.h"
#include "capture/recorder/threads.h"
#include "capture/recorder/values.h"

/*
 * A jump from inside a trigger function to its entry leaves the stack pointer in a shadow register,
 * and the entry clears it. Valgrind keeps shadow registers for each thread and restores them after
 * a signal handler, and a call that a handler makes in between has another stack pointer.
 */
enum {
	STACK_POINTER = offsetof(VexGuestAMD64State, guest_RSP),
	LOOP_STACK_POINTER = 2 * sizeof(VexGuestAMD64State), /* the undo log has the first set */
};

static struct spool_flight *shared(void)
{
	return &spool_shared_header()->flight;
}

bool flight_is_on(void)
{
	return shared()->chunk_limit != 0;
}

/* btplug holds a lock on the trace file for as long as it serves. */
static bool is_served(void)
{
	struct vki_flock lock = { .l_type = 1 /* F_WRLCK */ };

	return VG_(fcntl)(spool_trace_fd(), VKI_F_GETLK, (Addr)&lock) != 0 ||
	       lock.l_type != 2 /* F_UNLCK */;
}

void flight_request(uint32_t backlog)
{
	static const struct vki_timespec timeout = { .tv_sec = 1 };
	struct spool_flight *flight = shared();
	const uint32_t awaited = ++flight->requests - backlog;

	system_call(__NR_futex, (UWord)&flight->requests, VKI_FUTEX_WAKE, 1, 0);
	for (uint32_t served; (int32_t)(awaited - (served = flight->served)) > 0;) {
		if (!is_served()) {
			spool_shared_header()->closed = 1;
			return;
		}
		system_call(__NR_futex, (UWord)&flight->served, VKI_FUTEX_WAIT, served,
			    (UWord)&timeout);
	}
}

void flight_note_file(void)
{
	if (shared()->trigger_count && spool_is_recording())
		flight_request(0);
}

uint64_t flight_take_spare(size_t size)
{
	struct spool_flight *flight = shared();
	uint64_t spare = flight->spare;

	return spare && spare % SPOOL_PAGE == size / SPOOL_PAGE &&
			       atomic_compare_exchange_strong(&flight->spare, &spare, 0)
		       ? VG_PGROUNDDN(spare)
		       : 0;
}

Addr flight_trigger_around(Addr address)
{
	const struct spool_flight *flight = shared();
	const uint32_t count = VG_MIN(flight->site_count, SPOOL_MAX_TRIGGER_SITES);
	const NSegment *segment = count ? VG_(am_find_nsegment)(address) : NULL;

	for (uint32_t i = 0; segment && segment->kind == SkFileC && i < count; i++) {
		const struct spool_site *site = &flight->sites[i];
		const uint64_t distance =
			(uint64_t)segment->offset + address - segment->start - site->offset;

		if (site->inode == segment->ino && site->device == segment->dev &&
		    (distance == 0 || distance < site->size))
			return address - distance;
	}
	return 0;
}

bool flight_is_trigger(Addr address)
{
	return address && flight_trigger_around(address) == address;
}

/* The function does not begin until the recording is written, since it may end the program. */
static void on_trigger(Addr stack_pointer, Addr loop_stack_pointer)
{
	struct spool_flight *flight = shared();

	if (stack_pointer == loop_stack_pointer || !spool_is_recording() ||
	    ++flight->trigger_calls != flight->trigger_count)
		return;
	threads_pause();
	values_write_image(IMAGE_REQUIRED);
	spool_shared_header()->closed = 1;
	flight->is_triggered = true;
	flight_request(0);
}

void flight_instrument_inner_jump(IRSB *out, Addr entry, IRExpr *destination)
{
	IRExpr *loops =
		ir_temporary(out, IRExpr_Binop(Iop_CmpEQ64, destination, mkIRExpr_HWord(entry)));
	IRExpr *sp = ir_temporary(out, IRExpr_Get(STACK_POINTER, Ity_I64));

	addStmtToIRSB(out, IRStmt_Put(LOOP_STACK_POINTER,
				      ir_temporary(out, IRExpr_ITE(loops, sp, mkIRExpr_HWord(0)))));
}

void flight_instrument_trigger(IRSB *out, Addr address)
{
	IRExpr **arguments;

	if (!flight_is_trigger(address))
		return;
	arguments = mkIRExprVec_2(ir_temporary(out, IRExpr_Get(STACK_POINTER, Ity_I64)),
				  ir_temporary(out, IRExpr_Get(LOOP_STACK_POINTER, Ity_I64)));
	addStmtToIRSB(out, IRStmt_Put(LOOP_STACK_POINTER, mkIRExpr_HWord(0)));
	addStmtToIRSB(out, IRStmt_Put(out->offsIP, mkIRExpr_HWord(address)));
	addStmtToIRSB(out, IRStmt_Dirty(unsafeIRDirty_0_N(
				   0, "on_trigger", VG_(fnptr_to_fnentry)(on_trigger), arguments)));
}
