#include "decoder/image/symbols/eh_frame.h"

#include <support/map.h>
#include <support/util.h>

#include <dwarf.h>
#include <elfutils/libdw.h>

/* A reader that knows the link-time address of its bytes, for PC-relative values. */
struct placed_reader {
	struct reader bytes;
	uint64_t bias; /* added to a pointer to get its link-time address */
	size_t word_size;
};

static struct placed_reader place(const struct elf_file *file, struct reader bytes,
				  uint64_t address)
{
	return (struct placed_reader){ bytes, address - (uintptr_t)bytes.at,
				       gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8 };
}

static uint64_t read_encoded(struct placed_reader *reader, uint8_t encoding)
{
	const uint64_t address = (uintptr_t)reader->bytes.at + reader->bias;
	const unsigned width = encoding & 7U;
	const bool is_signed = encoding & DW_EH_PE_signed;
	uint64_t value;

	if (encoding == DW_EH_PE_omit)
		return 0;
	if (width == DW_EH_PE_uleb128) {
		value = read_leb128(&reader->bytes, is_signed);
	} else if (width <= DW_EH_PE_udata8) {
		const size_t size =
			width == DW_EH_PE_absptr ? reader->word_size : 1U << (width - 1);
		const uint64_t sign = UINT64_C(1) << (8 * size - 1);

		value = read_unsigned(&reader->bytes, size);
		if (is_signed)
			value = (value ^ sign) - sign;
	} else {
		reader->bytes.failed = true;
		return 0;
	}
	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? value + address : value;
}

/*
 * Returns a CIE's pointer encodings: for code in bits 0-7, and for exception tables in bits 8-15.
 * Bit 16 is set so that a map can store the result.
 */
static uint64_t encodings_of(const struct elf_file *file, const Dwarf_CIE *cie)
{
	struct placed_reader data =
		place(file, reader_of(cie->augmentation_data, cie->augmentation_data_size), 0);
	uint8_t code = DW_EH_PE_absptr, table = DW_EH_PE_omit;

	for (const char *letter = cie->augmentation; *cie->augmentation == 'z' && *letter;
	     letter++) {
		if (*letter == 'R')
			code = read_u8(&data.bytes);
		else if (*letter == 'L')
			table = read_u8(&data.bytes);
		else if (*letter == 'P')
			read_encoded(&data, read_u8(&data.bytes));
	}
	return 1U << 16 | (unsigned)table << 8 | code;
}

static bool read_function(struct placed_reader *entry, uint64_t encodings,
			  struct eh_function *function)
{
	const uint8_t code = (uint8_t)encodings, table = (uint8_t)(encodings >> 8);

	function->start = read_encoded(entry, code);
	function->end = function->start + read_encoded(entry, code & 0x0f);
	function->call_sites = table != DW_EH_PE_omit && read_leb128(&entry->bytes, false)
				       ? read_encoded(entry, table)
				       : 0;
	return !entry->bytes.failed && function->start < function->end;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct eh_function *)a)->start,
		       ((const struct eh_function *)b)->start);
}

bool eh_frame_load(eh_functions *functions, const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".eh_frame", &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	struct map cies = { 0 };
	Dwarf_CFI_Entry entry;
	bool ok = true;

	if (!data || !data->d_buf)
		return !section || !libelf_ran_out_of_memory();
	for (Dwarf_Off at = 0, next;
	     ok && !dwarf_next_cfi(file->file.data, data, true, at, &next, &entry) && next > at;
	     at = next) {
		struct eh_function function;
		struct placed_reader bytes;
		uint64_t encodings;

		if (dwarf_cfi_cie_p(&entry)) {
			ok = map_put(&cies, at, 0, encodings_of(file, &entry.cie));
			continue;
		}
		encodings = map_get(&cies, entry.fde.CIE_pointer, 0);
		bytes = place(file,
			      reader_of(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start)),
			      header.sh_addr +
				      (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf));
		if (encodings && read_function(&bytes, encodings, &function))
			ok = vec_push(functions, function);
	}
	map_free(&cies);
	vec_sort(functions, by_start);
	return ok;
}

const struct eh_function *eh_frame_find(const eh_functions *functions, uint64_t address)
{
	const size_t rank = vec_rank(functions, start, address);

	return rank && address < functions->items[rank - 1].end ? &functions->items[rank - 1]
								: NULL;
}

uint64_t eh_landing_pad(const struct elf_file *file, const struct eh_function *function,
			uint64_t address)
{
	struct placed_reader table;
	uint64_t pads_base;
	uint8_t encoding;

	if (!function->call_sites)
		return 0;
	table = place(file, elf_file_at(file, function->call_sites), function->call_sites);
	encoding = read_u8(&table.bytes);
	/* BOLT gives a base of 0, and absolute addresses. */
	pads_base = encoding == DW_EH_PE_omit ? function->start : read_encoded(&table, encoding);
	if (read_u8(&table.bytes) != DW_EH_PE_omit)
		read_leb128(&table.bytes, false); /* the offset of the type table */
	encoding = read_u8(&table.bytes);
	table.bytes = read_part(&table.bytes, read_leb128(&table.bytes, false));
	while (table.bytes.left && !table.bytes.failed) {
		const uint64_t start = function->start + read_encoded(&table, encoding);
		const uint64_t size = read_encoded(&table, encoding);
		const uint64_t pad = read_encoded(&table, encoding);

		read_leb128(&table.bytes, false); /* the action */
		if (address - start < size)
			return pad ? pads_base + pad : 0;
	}
	return 0;
}
