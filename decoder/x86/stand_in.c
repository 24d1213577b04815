/* The encodings are those of Intel's Software Developer's Manual and its APX specification. */
#include "decoder/x86/stand_in.h"

#include <support/util.h>

#include <string.h>

enum {
	ESCAPE = 0x0f,
	IGNORED_PREFIX = 0x2e, /* the CS segment */
	REX = 0x40,
	EVEX = 0x62,
	VEX3 = 0xc4,
	VEX2 = 0xc5,
	REX2 = 0xd5,
	REPNE = 0xf2,
	REP = 0xf3,

	REX2_MAP_1 = 0x80,
	REX2_W = 0x08,
	UNKNOWN_SIZE = MAX_INSN_SIZE + 1,
};

struct encoding {
	/* Zeros follow the instruction's bytes, so that they are read without bounds checks. */
	uint8_t bytes[2 * MAX_INSN_SIZE];
	size_t opcode; /* the offset of the first byte after the prefixes */
	uint8_t repeat;
	bool has_operand_size;
	bool has_address_size;
	bool has_lock;
	bool has_rex;
	bool is_32bit;
};

static bool is_prefix(uint8_t byte, bool is_32bit)
{
	switch (byte) {
	case 0x26:
	case 0x2e:
	case 0x36:
	case 0x3e:
	case 0x64 ... 0x67:
	case 0xf0:
	case REPNE:
	case REP:
		return true;
	default:
		return !is_32bit && (byte & 0xf0) == REX;
	}
}

static void read_prefixes(struct encoding *insn)
{
	for (size_t i = 0; i < insn->opcode; i++) {
		const uint8_t byte = insn->bytes[i];

		if (byte == REPNE || byte == REP)
			insn->repeat = byte;
		insn->has_operand_size |= byte == 0x66;
		insn->has_address_size |= byte == 0x67;
		insn->has_lock |= byte == 0xf0;
		insn->has_rex = (byte & 0xf0) == REX;
	}
}

/* Returns the size of a ModRM byte together with its SIB byte and displacement. */
static size_t operand_size(const struct encoding *insn, const uint8_t *modrm)
{
	const unsigned mod = modrm[0] >> 6, rm = modrm[0] & 7;
	const bool has_sib = rm == 4;
	const unsigned base = has_sib ? modrm[1] & 7 : rm;

	if (mod == 3)
		return 1;
	if (insn->is_32bit && insn->has_address_size)
		return 1 + (mod == 0 && rm == 6 ? 2 : mod);
	return 1U + has_sib + (mod == 1 ? 1 : mod == 2 || base == 5 ? 4 : 0);
}

/* EVEX map 4 holds APX's forms of the integer instructions, whose immediates differ by opcode. */
static size_t map_4_immediate_size(uint8_t opcode, uint8_t modrm, bool is_16bit)
{
	const size_t full = is_16bit ? 2 : 4;
	const bool is_test = (modrm >> 3 & 7) < 2;

	switch (opcode) {
	case 0x24: /* shld */
	case 0x2c: /* shrd */
	case 0x6b:
	case 0x80:
	case 0x83:
	case 0xc0:
	case 0xc1:
	case 0xd4: /* sha1rnds4 */
		return 1;
	case 0x69:
	case 0x81:
		return full;
	case 0xf6:
		return is_test;
	case 0xf7:
		return is_test ? full : 0;
	case 0x40 ... 0x4f:
	case 0x60 ... 0x61:
	case 0x65 ... 0x66:
	case 0x84 ... 0x85:
	case 0x88:
	case 0x8a ... 0x8b:
	case 0x8f:
	case 0xa5:
	case 0xad:
	case 0xaf:
	case 0xd0 ... 0xd3:
	case 0xd8 ... 0xdf:
	case 0xf0 ... 0xf2:
	case 0xf4 ... 0xf5:
	case 0xf8 ... 0xf9:
	case 0xfc:
	case 0xfe ... 0xff:
		return 0;
	default:
		return opcode < 0x40 && !(opcode & 4) ? 0 : UNKNOWN_SIZE; /* add to cmp */
	}
}

