/* Instructions that may be newer than the installed Zydis, capstone and libipt. */
#include "decoder/x86/decode.h"
#include "decoder/x86/disassembler.h"
#include "tests/fixture/random.h"
#include "tests/unit/sequence.h"

#include <support/util.h>

#define JMPABS(low) "\xd5\x00\xa1" low "\x10\0\0\0\0\0\0"
#define JMP_R16 "\xd5\x10\xff\xe0"
#define ERETS "\xf2\x0f\x01\xca"
#define ERETU "\xf3\x0f\x01\xca"
#define ADD_IMM32_NDD "\x62\xf4\x7c\x18\x81\xc0\x74\xc3\xe8\x0f"
#define VPMADD52LUQ "\xc4\xe2\xf1\xb4\xc2"
#define UNSIZED "\x62\xf4\x7c\x08\x9a\xc0" /* an opcode of EVEX map 4 that has no meaning */

#define INSN(bytes, kind)                                                                          \
	{                                                                                          \
		bytes, sizeof(bytes) - 1, BT_KIND_##kind                                           \
	}

static const struct sample {
	const char *bytes;
	size_t size;
	enum bt_kind kind;
} samples[] = {
	INSN("\xd5\x58\x01\xc1", UNKNOWN),                             /* add %r16,%r17 */
	INSN("\xd5\x18\xb8\x01\x02\x03\x04\x05\x06\x07\x08", UNKNOWN), /* movabs to %r16 */
	INSN("\x66\xd5\x10\x81\xc0\x34\x12", UNKNOWN),                 /* add $0x1234,%r16w */
	INSN("\xd5\xc8\xaf\x44\x24\x08", UNKNOWN),                     /* imul 8(%rsp),%r16 */
	INSN("\xd5\x08\x50", UNKNOWN),                                 /* pushp %rax */
	INSN(JMP_R16, IND_JUMP),
	INSN("\xd5\x10\xff\x50\x08", IND_CALL), /* call *8(%r16) */
	INSN("\xd5\x00\xc3", RET),
	INSN(JMPABS("\x00"), IND_JUMP),
	INSN(ADD_IMM32_NDD, UNKNOWN),
	INSN("\x62\xf4\x7d\x18\x81\xc0\x34\x12", UNKNOWN), /* its 16-bit form */
	INSN("\x62\xf4\x64\x18\xff\xf0", UNKNOWN),         /* push2 %rax,%rbx */
	INSN("\x62\xf4\x04\x04\xf6\xc0\x01", UNKNOWN),     /* ctestz $1,%al */
	INSN("\x62\xf4\x7c\x18\xf7\xd8", UNKNOWN),         /* neg %eax,%eax */
	INSN("\x62\xf9\x78\x48\x10\x04\x08", UNKNOWN),     /* vmovups (%r16,%r17),%zmm0 */
	INSN(ERETS, SYSRET),
	INSN(ERETU, SYSRET),
	INSN("\xf3\x0f\x01\xec", SYSRET),  /* uiret */
	INSN("\x0f\x01\xca", UNKNOWN),     /* clac */
	INSN("\xf2\x0f\x00\xf0", UNKNOWN), /* lkgs %ax */
	INSN("\x0f\x01\xc6", UNKNOWN),     /* wrmsrns */
	INSN("\x0f\x38\xfc\x08", UNKNOWN), /* aadd %ecx,(%rax) */
	INSN(VPMADD52LUQ, UNKNOWN),
	INSN("\xc4\xe2\x7f\xcc\xc1", UNKNOWN),                 /* vsha512msg1 */
	INSN("\xc4\xe3\x71\xde\xc2\x05", UNKNOWN),             /* vsm3rnds2 */
	INSN("\xc4\xe2\x69\xe6\x0d\x01\x02\x03\x04", UNKNOWN), /* cmpbexadd, relative to %rip */
	INSN("\xc4\xe7\x7b\xf8\xc0\x01\x02\x03\x04", UNKNOWN), /* urdmsr */
};

TEST(newer_insns, each_has_its_length_and_kind_and_needs_all_its_bytes)
{
	struct insn_cache cache = { 0 };

	/* The second round finds them in the cache. */
	for (size_t i = 0; i < 2 * ARRAY_SIZE(samples); i++) {
		const struct sample *sample = &samples[i % ARRAY_SIZE(samples)];
		uint8_t bytes[MAX_INSN_SIZE] = { 0 };
		struct bt_insn insn = { 0 };

		memcpy(bytes, sample->bytes, sample->size);
		CU_ASSERT(x86_decode_cached(&cache, reader_of(bytes, sizeof(bytes)), 0, false,
					    &insn));
		EXPECT_EQ(insn.size, sample->size);
		EXPECT_EQ(insn.kind, sample->kind);
		CU_ASSERT(!x86_decode(NULL, reader_of(bytes, sample->size - 1), 0, false, &insn));
	}
	insn_cache_free(&cache);
}

