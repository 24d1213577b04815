/*
 * Code that was mapped from a file that is not ELF. An ELF file that is stored uncompressed inside
 * such a file, as in an APK, becomes a binary of its own. Any other code is read as bare bytes.
 */
#ifndef DECODER_IMAGE_ARCHIVE_H
#define DECODER_IMAGE_ARCHIVE_H

#include "decoder/image/address_space.h"

/*
 * Opens a mapping's file if it is not ELF, and moves the mapping to the member that holds its code,
 * if any. `inode` is the recorded one, or 0. Call it only while opening a recording. Returns false
 * on allocation failure.
 */
bool archive_resolve(struct mapping *mapping, uint64_t inode);

#endif
