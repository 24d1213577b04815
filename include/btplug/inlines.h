/*
 * Inlined code, as debug information describes it. A function of the source can have many copies in
 * a binary: its own symbol, clones of that symbol, and one for each call that was inlined.
 */
#ifndef BTPLUG_INLINES_H
#define BTPLUG_INLINES_H

#include <btplug/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One copy of a function of the source. */
struct bt_source_frame {
	const char *name;        /* with its scopes, if the compiler recorded its mangled name */
	struct bt_line declared; /* where the function is in the source */
	struct bt_line call;     /* the call that was inlined; unknown in the first frame */
	uint64_t function;       /* the same for all copies of the function in a binary */
	uint64_t copy;           /* unique within a binary */
	uint64_t start;          /* the link-time address of the copy's first range of code */
	/* Likewise, of its first instruction to run; `start` unless the compiler says otherwise. */
	uint64_t entry;
	bool is_only_copy; /* true only if the debug information rules out any other copy */
	/* Such as "<u64>", for an instance of a Rust generic whose `name` lacks them; or NULL. */
	const char *type_arguments;
};

#define BT_MAX_SOURCE_FRAMES 256

/*
 * The function that contains an address, followed by the functions that were inlined into it at
 * that address, the innermost last. Deeper frames are left out. The frames live as long as the
 * recording.
 */
struct bt_source_frames {
	size_t count; /* 0 without debug information */
	const struct bt_source_frame *frames[BT_MAX_SOURCE_FRAMES];
};

void bt_space_source_frames(const struct bt_space *space, uint64_t address,
			    struct bt_source_frames *frames);

struct bt_copy {
	struct bt_function container; /* the function of the binary that holds the code */
	/* The inlined call, or NULL if the copy is the whole container. */
	const struct bt_source_frame *inlined;
	uint64_t insns; /* that the copy executed, without callees */
};

struct bt_copies;

/*
 * Finds the copies of a function that ran in a profile. The name is one that bt_function_find
 * takes, or that of a function that ran only inlined. An address, or a name with a compiler's
 * suffix, means that symbol alone. A function with a symbol that never ran has one copy. Returns
 * NULL with the errors of bt_function_find.
 */
struct bt_copies *bt_copies_find(const struct bt_recording *recording,
				 const struct bt_profile *profile, const char *name,
				 struct bt_error *error);
void bt_copies_free(struct bt_copies *copies);

/* Returns at least one copy. All are in one binary, and the busiest comes first. */
const struct bt_copy *bt_copies_list(const struct bt_copies *copies, size_t *count);

#define BT_NO_COPY UINT32_MAX

/*
 * Returns the index of the copy that an instruction belongs to, or BT_NO_COPY. The code that was
 * inlined into a copy belongs to that copy, even if it is the same function again.
 */
uint32_t bt_copies_at(const struct bt_copies *copies, const struct bt_place *place);

#ifdef __cplusplus
}
#endif

#endif
