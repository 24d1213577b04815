#include "decoder/image/insn.h"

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

	return (size_t)kind < COUNT_OF(names) ? names[kind] : NULL;
}

size_t insn_fetch(const struct bt_space *space, uint64_t address, uint8_t *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		const struct reader code = space_code(space, address + done);
		const size_t part = LESSER(code.left, size - done);

		if (!part)
			break;
		memcpy(bytes + done, code.at, part);
		done += part;
	}
	return done;
}

/* By opcode: Zydis's categories count xbegin and xabort as branches, and PT does not. */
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

/* `code` is what is left of the mapping; near its end, the bytes are fetched again. */
static bool decode(const ZydisDecoder *decoder, const struct bt_space *space, struct reader code,
		   uint64_t address, struct bt_insn *insn)
{
	ZydisDecodedInstruction decoded;
	uint8_t bytes[MAX_INSN_SIZE];

	if (code.left < sizeof(bytes))
		code = reader_of(bytes, insn_fetch(space, address, bytes, sizeof(bytes)));
	if (!code.left || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, code.at,
								      code.left, &decoded)))
		return false;
	*insn = (struct bt_insn){ decoded.length, kind_of(&decoded), 0 };
	if (insn->kind == BT_KIND_COND || insn->kind == BT_KIND_JUMP || insn->kind == BT_KIND_CALL)
		insn->target = address + decoded.length + decoded.raw.imm[0].value.u;
	if (decoder->machine_mode != ZYDIS_MACHINE_MODE_LONG_64)
		insn->target &= UINT32_MAX;
	return true;
}

bool bt_space_insn(const struct bt_space *space, uint64_t address, bool is_32bit,
		   struct bt_insn *insn)
{
	ZydisDecoder decoder;

	decoder_init(&decoder, is_32bit);
	return decode(&decoder, space, space_code(space, address), address, insn);
}

struct block block_scan(const struct bt_space *space, uint64_t address, uint64_t limit,
			bool is_32bit)
{
	struct block block = { .last = address };
	struct reader code = reader_of(NULL, 0);
	ZydisDecoder decoder;
	struct bt_insn insn;

	decoder_init(&decoder, is_32bit);
	while (block.last < limit) {
		if (!code.left)
			code = space_code(space, block.last);
		if (!decode(&decoder, space, code, block.last, &insn))
			break;
		block.insns++;
		if (insn.kind != BT_KIND_UNKNOWN) {
			block.branch = insn;
			break;
		}
		read_bytes(&code, insn.size);
		block.last += insn.size;
	}
	return block;
}
