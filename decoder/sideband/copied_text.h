/*
 * To get huge pages, a program can copy its text to anonymous memory at the same address. The
 * sideband shows only the new mapping. It does not show munmap, so a JIT compiler's memory in the
 * place of an unloaded library looks the same, and only the layout tells the two apart.
 */
#ifndef DECODER_SIDEBAND_COPIED_TEXT_H
#define DECODER_SIDEBAND_COPIED_TEXT_H

#include "decoder/image/address_space.h"

/* Returns whether a mapping of this name is memory that a huge-page loader could have made. */
bool may_hold_copied_text(const char *path);

/*
 * Finds the first part of the new mapping `memory`, from the address `from` on, that is taken for a
 * copy of the text that it replaces. `program` is the process's executable, or NULL.
 */
bool copied_text_within(const struct bt_space *space, const struct binary *program,
			const struct mapping *memory, uint64_t from, struct mapping *text);

/*
 * A recording of a process that already runs has a hole in the text where the copy is. If the two
 * mappings that meet at `boundary` are such a copy and the rest of its text, returns the copy as a
 * mapping of the file.
 */
bool copied_text_beside(const struct bt_space *space, uint64_t boundary, struct mapping *text);

#endif
