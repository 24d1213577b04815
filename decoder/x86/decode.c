#include "decoder/x86/decode.h"

#include <support/util.h>

#include <Zydis/Zydis.h>

const char *bt_kind_name(enum bt_kind kind)
{
	static const char *const names[] = {
		[BT_KIND_COND] = "cond",         [BT_KIND_JUMP] = "jump",
		[BT_KIND_IND_JUMP] = "ind_jump", [BT_KIND_CALL] = "call",
		[BT_KIND_IND_CALL] = "ind_call", [BT_KIND_RET] = "ret",
		[BT_KIND_SYSCALL] = "syscall",   [BT_KIND_SYSRET] = "sysret",
		[BT_KIND_FAR_JUMP] = "far_jump", [BT_KIND_INTERRUPT] = "interrupt",
		[BT_KIND_ABORT] = "abort",       [BT_KIND_END] = "end",
		[BT_KIND_START] = "start",       [BT_KIND_RESUME] = "resume",
		[BT_KIND_SIGNAL] = "signal",     [BT_KIND_SIGRETURN] = "sigreturn",
		[BT_KIND_EXEC] = "exec",
	};

	return (size_t)kind < ARRAY_SIZE(names) ? names[kind] : NULL;
}

/*
 * Classifies by opcode, because Zydis's categories count xbegin and xabort as branches and PT does
 * not.
 */
static enum bt_kind kind_of(const ZydisDecodedInstruction *insn)
{
	const uint8_t opcode = insn->opcode;

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		if (opcode == 0xe8)
			return BT_KIND_CALL;
		return opcode == 0xff && insn->raw.modrm.reg == 2 ? BT_KIND_IND_CALL
								  : BT_KIND_SYSCALL;
	case ZYDIS_MNEMONIC_JMP:
		if (opcode == 0xe9 || opcode == 0xeb)
			return BT_KIND_JUMP;
		return opcode == 0xff && insn->raw.modrm.reg == 4 ? BT_KIND_IND_JUMP
								  : BT_KIND_FAR_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return opcode == 0xc2 || opcode == 0xc3 ? BT_KIND_RET : BT_KIND_SYSRET;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_INTO:
	case ZYDIS_MNEMONIC_VMCALL:
		return BT_KIND_SYSCALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return BT_KIND_SYSRET;
	default:
		break;
	}
	if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return BT_KIND_UNKNOWN;
	if (insn->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT) /* jcc; loop and jrcxz */
		return opcode >> 4 == 0x7 || opcode >> 2 == 0xe0 >> 2 ? BT_KIND_COND
								      : BT_KIND_UNKNOWN;
	return insn->opcode_map == ZYDIS_OPCODE_MAP_0F && opcode >> 4 == 0x8 ? BT_KIND_COND
									     : BT_KIND_UNKNOWN;
}

static void decoder_init(ZydisDecoder *decoder, bool is_32bit)
{
	ZydisDecoderInit(decoder,
			 is_32bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
			 is_32bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
}

/* That coprocessor had no PT, and APX reuses its encodings. */
static bool is_knights_corner(const ZydisDecodedInstruction *insn)
{
	return insn->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
	       insn->meta.isa_ext == ZYDIS_ISA_EXT_KNC || insn->meta.isa_ext == ZYDIS_ISA_EXT_KNCV;
}

/* A Zydis that is older than FRED may take erets and eretu for clac with a prefix. */
static bool is_fred_return(struct reader code, bool is_32bit, const ZydisDecodedInstruction *insn)
{
	return insn->opcode == 0x01 && insn->opcode_map == ZYDIS_OPCODE_MAP_0F && !is_32bit &&
	       code.at[insn->length - 1] == 0xca && insn->raw.modrm.mod == 3 &&
	       (memchr(code.at, 0xf2, insn->length) || memchr(code.at, 0xf3, insn->length));
}

static bool decode_as_is(struct reader code, bool is_32bit, ZydisDecodedInstruction *decoded)
{
	ZydisDecoder decoder;

	decoder_init(&decoder, is_32bit);
	if (!code.left || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at,
								      code.left, decoded)))
		return false;
	return !is_knights_corner(decoded) && !is_fred_return(code, is_32bit, decoded);
}

static bool decode(struct reader code, bool is_32bit, ZydisDecodedInstruction *decoded)
{
	uint8_t bytes[MAX_INSN_SIZE];
	const size_t size = MIN(code.left, sizeof(bytes));

	if (decode_as_is(code, is_32bit, decoded))
		return true;
	return size && x86_write_stand_in(memcpy(bytes, code.at, size), size, is_32bit) &&
	       decode_as_is(reader_of(bytes, size), is_32bit, decoded);
}

/* Returns how many leading bytes decide the length and kind. 3DNow! has its opcode last. */
static size_t head_size(const ZydisDecodedInstruction *insn)
{
	if (insn->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return insn->length;
	return insn->length -
	       (size_t)(insn->raw.disp.size + insn->raw.imm[0].size + insn->raw.imm[1].size) / 8;
}

bool x86_decode(struct insn_cache *cache, struct reader code, uint64_t address, bool is_32bit,
		struct bt_insn *insn)
{
	ZydisDecodedInstruction decoded;

	if (!decode(code, is_32bit, &decoded))
		return false;
	*insn = (struct bt_insn){ decoded.length, kind_of(&decoded), 0 };
	if (kind_has_target(insn->kind))
		insn->target = address + decoded.length + decoded.raw.imm[0].value.u;
	if (is_32bit)
		insn->target &= UINT32_MAX;
	if (cache)
		insn_cache_add(cache, code.at, head_size(&decoded), insn);
	return true;
}

bool x86_is_known(struct reader code, bool is_32bit)
{
	ZydisDecodedInstruction decoded;

	return decode_as_is(code, is_32bit, &decoded);
}

enum x86_system_insn x86_system_insn(struct reader code, bool is_32bit)
{
	ZydisDecodedInstruction insn;

	if (!decode(code, is_32bit, &insn))
		return X86_OTHER;
	if (insn.mnemonic == ZYDIS_MNEMONIC_VMLAUNCH || insn.mnemonic == ZYDIS_MNEMONIC_VMRESUME)
		return X86_VM_ENTRY;
	return insn.mnemonic == ZYDIS_MNEMONIC_MOV && insn.opcode_map == ZYDIS_OPCODE_MAP_0F &&
			       insn.opcode == 0x22 && insn.raw.modrm.reg == 3
		       ? X86_MOV_TO_CR3
		       : X86_OTHER;
}
