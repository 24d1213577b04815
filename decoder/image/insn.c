#include "decoder/image/insn.h"

#include <support/util.h>

#include <Zydis/Zydis.h>

/* In a cache, a byte leads to nothing yet (0), to the index of another choice, or to a leaf. */
enum {
	LEAF = 1 << 15,
	LEAF_SIZE = 0xf,
	LEAF_KIND_SHIFT = 4,
	MAX_CHOICES = 2048,
	MAX_HEAD = 6, /* bytes; longer ones are rare, and various */
};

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

size_t insn_fetch(const struct bt_space *space, uint64_t address, uint8_t *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		const struct reader code = space_code(space, address + done);
		const size_t part = MIN(code.left, size - done);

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

static bool has_target(enum bt_kind kind)
{
	return kind == BT_KIND_COND || kind == BT_KIND_JUMP || kind == BT_KIND_CALL;
}

/* The bytes that decide an instruction's length and kind. 3DNow! has its opcode last. */
static size_t head_size(const ZydisDecodedInstruction *insn)
{
	if (insn->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return insn->length;
	return insn->length -
	       (size_t)(insn->raw.disp.size + insn->raw.imm[0].size + insn->raw.imm[1].size) / 8;
}

static void learn(struct insn_cache *cache, const uint8_t *bytes, size_t head,
		  const struct bt_insn *insn)
{
	size_t choice = 0;

	if (head > MAX_HEAD || cache->choices.count + head > MAX_CHOICES ||
	    (has_target(insn->kind) && insn->size - head != 1 && insn->size - head != 4) ||
	    !vec_reserve(&cache->choices, head))
		return;
	if (!cache->choices.count)
		cache->choices.items[cache->choices.count++] = (struct insn_choice){ 0 };
	for (; --head; bytes++) {
		uint16_t *next = &cache->choices.items[choice].by_byte[*bytes];

		if (!*next) {
			*next = (uint16_t)cache->choices.count;
			cache->choices.items[cache->choices.count++] = (struct insn_choice){ 0 };
		}
		choice = *next;
	}
	cache->choices.items[choice].by_byte[*bytes] =
		(uint16_t)(LEAF | insn->kind << LEAF_KIND_SHIFT | insn->size);
}

static inline bool recall(const struct insn_cache *cache, const uint8_t *bytes, uint64_t address,
			  struct bt_insn *insn)
{
	unsigned next = 0, head = 0;
	int32_t distance;

	do
		next = cache->choices.items[next].by_byte[bytes[head++]];
	while (next && next < LEAF);
	if (!next)
		return false;
	*insn = (struct bt_insn){ next & LEAF_SIZE, (next - LEAF) >> LEAF_KIND_SHIFT, 0 };
	if (!has_target(insn->kind))
		return true;
	memcpy(&distance, bytes + head, sizeof(distance));
	if (insn->size - head == 1)
		distance = (distance & 0x7f) - (distance & 0x80);
	insn->target = address + insn->size + (uint64_t)(int64_t)distance;
	return true;
}

/* `code` is what is left of the mapping; near its end, the bytes are fetched again. */
static bool decode(struct insn_cache *cache, const struct bt_space *space, struct reader code,
		   uint64_t address, bool is_32bit, struct bt_insn *insn)
{
	ZydisDecodedInstruction decoded;
	uint8_t bytes[MAX_INSN_SIZE];
	ZydisDecoder decoder;

	if (code.left < sizeof(bytes))
		code = reader_of(bytes, insn_fetch(space, address, bytes, sizeof(bytes)));
	decoder_init(&decoder, is_32bit);
	if (!code.left || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at,
								      code.left, &decoded)))
		return false;
	*insn = (struct bt_insn){ decoded.length, kind_of(&decoded), 0 };
	if (has_target(insn->kind))
		insn->target = address + decoded.length + decoded.raw.imm[0].value.u;
	if (is_32bit)
		insn->target &= UINT32_MAX;
	if (cache)
		learn(cache, code.at, head_size(&decoded), insn);
	return true;
}

bool bt_space_insn(const struct bt_space *space, uint64_t address, bool is_32bit,
		   struct bt_insn *insn)
{
	return decode(NULL, space, space_code(space, address), address, is_32bit, insn);
}

struct block block_scan_cached(struct insn_cache *cache, const struct bt_space *space,
			       uint64_t address, uint64_t limit, bool is_32bit)
{
	struct block block = { .last = address };
	struct reader code = reader_of(NULL, 0);
	struct bt_insn insn;

	if (is_32bit)
		cache = NULL;
	while (block.last < limit) {
		if (!code.left)
			code = space_code(space, block.last);
		if (!(cache && cache->choices.count && code.left >= MAX_INSN_SIZE &&
		      recall(cache, code.at, block.last, &insn)) &&
		    !decode(cache, space, code, block.last, is_32bit, &insn))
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

struct bt_insn insn_or_byte(const struct bt_space *space, uint64_t address, bool is_32bit)
{
	struct bt_insn insn;

	return bt_space_insn(space, address, is_32bit, &insn) ? insn
							      : (struct bt_insn){ .size = 1 };
}

struct block block_scan(const struct bt_space *space, uint64_t address, uint64_t limit,
			bool is_32bit)
{
	return block_scan_cached(NULL, space, address, limit, is_32bit);
}

void insn_cache_free(struct insn_cache *cache)
{
	vec_free(&cache->choices);
}
