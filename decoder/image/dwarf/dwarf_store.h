/*
 * Owns everything that a binary's debug information is read from: further files, decompressed
 * sections, and libdw's handles. libdw is given sections, never a file. It would otherwise skip a
 * section that it cannot decompress without saying so, and open other files by itself, unchecked
 * and without regard to --symfs.
 */
#ifndef DECODER_IMAGE_DWARF_DWARF_STORE_H
#define DECODER_IMAGE_DWARF_DWARF_STORE_H

#include "decoder/image/files/finder.h"

#include <elfutils/libdw.h>

enum {
	LIBDW_NO_MEMORY = 10 /* DWARF_E_NOMEM, which libdw's public header does not name */
};

enum debug_section {
	DEBUG_INFO,
	DEBUG_TYPES,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_SECTION_COUNT,
};

/* The decompressed contents of each section. A section that is absent has no bytes. */
struct debug_sections {
	struct reader of[DEBUG_SECTION_COUNT];
	bool is_big_endian;
};

/* Set `finder` and `neighbours`, and zero the rest. */
struct dwarf_store {
	struct finder *finder;
	const char *neighbours[MAX_NEIGHBOURS]; /* as in struct companion */
	struct arena arena;
	VEC(struct companion_file {
		struct elf_file file;
		const char *path;
	}) files;
	VEC(void *) buffers;
	VEC(struct dwarf_handle {
		Elf *elf;
		Dwarf *dwarf;
	}) handles;
	const char *fault;  /* the first reason why some debug information could not be read */
	bool out_of_memory; /* debug information may be missing, and libdw is not called again */
	bool is_abandoned;  /* libdw was left in mid-call, so its handles are not safe to free */
};

/*
 * Runs `work`, which may call libdw on the store's handles, unless memory has run out before. If
 * libdw cannot allocate, this sets `out_of_memory`, and `work` may be cut short by a longjmp.
 */
void dwarf_store_call(struct dwarf_store *store, void (*work)(void *context), void *context);

/* Sets `fault`, unless it is set already. */
void dwarf_store_fault(struct dwarf_store *store, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Notes the failure of the last call of libdw, as a fault or as a failed allocation. */
void dwarf_store_libdw_failed(struct dwarf_store *store);

/* Returns a section's contents, decompressed. Call it once for a section. NULL gives no bytes. */
struct reader dwarf_store_section(struct dwarf_store *store, const struct elf_file *file,
				  Elf_Scn *section);

/* Reads the sections whose names end in `suffix`, which is "" or ".dwo". */
struct debug_sections dwarf_store_sections(struct dwarf_store *store, const struct elf_file *file,
					   const char *suffix);

/* Returns a handle for the sections, or NULL. Call it under dwarf_store_call. */
Dwarf *dwarf_store_begin(struct dwarf_store *store, const struct debug_sections *sections);

/* Finds a file, near the store's neighbours, and keeps it open. Returns false if none suits. */
bool dwarf_store_open(struct dwarf_store *store, struct companion companion);

/* Returns the path of one of the store's files that has been overwritten in place, or NULL. */
const char *dwarf_store_stale_file(const struct dwarf_store *store);
void dwarf_store_free(struct dwarf_store *store);

#endif
