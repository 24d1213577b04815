/*
 * Split DWARF, in version 5 and as the GNU extension of version 4. The binary has only a skeleton
 * of each unit, with its lines and addresses. The unit's entries are in a .dwo file, or in a .dwp
 * package of all those files. libdw reads the entries, but cannot be told which skeleton they
 * belong to, so their addresses are resolved here.
 */
#ifndef DECODER_IMAGE_DWARF_SPLIT_DWARF_H
#define DECODER_IMAGE_DWARF_SPLIT_DWARF_H

#include "decoder/image/dwarf/dwarf_store.h"

/* A binary's .dwp file, which is searched for on first use. Zero-initialize it. */
struct dwarf_package {
	bool was_sought;
	struct reader index; /* has no bytes if there is no package */
	struct debug_sections sections;
};

struct split_unit {
	Dwarf_Die die;
	Dwarf_Half version;
	uint8_t address_size;
	uint8_t offset_size;
	uint64_t base_address;
	struct reader entries;     /* the section that `die` is in */
	struct reader addresses;   /* the unit's part of .debug_addr */
	struct reader range_lists; /* from where DW_FORM_sec_offset counts */
	uint64_t range_table;      /* the offset in `range_lists` of DW_FORM_rnglistx's table */
};

/*
 * Finds the split unit of a skeleton that lies in `sections`. Returns false for a unit that is not
 * a skeleton, and after noting a fault if the split unit is missing. Call it under
 * dwarf_store_call.
 */
bool split_unit_open(struct split_unit *unit, struct dwarf_store *store,
		     struct dwarf_package *package, const struct debug_sections *sections,
		     Dwarf_Die *skeleton);

typedef void range_visitor(void *context, uint64_t start, uint64_t end);

/* Visits the address ranges of one of the unit's entries. Returns false if they are damaged. */
bool split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, range_visitor *visit,
		       void *context);

#endif
