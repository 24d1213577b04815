/*
 * Joins the parts of calls that were suspended and resumed, for bt_call_listener.leave_whole. The
 * settler can reorder the threads, so a part may come before the one that it continues.
 */
#ifndef DECODER_CALLTREE_CALL_PARTS_H
#define DECODER_CALLTREE_CALL_PARTS_H

#include <btplug/calltree.h>
#include <support/map.h>
#include <support/vec.h>

struct call_part {
	struct bt_whole_call call;
	uint64_t from;  /* the suspended_frame_id that it continues, or 0 if it has the entry */
	uint64_t to;    /* likewise where it is suspended, or 0 if no part follows */
	bool is_joined; /* it has become a piece of a longer part */
};

/* Zero-initialize. */
struct call_parts {
	VEC(struct call_part) all;
	struct map by_end; /* an index of `all` plus 1, by `from` and 0, and by 0 and `to` */
};

/* These return false if the listener did, or on allocation failure. */
bool call_parts_add(struct call_parts *parts, const struct bt_call_listener *listener,
		    struct call_part part);
/* Ends the call that was suspended in a frame, if there is one. */
bool call_parts_end(struct call_parts *parts, const struct bt_call_listener *listener,
		    uint64_t frame_id);
/* Reports the calls that are still suspended as unfinished. */
bool call_parts_flush(struct call_parts *parts, const struct bt_call_listener *listener);

void call_parts_free(struct call_parts *parts);

#endif
