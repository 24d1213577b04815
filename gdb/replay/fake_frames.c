#include "gdb/replay/fake_frames.h"

#include "gdb/replay/fake_addresses.h"

#include <dwarf.h>
#include <elf.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

enum section {
	SECTION_TEXT = 1,
	SECTION_FRAMES,
	SECTION_SYMBOLS,
	SECTION_NAMES,
	SECTION_COUNT
};

struct names {
	char none;
	char text[sizeof(".text")];
	char frames[sizeof(".debug_frame")];
	char symbols[sizeof(".symtab")];
	char names[sizeof(".strtab")];
	char unknown[sizeof("<unknown: before the history>")];
	char signal[sizeof("<signal handler called>")];
};

/* A DWARF CIE with the unwinding rules, and the FDE that gives their range. Zeroes pad both. */
struct rules {
	uint32_t cie_size;
	uint32_t cie_id;
	uint8_t cie[24];
	uint32_t fde_size;
	uint32_t cie_offset;
	uint64_t start;
	uint64_t size;
};

struct image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTION_COUNT];
	Elf64_Sym symbols[3];
	struct rules rules[2];
	struct names names;
};

#define RULES(number, ...)                                                                         \
	{                                                                                          \
		28, UINT32_MAX, { __VA_ARGS__ }, 20, (number) * sizeof(struct rules),              \
			FAKE_CODE_ADDRESS + (uint64_t)(number)*FAKE_FUNCTION_SIZE,                 \
			FAKE_FUNCTION_SIZE                                                         \
	}
#define SYMBOL(name, number)                                                                       \
	{                                                                                          \
		offsetof(struct names, name), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0,              \
			SECTION_TEXT, FAKE_CODE_ADDRESS + (uint64_t)(number)*FAKE_FUNCTION_SIZE,   \
			FAKE_FUNCTION_SIZE                                                         \
	}
#define CONTENT(name, member)                                                                      \
	.sh_name = offsetof(struct names, name), .sh_offset = offsetof(struct image, member),      \
	.sh_size = sizeof(((struct image *)NULL)->member)

/* Each CIE lists its version, augmentation, code and data alignment, PC column, and rules. */
static const struct image image = {
	.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		    .e_type = ET_EXEC,
		    .e_machine = EM_X86_64,
		    .e_version = EV_CURRENT,
		    .e_shoff = offsetof(struct image, sections),
		    .e_ehsize = sizeof(Elf64_Ehdr),
		    .e_shentsize = sizeof(Elf64_Shdr),
		    .e_shnum = SECTION_COUNT,
		    .e_shstrndx = SECTION_NAMES },
	.sections = {
		[SECTION_TEXT] = { .sh_name = offsetof(struct names, text),
				   .sh_type = SHT_NOBITS,
				   .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
				   .sh_addr = FAKE_CODE_ADDRESS,
				   .sh_size = UINT64_C(2) * FAKE_FUNCTION_SIZE },
		[SECTION_FRAMES] = { CONTENT(frames, rules), .sh_type = SHT_PROGBITS },
		[SECTION_SYMBOLS] = { CONTENT(symbols, symbols), .sh_type = SHT_SYMTAB,
				      .sh_link = SECTION_NAMES, .sh_info = 1,
				      .sh_entsize = sizeof(Elf64_Sym) },
		[SECTION_NAMES] = { CONTENT(names, names), .sh_type = SHT_STRTAB },
	},
	.symbols = { { 0 }, SYMBOL(unknown, 0), SYMBOL(signal, 1) },
	.rules = {
		RULES(0, 1, '\0', 1, 8, DWARF_PC, DW_CFA_def_cfa, DWARF_SP, 0,
		      DW_CFA_undefined, DWARF_PC),
		RULES(1, 1, 'S', '\0', 1, 8, DWARF_PC, DW_CFA_def_cfa, DWARF_SP, 0,
		      DW_CFA_offset | DWARF_SP, SIGNAL_CONTEXT_OFFSET / 8,
		      DW_CFA_offset | DWARF_PC, SIGNAL_CONTEXT_OFFSET / 8 + 1),
	},
	.names = { 0, ".text", ".debug_frame", ".symtab", ".strtab", "<unknown: before the history>",
		   "<signal handler called>" },
};

int fake_frames_open(void)
{
	const int fd = memfd_create("btplug-fake-frames", MFD_CLOEXEC);

	if (fd < 0 || write(fd, &image, sizeof(image)) == sizeof(image))
		return fd;
	close(fd);
	return -1;
}
