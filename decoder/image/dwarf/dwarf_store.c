#include "decoder/image/dwarf/dwarf_store.h"

#include <support/huge_pages.h>
#include <support/util.h>

#include <errno.h>
#include <libdeflate.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks */
	MAX_ZSTD_RATIO = 1 << 15, /* a block of 128 KiB takes at least 4 bytes */
	MAX_ZLIB_RATIO = 1032,    /* a match of 258 bytes takes at least 2 bits */
	MAX_SECTION_NAME = 32,
};

static const char *const section_names[DEBUG_SECTION_COUNT] = {
	[DEBUG_INFO] = "debug_info",
	[DEBUG_TYPES] = "debug_types",
	[DEBUG_ABBREV] = "debug_abbrev",
	[DEBUG_STR] = "debug_str",
	[DEBUG_STR_OFFSETS] = "debug_str_offsets",
	[DEBUG_LINE] = "debug_line",
	[DEBUG_LINE_STR] = "debug_line_str",
	[DEBUG_ADDR] = "debug_addr",
	[DEBUG_RANGES] = "debug_ranges",
	[DEBUG_RNGLISTS] = "debug_rnglists",
};

/* libdw's handler takes no argument, and runs on the thread that called libdw. */
static _Thread_local jmp_buf *on_out_of_memory;

/* The handler must not return, and libdw's default handler would exit the debugger. */
__attribute__((noreturn)) static void leave_libdw(void)
{
	longjmp(*on_out_of_memory, 1);
}

void dwarf_store_call(struct dwarf_store *store, void (*work)(void *context), void *context)
{
	jmp_buf escape;

	if (store->out_of_memory)
		return;
	on_out_of_memory = &escape;
	dwarf_errno(); /* Clears an earlier error. */
	if (setjmp(escape))
		store->out_of_memory = store->is_abandoned = true;
	else
		work(context);
	on_out_of_memory = NULL;
	store->out_of_memory |= dwarf_errno() == LIBDW_NO_MEMORY;
}

void dwarf_store_fault(struct dwarf_store *store, const char *format, ...)
{
	struct bt_error text;
	va_list arguments;

	if (store->fault)
		return;
	va_start(arguments, format);
	vsnprintf(text.message, sizeof(text.message), format, arguments);
	va_end(arguments);
	store->fault = arena_printf(&store->arena, "%s", text.message);
	store->out_of_memory |= !store->fault;
}

void dwarf_store_libdw_failed(struct dwarf_store *store)
{
	const int code = dwarf_errno();

	if (code == LIBDW_NO_MEMORY)
		store->out_of_memory = true;
	else
		dwarf_store_fault(store, "it is damaged, or too new for libdw (%s)",
				  code ? dwarf_errmsg(code) : "invalid DWARF");
}

static struct reader raw_contents(struct dwarf_store *store, Elf_Scn *section)
{
	const Elf_Data *data = elf_section_data(section, &store->out_of_memory);

	return data && data->d_buf ? reader_of(data->d_buf, data->d_size)
				   : (struct reader){ .failed = true };
}

/* These two return whether `packed` gave exactly `size` bytes. */
static bool unpack_zstd(struct dwarf_store *store, struct reader packed, void *buffer, size_t size)
{
	const size_t result = ZSTD_decompress(buffer, size, packed.at, packed.left);

	store->out_of_memory |= ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation;
	return result == size;
}

static bool unpack_zlib(struct dwarf_store *store, struct reader packed, void *buffer, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	const bool ok = decompressor &&
			libdeflate_zlib_decompress(decompressor, packed.at, packed.left, buffer,
						   size, NULL) == LIBDEFLATE_SUCCESS;

	store->out_of_memory |= !decompressor;
	libdeflate_free_decompressor(decompressor);
	return ok;
}

