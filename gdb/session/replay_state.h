/* The state of replay mode: the stub, and what has been changed in GDB to connect to the stub. */
#ifndef GDB_SESSION_REPLAY_STATE_H
#define GDB_SESSION_REPLAY_STATE_H

#include "gdb/replay/stub.h"

/* What has been done about one of the user's watchpoints or breakpoints in this replay. */
struct watchpoint_note {
	uint32_t number;
	uint32_t copy;  /* the number of its copy in the replay's inferior, or 0 */
	bool is_copied; /* or GDB has refused the copy */
	bool has_warned;
};

struct replay_state {
	struct stub stub;
	int fake_frames_fd;       /* the ELF file of gdb/replay/fake_frames.h, or -1 */
	struct text stub_program; /* the program that GDB got from the stub, not from the user */
	struct text displays;     /* a script that restores the user's displays after the replay */
	bool entered;             /* GDB has the replay's settings, whether connected or not */
	bool unlocked;            /* scheduler-locking already has the user's value again */
	bool hides_last_branch;   /* set by btrace-last-branch off */
	bool prints_values;       /* GDB has the settings for a place with values */
	VEC(struct watchpoint_note) watchpoint_notes;
};

static inline bool replay_is_active(const struct replay_state *state)
{
	return stub_is_connected(&state->stub);
}

/* Returns the position of the selected thread. The replay must be active. */
static inline struct bt_position replay_selected_position(const struct replay_state *state)
{
	return state->stub.replay.selected->where.position;
}

#endif
