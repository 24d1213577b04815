/*
 * Places and functions, as a profile knows them: by binary and link-time
 * address, so that they are the same in every process. Each also names one
 * address space that holds it, for the functions of code.h.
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
	 * One pointer for each binary; NULL if nothing is mapped. Where merged recordings have
	 * several builds at one path, each is "PATH#" and the start of its build id.
	 */
	const char *binary;
	/* Of a missing binary, the offset in its file; of the kernel, the address itself. */
	uint64_t link_address;
};

struct bt_place bt_place_at(const struct bt_space *space, uint64_t address);

/* Another link-time address in the same mapping. */
static inline struct bt_place bt_place_beside(struct bt_place place, uint64_t link_address)
{
	place.address += link_address - place.link_address;
	place.link_address = link_address;
	return place;
}

/* Orders by binary, then by address. */
int bt_place_compare(const struct bt_place *a, const struct bt_place *b);

struct bt_function {
	const char *name; /* NULL if only the exception tables know it */
	struct bt_place entry;
	uint64_t size; /* without the cold part that a compiler may have split off */
	bool is_32bit;
};

/* False if no function is known there. */
bool bt_function_at(const struct bt_space *space, uint64_t address, struct bt_function *function);

/*
 * Finds NAME or 0xADDRESS, either after an optional "FILE:", which is the base
 * name of a binary or of a source file. If no symbol is NAME itself, one with a
 * C++ scope before it or a compiler's suffix after it will do. The error gives
 * near matches for an unknown name, and the candidates for an ambiguous one.
 */
bool bt_function_find(const struct bt_recording *recording, const char *name,
		      struct bt_function *function, struct bt_error *error);

enum {
	BT_MAX_PLACES = 1024
};

/* A source line has a place wherever a stretch of its code begins. */
struct bt_places {
	struct bt_place items[BT_MAX_PLACES];
	size_t count;
};

/* Finds what bt_function_find does, FUNCTION+OFFSET, or FILE:LINE. */
bool bt_places_find(const struct bt_recording *recording, const char *location,
		    struct bt_places *places, struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
