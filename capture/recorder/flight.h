/*
 * The recorder's side of `btplug record --buffer` and `--trigger`. btplug does the dropping and
 * the lookup of the trigger; see struct spool_flight. The spool must be open.
 */
#ifndef CAPTURE_RECORDER_FLIGHT_H
#define CAPTURE_RECORDER_FLIGHT_H

#include "capture/recorder/valgrind.h"

bool flight_is_on(void);

/* Has btplug read the journal, and waits until at most `backlog` requests are unanswered. */
void flight_request(uint32_t backlog);

/*
 * Call this after reporting a file's mapping. Waits until btplug has searched it for the trigger.
 */
void flight_note_file(void);

/* Returns the offset of a dropped chunk of that size, which the caller may reuse, or 0. */
uint64_t flight_take_spare(size_t size);

bool flight_is_trigger(Addr address);

/* Returns the entry of the trigger function that contains `address`, or 0. */
Addr flight_trigger_around(Addr address);

/* Call this for a jump inside the trigger function at `entry`. A jump to `entry` is not a call. */
void flight_instrument_inner_jump(IRSB *out, Addr entry, IRExpr *destination);

/* Adds the count of a call to `out` if `address` is the entry of a trigger function. */
void flight_instrument_trigger(IRSB *out, Addr address);

#endif
