#include "gdb/replay/registers.h"

#include "gdb/replay/rsp.h"

#include <support/util.h>

#define AT(member) offsetof(struct bt_registers, member)
#define UNRECORDED SIZE_MAX
#define GENERAL(name, number, type)                                                                \
	{                                                                                          \
		name, 1, 8, type, AT(general[number]), 8, NULL, NULL                               \
	}
#define WORD(name, offset, size, group)                                                            \
	{                                                                                          \
		name, 1, 4, "int32", offset, size, group, NULL                                     \
	}
#define FEATURE(name) "</feature><feature name='org.gnu.gdb.i386." name "'>"
#define VECTOR(name, type, count) "<vector id='" name "' type='" type "' count='" count "'/>"
#define FIELD(name) "<field name='" name "' type='" name "'/>"

/* clang-format off */
#define XMM_TYPE \
	VECTOR("v4_float", "ieee_single", "4") VECTOR("v2_double", "ieee_double", "2") \
	VECTOR("v16_int8", "int8", "16") VECTOR("v8_int16", "int16", "8") \
	VECTOR("v4_int32", "int32", "4") VECTOR("v2_int64", "int64", "2") \
	"<union id='vec128'>" FIELD("v4_float") FIELD("v2_double") FIELD("v16_int8") \
	FIELD("v8_int16") FIELD("v4_int32") FIELD("v2_int64") FIELD("uint128") "</union>"
/* clang-format on */

enum {
	YMM_SIZE = 32,
	XMM_SIZE = 16,
};

static const struct register_row {
	const char *name; /* in a row of several registers, a # stands for the number */
	unsigned count;
	size_t size;
	const char *type;
	size_t offset; /* in struct bt_registers */
	/*
	 * For several registers, their distance there. For one, its size there, which may be less.
	 */
	size_t stride;
	const char *group;
	const char *lead; /* XML that comes before the row */
} rows[] = {
	GENERAL("rax", BT_RAX, "int64"),
	GENERAL("rbx", BT_RBX, "int64"),
	GENERAL("rcx", BT_RCX, "int64"),
	GENERAL("rdx", BT_RDX, "int64"),
	GENERAL("rsi", BT_RSI, "int64"),
	GENERAL("rdi", BT_RDI, "int64"),
	GENERAL("rbp", BT_RBP, "data_ptr"),
	GENERAL("rsp", BT_RSP, "data_ptr"),
	GENERAL("r8", BT_R8, "int64"),
	GENERAL("r9", BT_R9, "int64"),
	GENERAL("r10", BT_R10, "int64"),
	GENERAL("r11", BT_R11, "int64"),
	GENERAL("r12", BT_R12, "int64"),
	GENERAL("r13", BT_R13, "int64"),
	GENERAL("r14", BT_R14, "int64"),
	GENERAL("r15", BT_R15, "int64"),
	{ "rip", 1, 8, "code_ptr", AT(rip), 8, NULL, NULL },
	WORD("eflags", UNRECORDED, 0, NULL),
	WORD("cs", UNRECORDED, 0, NULL),
	WORD("ss", UNRECORDED, 0, NULL),
	WORD("ds", UNRECORDED, 0, NULL),
	WORD("es", UNRECORDED, 0, NULL),
	WORD("fs", UNRECORDED, 0, NULL),
	WORD("gs", UNRECORDED, 0, NULL),
	{ "st#", 8, 10, "i387_ext", AT(st), 10, NULL, NULL },
	WORD("fctrl", AT(fctrl), 2, "float"),
	WORD("fstat", AT(fstat), 2, "float"),
	WORD("ftag", AT(ftag), 2, "float"),
	WORD("fiseg", UNRECORDED, 0, "float"),
	WORD("fioff", UNRECORDED, 0, "float"),
	WORD("foseg", UNRECORDED, 0, "float"),
	WORD("fooff", UNRECORDED, 0, "float"),
	WORD("fop", UNRECORDED, 0, "float"),
	{ "xmm#", 16, XMM_SIZE, "vec128", AT(ymm), YMM_SIZE, NULL, FEATURE("sse") XMM_TYPE },
	WORD("mxcsr", AT(mxcsr), 4, "vector"),
	{ "orig_rax", 1, 8, "int64", UNRECORDED, 0, NULL, FEATURE("linux") },
	{ "fs_base", 1, 8, "int64", AT(fs_base), 8, NULL, FEATURE("segments") },
	{ "gs_base", 1, 8, "int64", AT(gs_base), 8, NULL, NULL },
	{ "ymm#h", 16, XMM_SIZE, "uint128", AT(ymm) + XMM_SIZE, YMM_SIZE, NULL, FEATURE("avx") },
};

void registers_describe(struct text *xml)
{
	text_add(xml, "<target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>"
		      "<feature name='org.gnu.gdb.i386.core'>");
	for (const struct register_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		const size_t stem = strcspn(row->name, "#");

		text_add(xml, row->lead ? row->lead : "");
		for (unsigned i = 0; i < row->count; i++) {
			text_printf(xml, "<reg name='%.*s", (int)stem, row->name);
			if (row->name[stem])
				text_printf(xml, "%u%s", i, row->name + stem + 1);
			text_printf(xml, "' bitsize='%zu' type='%s'", 8 * row->size, row->type);
			if (row->group)
				text_printf(xml, " group='%s'", row->group);
			text_add(xml, "/>");
		}
	}
	text_add(xml, "</feature></target>");
}

static void add_registers(struct text *reply, enum register_set set,
			  const struct bt_registers *registers, bool is_fake)
{
	const size_t count = set == REGISTERS_GENERAL
				     ? BT_REGISTER_COUNT + 1
				     : ARRAY_SIZE(rows) - (set == REGISTERS_DEFAULT);

	for (const struct register_row *row = rows; row < rows + count; row++) {
		const bool is_known =
			is_fake ? row->offset == AT(rip) || row->offset == AT(general[BT_RSP])
				: row->offset != UNRECORDED;

		for (size_t i = 0; is_known && i < row->count; i++) {
			uint8_t bytes[XMM_SIZE] = { 0 };

			memcpy(bytes, (const char *)registers + row->offset + i * row->stride,
			       MIN(row->size, row->stride));
			text_add_hex_bytes(reply, bytes, row->size);
		}
		for (size_t i = 0; !is_known && i < row->count * row->size; i++)
			text_add(reply, "xx");
	}
}

void registers_add_recorded(struct text *reply, enum register_set set,
			    const struct bt_registers *registers)
{
	add_registers(reply, set, registers, false);
}

void registers_add_fake(struct text *reply, enum register_set set, struct registers registers)
{
	add_registers(
		reply, set,
		&(struct bt_registers){ .general[BT_RSP] = registers.sp, .rip = registers.pc },
		true);
}
