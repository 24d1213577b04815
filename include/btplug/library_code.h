/* Finds the user's line behind library code that was inlined, such as that of std::string. */
#ifndef BTPLUG_LIBRARY_CODE_H
#define BTPLUG_LIBRARY_CODE_H

#include <btplug/inlines.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * `line` is the line of the instruction at `place`. If it is inlined library code, this replaces it
 * with the innermost call outside a library, and returns the name of the library function that
 * holds the instruction. Otherwise it returns NULL. The search stops at the inlined copy `within`,
 * or at the containing function if that is NULL.
 */
const char *bt_charge_library_code(const struct bt_place *place,
				   const struct bt_source_frame *within, struct bt_line *line);

/*
 * Like bt_space_source_frames, but leaves out the innermost frames that are inlined library code.
 * Returns the line in the last frame that is left.
 */
struct bt_line bt_charged_frames(const struct bt_place *place, struct bt_source_frames *frames);

/*
 * Returns the line of an inlined call, or if that is library code, of the innermost call outside a
 * library. `place` is in the copy.
 */
struct bt_line bt_charged_call(const struct bt_place *place, const struct bt_source_frame *copy);

#ifdef __cplusplus
}
#endif

#endif
