/*
 * A place is a code address given as a binary and a link-time address, so it is the same in every
 * process. Profiles identify code and functions by place. Each place also names one address space
 * that contains it, for use with the functions of code.h.
 */
#ifndef BTPLUG_PLACE_H
#define BTPLUG_PLACE_H

#include <btplug/code.h>
#include <btplug/recording.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_place {
	const struct bt_space *space;
	uint64_t address; /* in that space */
	/*
	 * The binary's name, or NULL if nothing is mapped. Each binary has one pointer. If merged
	 * recordings have several builds at one path, each is named "PATH#" and the start of its
	 * build id.
	 */
	const char *binary;
	/* For a missing binary this is the file offset, and for the kernel the run-time address. */
	uint64_t link_address;
};

struct bt_place bt_place_at(const struct bt_space *space, uint64_t address);

/* Returns the place of another link-time address in the same mapping. */
static inline struct bt_place bt_place_beside(struct bt_place place, uint64_t link_address)
{
	place.address += link_address - place.link_address;
	place.link_address = link_address;
	return place;
}

/* Orders by binary, then by address. */
int bt_place_compare(const struct bt_place *a, const struct bt_place *b);

struct bt_function {
	const char *name; /* NULL if the function is known only from .eh_frame */
	struct bt_place entry;
	uint64_t size; /* without the cold part that a compiler may have split off */
	bool is_32bit;
};

/* Finds the function that contains an address. Returns false if none is known. */
bool bt_function_at(const struct bt_space *space, uint64_t address, struct bt_function *function);

/*
 * Finds a function by NAME or 0xADDRESS. Either may follow "FILE:", the base name of a binary or a
 * source file. If no symbol is exactly NAME, a symbol matches of which NAME lacks only outer
 * scopes, template arguments or a compiler's suffix. The error lists near matches for an unknown
 * name, and the candidates for an ambiguous name.
 */
bool bt_function_find(const struct bt_recording *recording, const char *name,
		      struct bt_function *function, struct bt_error *error);

enum {
	BT_MAX_PLACES = 1024
};

/* A source line has one place for each separate range of its code. */
struct bt_places {
	struct bt_place items[BT_MAX_PLACES];
	size_t count;
};

/* Accepts everything that bt_function_find does, and also FUNCTION+OFFSET and FILE:LINE. */
bool bt_places_find(const struct bt_recording *recording, const char *location,
		    struct bt_places *places, struct bt_error *error);

/* Finds the entry of every function that bt_function_find would match. None is not an error. */
bool bt_functions_find_all(const struct bt_recording *recording, const char *name,
			   struct bt_places *entries, struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