/* Returns false, having done nothing, for a section that is left to libelf or that is damaged. */
static bool unpack(struct dwarf_store *store, const struct elf_file *file, Elf_Scn *section,
		   struct reader *contents)
{
	struct reader packed = raw_contents(store, section);
	GElf_Chdr header;
	void *buffer;
	bool is_zstd;

	if (!gelf_getchdr(section, &header) || !header.ch_size ||
	    !read_bytes(&packed, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT)))
		return false;
	is_zstd = header.ch_type == COMPRESSED_WITH_ZSTD;
	if ((!is_zstd && header.ch_type != ELFCOMPRESS_ZLIB) ||
	    header.ch_size / (is_zstd ? MAX_ZSTD_RATIO : MAX_ZLIB_RATIO) > packed.left)
		return false;
	buffer = vec_reserve(&store->buffers, 1) ? malloc(header.ch_size) : NULL;
	store->out_of_memory |= !buffer;
	pages_prefer_huge(buffer, header.ch_size);
	if (!buffer ||
	    !(is_zstd ? unpack_zstd : unpack_zlib)(store, packed, buffer, header.ch_size)) {
		free(buffer);
		return false;
	}
	store->buffers.items[store->buffers.count++] = buffer;
	*contents = reader_of(buffer, header.ch_size);
	return true;
}

/*
 * libdeflate is faster than libelf's zlib, and libelf knows zstd only from version 0.189 on. That
 * leaves libelf with GNU's form, and with sections that hold several zlib streams.
 */
static struct reader decompress(struct dwarf_store *store, const struct elf_file *file,
				Elf_Scn *section, bool is_gnu_style)
{
	struct reader contents = { .failed = true };

	if ((!is_gnu_style && unpack(store, file, section, &contents)) || store->out_of_memory)
		return contents;
	errno = 0;
	if ((is_gnu_style ? elf_compress_gnu : elf_compress)(section, 0, 0) >= 0)
		return raw_contents(store, section);
	/* With zlib, only errno tells a failed allocation from damage. */
	store->out_of_memory |= errno == ENOMEM;
	return contents;
}

struct reader dwarf_store_section(struct dwarf_store *store, const struct elf_file *file,
				  Elf_Scn *section)
{
	GElf_Shdr header;
	const char *name = section ? elf_section_name(file, section, &header) : NULL;
	struct reader contents;
	bool is_gnu_style, is_compressed;

	if (!name || header.sh_type == SHT_NOBITS || !header.sh_size)
		return reader_of(NULL, 0);
	is_gnu_style = starts_with(name, ".zdebug");
	is_compressed = is_gnu_style || header.sh_flags & SHF_COMPRESSED;
	contents = is_compressed ? decompress(store, file, section, is_gnu_style)
				 : raw_contents(store, section);
	if (contents.failed)
		dwarf_store_fault(store, "section %s is %s", name,
				  is_compressed ? "damaged, or compressed in an unknown way"
						: "damaged");
	return contents;
}

struct debug_sections dwarf_store_sections(struct dwarf_store *store, const struct elf_file *file,
					   const char *suffix)
{
	const char *ident = elf_getident(file->elf, NULL);
	struct debug_sections sections = { .is_big_endian =
						   ident && ident[EI_DATA] == ELFDATA2MSB };

	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
		char name[MAX_SECTION_NAME];
		Elf_Scn *section = NULL;
		GElf_Shdr header;

		for (int is_gnu_style = 0; !section && is_gnu_style < 2; is_gnu_style++) {
			snprintf(name, sizeof(name), ".%s%s%s", is_gnu_style ? "z" : "",
				 section_names[i], suffix);
			section = elf_file_section(file, name, &header);
		}
		sections.of[i] = dwarf_store_section(store, file, section);
	}
	return sections;
}

enum {
	NAMES_INDEX = 1,
	/* libdw refuses a file of strings alone, which dwz can make, unless it has frames too. */
	FRAMES_INDEX,
	FIRST_DEBUG_INDEX,
	SECTION_COUNT = FIRST_DEBUG_INDEX + DEBUG_SECTION_COUNT,
};

