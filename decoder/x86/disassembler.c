#include "decoder/x86/disassembler.h"

#include "decoder/x86/decode.h"

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct bt_disassembler {
	enum bt_syntax syntax;
	csh capstone[2];     /* indexed by is_32bit */
	cs_insn *decoded[2]; /* allocated once, so that disassembly does not allocate */
	char text[256];
};

struct bt_disassembler *bt_disassembler_new(enum bt_syntax syntax, struct bt_error *error)
{
	struct bt_disassembler *disassembler = calloc(1, sizeof(*disassembler));

	if (!disassembler) {
		bt_fail_no_memory(error);
		return NULL;
	}
	disassembler->syntax = syntax;
	for (int is_32bit = 0; is_32bit < 2; is_32bit++) {
		csh *handle = &disassembler->capstone[is_32bit];
		const cs_err status =
			cs_open(CS_ARCH_X86, is_32bit ? CS_MODE_32 : CS_MODE_64, handle);

		if (status != CS_ERR_OK) {
			bt_fail_as(error,
				   status == CS_ERR_MEM ? BT_ERROR_NO_MEMORY : BT_ERROR_BAD_DATA,
				   "capstone: %s", cs_strerror(status));
			bt_disassembler_free(disassembler);
			return NULL;
		}
		cs_option(*handle, CS_OPT_SYNTAX,
			  syntax == BT_SYNTAX_ATT ? CS_OPT_SYNTAX_ATT : CS_OPT_SYNTAX_INTEL);
		disassembler->decoded[is_32bit] = cs_malloc(*handle);
		if (!disassembler->decoded[is_32bit]) {
			bt_fail_no_memory(error);
			bt_disassembler_free(disassembler);
			return NULL;
		}
	}
	return disassembler;
}

void bt_disassembler_free(struct bt_disassembler *disassembler)
{
	if (!disassembler)
		return;
	for (int is_32bit = 0; is_32bit < 2; is_32bit++) {
		if (disassembler->decoded[is_32bit])
			cs_free(disassembler->decoded[is_32bit], 1);
		cs_close(&disassembler->capstone[is_32bit]);
	}
	free(disassembler);
}

static bool ask_capstone(struct bt_disassembler *disassembler, struct reader code, uint64_t address,
			 bool is_32bit)
{
	cs_insn *insn = disassembler->decoded[is_32bit];

	if (!cs_disasm_iter(disassembler->capstone[is_32bit], &code.at, &code.left, &address, insn))
		return false;
	snprintf(disassembler->text, sizeof(disassembler->text), "%s%s%s", insn->mnemonic,
		 *insn->op_str ? " " : "", insn->op_str);
	/* Bytes left over mean that capstone and Zydis disagree on the length. */
	return !code.left;
}

static bool ask_zydis(struct bt_disassembler *disassembler, struct reader code, uint64_t address,
		      bool is_32bit)
{
	const ZydisMachineMode mode =
		is_32bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64;
	ZydisDisassembledInstruction insn;

	if (!ZYAN_SUCCESS((disassembler->syntax == BT_SYNTAX_ATT ? ZydisDisassembleATT
								 : ZydisDisassembleIntel)(
		    mode, address, code.at, code.left, &insn)))
		return false;
	snprintf(disassembler->text, sizeof(disassembler->text), "%s", insn.text);
	return true;
}

static const char *describe_newer(struct bt_disassembler *disassembler, struct reader code,
				  enum stand_in stand_in)
{
	char *text = disassembler->text;
	uint64_t target;

	switch (stand_in) {
	case STAND_IN_ERETS:
		return "erets";
	case STAND_IN_ERETU:
		return "eretu";
	case STAND_IN_JMPABS:
		memcpy(&target, code.at + code.left - sizeof(target), sizeof(target));
		snprintf(text, sizeof(disassembler->text), "jmpabs %s0x%" PRIx64,
			 disassembler->syntax == BT_SYNTAX_ATT ? "$" : "", target);
		return text;
	default:
		for (size_t i = 0, used = 0; i < code.left; i++)
			used += (size_t)snprintf(text + used, sizeof(disassembler->text) - used,
						 "%s0x%02x", i ? ", " : ".byte ", code.at[i]);
		return text;
	}
}

const char *x86_disassemble(struct bt_disassembler *disassembler, struct reader code,
			    uint64_t address, bool is_32bit)
{
	uint8_t bytes[MAX_INSN_SIZE];
	const enum stand_in stand_in =
		x86_write_stand_in(memcpy(bytes, code.at, code.left), code.left, is_32bit);

	/* capstone would take some newer instructions for older ones. */
	if (stand_in && !x86_is_known(code, is_32bit))
		return describe_newer(disassembler, code, stand_in);
	return ask_capstone(disassembler, code, address, is_32bit) ||
			       ask_zydis(disassembler, code, address, is_32bit)
		       ? disassembler->text
		       : NULL;
}
