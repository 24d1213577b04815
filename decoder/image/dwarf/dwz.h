/* The supplementary file, to which dwz moves the debug information that several binaries share. */
#ifndef DECODER_IMAGE_DWARF_DWZ_H
#define DECODER_IMAGE_DWARF_DWZ_H

#include "decoder/image/dwarf/dwarf_store.h"

/*
 * If `file` links to a supplementary file, finds that and attaches it to `dwarf`, or notes a fault.
 * Call it under dwarf_store_call.
 */
void dwz_attach(struct dwarf_store *store, const struct elf_file *file, Dwarf *dwarf);

/*
 * Like dwarf_attr_integrate, which before elfutils 0.196 follows DWARF 5's references to a
 * supplementary file into the wrong file.
 */
Dwarf_Attribute *dwz_inherited_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *result);

#endif
