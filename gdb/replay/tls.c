#include "gdb/replay/tls.h"

#include <elf.h>

enum {
	MAX_MODULES = 1 << 16, /* bounds a search through corrupted memory */
	/* A field's description is three 32-bit words: its size, its count and its offset. */
	FIELD_OFFSET = 8,
	LINK_MAP_DYNAMIC = 16,
	THREAD_VECTOR = 8, /* the address of the thread's vector of blocks is at this offset */
	ENTRY_SIZE = 16,   /* in that vector, and in the list of slots */
};

const char *const tls_symbol_names[TLS_SYMBOL_COUNT] = {
	[TLS_LINKER_STATE] = "_rtld_global",
	[TLS_SLOT_LIST_FIELD] = "_thread_db_rtld_global__dl_tls_dtv_slotinfo_list",
	[TLS_STATIC_OFFSET_FIELD] = "_thread_db_link_map_l_tls_offset",
};

/* Returns 0 for memory that is not wholly known. */
static uint64_t read_number(const struct tls_lookup *lookup, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return bt_values_read(lookup->values, address, size, (uint8_t *)&number, NULL) == size
		       ? number
		       : 0;
}

static uint64_t read_word(const struct tls_lookup *lookup, uint64_t address)
{
	return read_number(lookup, address, sizeof(uint64_t));
}

static uint64_t read_field(const struct tls_lookup *lookup, uint64_t object, enum tls_symbol field)
{
	const uint64_t offset =
		read_number(lookup, lookup->symbols[field] + FIELD_OFFSET, sizeof(uint32_t));

	return offset ? read_word(lookup, object + offset) : 0;
}

/* The program's block ends at the thread pointer, but for the padding that aligns its start. */
static uint64_t program_block(const struct tls_lookup *lookup)
{
	const struct bt_module *program = &lookup->process->program;
	Elf64_Phdr header;

	for (uint16_t i = 0; i < program->header_count; i++) {
		if (bt_space_read_constant(lookup->process->space,
					   program->headers + i * sizeof(header), &header,
					   sizeof(header)) != sizeof(header) ||
		    header.p_type != PT_TLS)
			continue;
		return lookup->fs_base - header.p_memsz -
		       (header.p_align ? -(header.p_vaddr + header.p_memsz) & (header.p_align - 1)
				       : 0);
	}
	return 0;
}

/* `slot` holds the generation in which the module with this id was loaded, and its link map. */
static uint64_t block_of_slot(const struct tls_lookup *lookup, uint64_t slot, uint64_t id)
{
	const int64_t static_offset = (int64_t)read_field(
		lookup, read_word(lookup, slot + sizeof(uint64_t)), TLS_STATIC_OFFSET_FIELD);
	const uint64_t vector = read_word(lookup, lookup->fs_base + THREAD_VECTOR);
	const uint64_t block = read_word(lookup, vector + id * ENTRY_SIZE);

	if (static_offset > 0)
		return lookup->fs_base - (uint64_t)static_offset;
	/* A vector of an older generation may still hold the block of a module that is gone. */
	return read_word(lookup, vector) >= read_word(lookup, slot) && block != UINT64_MAX ? block
											   : 0;
}

/* Each part of the list of slots begins with its length and the address of the next part. */
static uint64_t library_block(const struct tls_lookup *lookup, uint64_t dynamic)
{
	uint64_t part = read_field(lookup, lookup->symbols[TLS_LINKER_STATE], TLS_SLOT_LIST_FIELD);
	uint64_t length, id = 0;

	for (; (length = read_word(lookup, part)) && length < MAX_MODULES - id;
	     part = read_word(lookup, part + sizeof(uint64_t))) {
		for (uint64_t i = 1; i <= length; i++, id++) {
			const uint64_t slot = part + i * ENTRY_SIZE;
			const uint64_t link_map = read_word(lookup, slot + sizeof(uint64_t));

			if (link_map && read_word(lookup, link_map + LINK_MAP_DYNAMIC) == dynamic)
				return block_of_slot(lookup, slot, id);
		}
	}
	return 0;
}

uint64_t tls_block(const struct tls_lookup *lookup, uint64_t link_map_entry)
{
	uint64_t dynamic = 0;

	if (!lookup->fs_base)
		return 0;
	/* GDB names no entry for a static program. */
	if (!link_map_entry)
		return program_block(lookup);
	process_read_link_map(lookup->process, link_map_entry + LINK_MAP_DYNAMIC, &dynamic,
			      sizeof(dynamic));
	if (dynamic == lookup->process->program.dynamic)
		return program_block(lookup);
	return dynamic ? library_block(lookup, dynamic) : 0;
}
