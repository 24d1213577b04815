/* A name can fit several functions. The history then decides which of them a user means. */
#ifndef BTPLUG_FUNCTION_CHOICE_H
#define BTPLUG_FUNCTION_CHOICE_H

#include <btplug/inlines.h>

#ifdef __cplusplus
extern "C" {
#endif

enum bt_choice_reason {
	BT_CHOICE_BY_NAME,        /* the name alone decided */
	BT_CHOICE_RAN,            /* the other functions that fit did not run, or fit less well */
	BT_CHOICE_IMPLEMENTATION, /* the name is an ifunc's, and this implementation ran */
	BT_CHOICE_RESOLVER, /* the name is an ifunc's, and no implementation was seen to run */
	BT_CHOICE_WHOLE,    /* the name is that of a part of this function, such as f.cold */
	BT_CHOICE_ALIAS,    /* the function is shown under another name that has the same address */
};

struct bt_candidate {
	const char *name; /* NULL if the function is known only from .eh_frame */
	/* Of an inlined function, this has only the binary, and its space is NULL. */
	struct bt_place entry;
	struct bt_line declared;
	uint64_t insns; /* that it executed, without callees */
};

#define BT_MAX_CANDIDATES 10

struct bt_choice {
	enum bt_choice_reason reason;
	/* 0 unless the name is ambiguous. The array has the busiest candidates, in that order. */
	size_t candidate_count;
	struct bt_candidate candidates[BT_MAX_CANDIDATES];
};

/* Like bt_copies_find, but also tells why this function was chosen, or among which it could not. */
struct bt_copies *bt_copies_choose(const struct bt_recording *recording,
				   const struct bt_profile *profile, const char *name,
				   struct bt_choice *choice, struct bt_error *error);

/* Returns true if a name fits several symbols, even loosely, or is an ifunc's or a part's. */
bool bt_name_needs_choice(const struct bt_recording *recording, const char *name);

#ifdef __cplusplus
}
#endif

#endif
