/*
 * To get huge pages, a program can copy its text to anonymous memory at the same address. Memory
 * that equals the file that was mapped there is reported as that file, so that it can be decoded.
 */
#ifndef CAPTURE_RECORDER_TEXT_COPIES_H
#define CAPTURE_RECORDER_TEXT_COPIES_H

#include "capture/recorder/valgrind.h"

struct text_origin {
	NSegment segment;
	char name[];
};

/* Remembers that the code from `start` to `end` is mapped from a file. */
void text_copies_note(const NSegment *segment, const char *name, Addr start, Addr end);

/*
 * Returns the file of which the readable page at `start` is a copy, or NULL. Lowers `end` to the
 * first page for which the answer may differ.
 */
const struct text_origin *text_copies_find(Addr start, Addr *end);

#endif