/* In the other maps the immediate follows from the map, even for an opcode that is not yet used. */
static size_t immediate_size(unsigned map, uint8_t opcode)
{
	switch (map) {
	case 1:
		return (opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
		       (opcode >= 0xc4 && opcode <= 0xc6);
	case 2:
	case 5:
	case 6:
		return 0;
	case 3:
		return 1;
	case 7: /* the instructions that name a model-specific register */
		return opcode == 0xf6 || opcode == 0xf8 ? 4 : UNKNOWN_SIZE;
	default:
		return UNKNOWN_SIZE;
	}
}

/* This and escaped_size return the size of what follows the prefixes. */
static size_t vector_size(const struct encoding *insn)
{
	const uint8_t *at = insn->bytes + insn->opcode;
	const size_t lead = at[0] == VEX2 ? 2 : at[0] == VEX3 ? 3 : 4;
	const unsigned map = at[0] == VEX2 ? 1 : at[1] & (at[0] == VEX3 ? 0x1f : 7);
	const uint8_t opcode = at[lead], *modrm = at + lead + 1;
	const size_t size = lead + 1 + operand_size(insn, modrm);

	/* In 32-bit code these bytes are also les, lds and bound. */
	if ((insn->is_32bit && at[1] < 0xc0) || insn->repeat || insn->has_operand_size ||
	    insn->has_lock || insn->has_rex)
		return UNKNOWN_SIZE;
	if (at[0] != EVEX && map == 1 && opcode == 0x77) /* vzeroupper and vzeroall */
		return lead + 1;
	if (at[0] == EVEX && map == 4 && !insn->is_32bit) /* W is clear, and pp stands for 0x66 */
		return size + map_4_immediate_size(opcode, *modrm, (at[2] & 0x83) == 1);
	return size + immediate_size(map, opcode);
}

static size_t escaped_size(const struct encoding *insn)
{
	const uint8_t *at = insn->bytes + insn->opcode;

	switch (at[1]) {
	case 0x00: /* lkgs */
		return insn->repeat == REPNE && (at[2] >> 3 & 7) == 6
			       ? 2 + operand_size(insn, at + 2)
			       : UNKNOWN_SIZE;
	case 0x01: /* wrmsrns, rdmsrlist and wrmsrlist; pbndkb */
		return at[2] == 0xc6 || at[2] == 0xc7 ? 3 : UNKNOWN_SIZE;
	case 0x38:
		return 3 + operand_size(insn, at + 3);
	case 0x3a:
		return 4 + operand_size(insn, at + 3);
	default:
		return UNKNOWN_SIZE;
	}
}

static bool takes_rex2(bool is_map_1, uint8_t opcode)
{
	const unsigned row = opcode >> 4;

	if (is_map_1)
		return row != 0x3 && row != 0x8 && opcode != ESCAPE;
	return row != 0x7 && row != 0xa && row != 0xe && !is_prefix(opcode, false) &&
	       opcode != ESCAPE && opcode != EVEX && opcode != VEX3 && opcode != VEX2 &&
	       opcode != REX2;
}

/* Sets `size` to that of what follows the prefixes or, for STAND_IN_REX, of REX2 and the opcode. */
static enum stand_in choose(const struct encoding *insn, size_t *size)
{
	const uint8_t *at = insn->bytes + insn->opcode;

	*size = 3;
	if (at[0] == REX2) {
		if (insn->is_32bit || insn->has_rex)
			return STAND_IN_NONE;
		if (at[2] != 0xa1 || at[1] & (REX2_MAP_1 | REX2_W))
			return takes_rex2(at[1] & REX2_MAP_1, at[2]) ? STAND_IN_REX : STAND_IN_NONE;
		*size += sizeof(uint64_t);
		return insn->repeat || insn->has_operand_size || insn->has_address_size ||
				       insn->has_lock
			       ? STAND_IN_NONE
			       : STAND_IN_JMPABS;
	}
	if (at[0] == ESCAPE && at[1] == 0x01 && insn->repeat && !insn->is_32bit) {
		if (at[2] == 0xca)
			return insn->repeat == REP ? STAND_IN_ERETU : STAND_IN_ERETS;
		if (at[2] == 0xec && insn->repeat == REP)
			return STAND_IN_UIRET;
	}
	*size = at[0] == ESCAPE ? escaped_size(insn) : vector_size(insn);
	return STAND_IN_NOP;
}

static void write_padded(uint8_t *bytes, size_t size, const char *opcode)
{
	const size_t padding = size - strlen(opcode);

	memset(bytes, IGNORED_PREFIX, padding);
	memcpy(bytes + padding, opcode, size - padding);
}

/* REX2 is as long as REX and the escape byte, and its extra register bits change no length. */
static void write_rex(uint8_t *rex2)
{
	const uint8_t rex = REX | (rex2[1] & 0xf);
	const bool is_map_1 = rex2[1] & REX2_MAP_1;

	rex2[0] = is_map_1 ? rex : IGNORED_PREFIX;
	rex2[1] = is_map_1 ? ESCAPE : rex;
}

static enum stand_in replace(uint8_t *bytes, size_t size, size_t opcode, bool is_32bit)
{
	struct encoding insn = { .opcode = opcode, .is_32bit = is_32bit };
	enum stand_in stand_in;
	size_t rest;

	memcpy(insn.bytes, bytes, size);
	read_prefixes(&insn);
	stand_in = choose(&insn, &rest);
	if (stand_in == STAND_IN_NONE || opcode + rest > size)
		return STAND_IN_NONE;
	if (stand_in == STAND_IN_REX)
		write_rex(bytes + opcode);
	else if (stand_in == STAND_IN_NOP)
		write_padded(bytes, opcode + rest, "\x90");
	else if (stand_in == STAND_IN_JMPABS) /* PT gives it a TIP, as it does jmp *%rax */
		write_padded(bytes, opcode + rest, "\xff\xe0");
	else
		write_padded(bytes, opcode + rest, "\x48\xcf"); /* iretq */
	return stand_in;
}

enum stand_in x86_write_stand_in(uint8_t *bytes, size_t size, bool is_32bit)
{
	size_t opcode = 0;

	size = MIN(size, MAX_INSN_SIZE);
	while (opcode < size && is_prefix(bytes[opcode], is_32bit))
		opcode++;
	switch (opcode < size ? bytes[opcode] : 0) {
	case ESCAPE:
	case EVEX:
	case VEX3:
	case VEX2:
	case REX2:
		return replace(bytes, size, opcode, is_32bit);
	default:
		return STAND_IN_NONE;
	}
}