TEST(newer_insns, rex2_is_invalid_before_a_direct_branch_and_is_aad_in_32_bit_code)
{
	struct bt_insn insn = { 0 };

	CU_ASSERT(!x86_decode(NULL, reader_of("\xd5\x00\x74\x00", 4), 0, false, &insn));
	CU_ASSERT(!x86_decode(NULL, reader_of("\xd5\x00\xe8\0\0\0\0", 7), 0, false, &insn));
	CU_ASSERT(x86_decode(NULL, reader_of(JMP_R16, 4), 0, true, &insn));
	EXPECT_EQ(insn.size, 2);
}

TEST(newer_insns, a_stand_in_agrees_with_zydis_wherever_that_knows_the_instruction)
{
	static const char *const leads[] = {
		"\xc5",     "\xc4\xe1", "\xc4\xe2", "\xc4\xe3", "\x62\xf1",     "\x62\xf2",
		"\x62\xf3", "\x62\xf5", "\x62\xf6", "\x67\xc5", "\x66\x0f\x38", "\x66\x0f\x3a"
	};
	struct random random = { 1 };
	unsigned compared = 0, different = 0;

	for (unsigned i = 0; i < 400000; i++) {
		const char *lead = leads[i % ARRAY_SIZE(leads)];
		const bool is_32bit = random_one_in(&random, 2);
		uint8_t bytes[MAX_INSN_SIZE];
		const struct reader code = reader_of(bytes, sizeof(bytes));
		struct bt_insn real, stand_in;

		for (size_t k = 0; k < sizeof(bytes); k++)
			bytes[k] = k < strlen(lead) ? (uint8_t)lead[k]
						    : (uint8_t)random_below(&random, 256);
		if (!x86_is_known(code, is_32bit) || !x86_decode(NULL, code, 0, is_32bit, &real) ||
		    !x86_write_stand_in(bytes, sizeof(bytes), is_32bit))
			continue;
		compared++;
		different += !x86_decode(NULL, code, 0, is_32bit, &stand_in) ||
			     stand_in.size != real.size || stand_in.kind != real.kind;
	}
	CU_ASSERT(compared > 10000);
	EXPECT_EQ(different, 0);
}

/* 1000 add; 100a vpmadd52luq; 100f jmpabs 101b; 101a nop; 101b jmp *%r16; 101f erets; 1023 eretu */
TEST(newer_insns, both_decoders_follow_them)
{
	struct pt_builder pt = psb_at(0x1000);

	ptb_ip(&pt, ppt_tip, 0x101b);
	ptb_ip(&pt, ppt_tip, 0x101f);
	ptb_ip(&pt, ppt_tip, 0x1023);
	ptb_bare(&pt, ppt_tip_pgd);
	EXPECT_HISTORY(&pt,
		       "start >1000; 1000+3 ind_jump 100f>101b; 101b+1 ind_jump 101b>101f; "
		       "101f+1 sysret 101f>1023; 1023+1 sysret 1023",
		       CODE(ADD_IMM32_NDD VPMADD52LUQ JMPABS("\x1b") NOP JMP_R16 ERETS ERETU));
}

TEST(newer_insns, one_that_cannot_be_sized_is_one_gap)
{
	static const struct raw_code codes[] = {
		{ 0x1000, NOP UNSIZED SYSCALL, 9 },
		{ 0x1000, NOP "\x0f\x01\xd2" SYSCALL, 6 }, /* libipt alone would size this one */
	};

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		struct pt_builder pt = psb_at(0x1000);

		ptb_bare(&pt, ppt_tip_pgd);
		EXPECT_HISTORY(&pt, "start >1000; 1000+1 end 1001; gap mismatch", codes[i]);
	}
}

TEST(newer_insns, none_is_shown_as_an_older_one)
{
	struct bt_error error;
	struct bt_disassembler *disassembler = bt_disassembler_new(BT_SYNTAX_ATT, &error);
	const char *text;

	REQUIRE(disassembler);
	EXPECT_TEXT(x86_disassemble(disassembler, reader_of(ERETU, 4), 0, false), "eretu");
	text = x86_disassemble(disassembler, reader_of(JMPABS("\x1b"), 11), 0, false);
	CU_ASSERT(text && starts_with(text, "jmp") && strcasestr(text, "101b"));
	text = x86_disassemble(disassembler, reader_of(JMP_R16, 4), 0, false);
	CU_ASSERT(text && (!strcmp(text, ".byte 0xd5, 0x10, 0xff, 0xe0") || strstr(text, "r16")));
	bt_disassembler_free(disassembler);
}