/* An ELF file whose debug sections are empty, until their descriptors are pointed elsewhere. */
struct empty_elf {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTION_COUNT];
	char names[SECTION_COUNT][MAX_SECTION_NAME];
};

static void set_byte_order(void *items, size_t size, Elf_Type type, unsigned encoding)
{
	Elf_Data data = { .d_buf = items, .d_type = type, .d_version = EV_CURRENT, .d_size = size };

	elf64_xlatetof(&data, &data, encoding);
}

static void fill_empty_elf(struct empty_elf *image, uint8_t encoding)
{
	image->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, encoding, EV_CURRENT },
		.e_type = ET_EXEC,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct empty_elf, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTION_COUNT,
		.e_shstrndx = NAMES_INDEX,
	};
	image->sections[NAMES_INDEX] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
						     .sh_offset = offsetof(struct empty_elf, names),
						     .sh_size = sizeof(image->names) };
	for (uint32_t i = FRAMES_INDEX; i < SECTION_COUNT; i++) {
		snprintf(image->names[i], MAX_SECTION_NAME, ".%s",
			 i == FRAMES_INDEX ? "debug_frame" : section_names[i - FIRST_DEBUG_INDEX]);
		image->sections[i] = (Elf64_Shdr){ .sh_name = i * MAX_SECTION_NAME,
						   .sh_type = SHT_PROGBITS,
						   .sh_size = i == FRAMES_INDEX };
	}
	set_byte_order(image->sections, sizeof(image->sections), ELF_T_SHDR, encoding);
	set_byte_order(&image->header, sizeof(image->header), ELF_T_EHDR, encoding);
}

/* Returns false on allocation failure. */
static bool point_at_sections(Elf *elf, const struct debug_sections *sections)
{
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(elf, FIRST_DEBUG_INDEX + i), NULL);

		if (!data)
			return false;
		data->d_buf = (void *)sections->of[i].at;
		data->d_size = sections->of[i].left;
	}
	return true;
}

Dwarf *dwarf_store_begin(struct dwarf_store *store, const struct debug_sections *sections)
{
	struct empty_elf *image = arena_alloc(&store->arena, sizeof(*image));
	struct dwarf_handle *handle;

	if (!image || !vec_push(&store->handles, (struct dwarf_handle){ 0 })) {
		store->out_of_memory = true;
		return NULL;
	}
	handle = vec_last(&store->handles);
	fill_empty_elf(image, sections->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB);
	handle->elf = elf_memory((char *)image, sizeof(*image));
	if (handle->elf && point_at_sections(handle->elf, sections))
		handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
	/* libdw does not look into the sections yet, so it has no other reason to fail. */
	if (handle->dwarf)
		dwarf_new_oom_handler(handle->dwarf, leave_libdw);
	else
		store->out_of_memory = true;
	return handle->dwarf;
}

bool dwarf_store_open(struct dwarf_store *store, struct companion companion)
{
	struct companion_file found;

	if (!vec_reserve(&store->files, 1)) {
		store->out_of_memory = true;
		return false;
	}
	companion.neighbours = store->neighbours;
	found.path = finder_open_companion(store->finder, &companion, &found.file);
	return found.path && vec_push(&store->files, found);
}

const char *dwarf_store_stale_file(const struct dwarf_store *store)
{
	vec_each(each, &store->files)
		if (file_was_overwritten(&each->file.file, each->path))
			return each->path;
	return NULL;
}

void dwarf_store_free(struct dwarf_store *store)
{
	vec_each(handle, &store->handles) {
		if (!store->is_abandoned)
			dwarf_end(handle->dwarf);
		elf_end(handle->elf);
	}
	vec_each(buffer, &store->buffers)
		free(*buffer);
	vec_each(each, &store->files)
		elf_file_close(&each->file);
	vec_free(&store->handles);
	vec_free(&store->buffers);
	vec_free(&store->files);
	arena_free(&store->arena);
}
