/*
 * Handles code in a file's mapping that may differ from the file. Valgrind assumes that such
 * code never changes, and a decoder reads it from the file. So this module makes its
 * translations check their code, and takes changed code out of the file's mapping, which makes
 * the history there a gap.
 */
#ifndef CAPTURE_RECORDER_PATCHES_H
#define CAPTURE_RECORDER_PATCHES_H

#include "capture/recorder/valgrind.h"

void patches_init(void);

/* Watches for the ways in which a mapped file's code can become writable. */
void patches_after_syscall(UInt number, const UWord *arguments, SysRes result);

/* Call this before translating the block at `address`, which has at most `size` bytes. */
void patches_before_translation(Addr address, SizeT size);

/* Returns whether a block of a file's code differs from the file, and reports the block if so. */
bool patches_check_block(Addr address, SizeT size);

/* Returns whether the code at `address` comes from a file that can change. */
bool patches_is_shared(Addr address);

/* Returns whether the mapped file's page at `address` may differ from the file. */
bool patches_may_differ(Addr address);

#endif
