#include "capture/recorder/undo/sums.h"

#include "capture/recorder/undo/registers.h"

enum {
	MAX_SHIFT = 3
};

void sums_init(struct sums *sums, const IRSB *block)
{
	const uint32_t count = (uint32_t)block->tyenv->types_used;

	sums->temporaries = LibVEX_Alloc((count + 1) * sizeof(struct sum));
	for (uint32_t i = 0; i < count; i++)
		sums->temporaries[i] = (struct sum){ .base = i + 1, .width = 8 };
	for (size_t word = 0; word < SUM_REGISTERS; word++)
		sums->registers[word].atom = NULL;
}

struct sum sums_of(const struct sums *sums, const IRExpr *atom)
{
	if (atom->tag == Iex_RdTmp)
		return sums->temporaries[atom->Iex.RdTmp.tmp];
	return (struct sum){ .constant = atom->Iex.Const.con->Ico.U64, .width = 8 };
}

void sums_set_register(struct sums *sums, size_t word, IRExpr *atom)
{
	sums->registers[word].atom = atom;
	if (atom)
		sums->registers[word].sum = sums_of(sums, atom);
}

/* Sets `result` to left + right * sign, unless that has too many terms. */
static void add(struct sum *result, struct sum left, struct sum right, int64_t sign)
{
	const int terms = !!left.base + !!left.index + !!right.base + !!right.index;

	if (terms > 2 || (left.index && (right.index || (right.base && sign < 0))) ||
	    (right.base && right.index && sign < 0))
		return;
	if (right.index) {
		left.index = right.index;
		left.scale = right.scale * sign;
	}
	if (right.base && !left.base && sign > 0) {
		left.base = right.base;
	} else if (right.base) {
		left.index = right.base;
		left.scale = sign;
	}
	left.constant += right.constant * (uint64_t)sign;
	left.width = 8;
	*result = left;
}

static void shift(struct sum *result, struct sum value, const IRExpr *amount)
{
	const UInt bits = amount->tag == Iex_Const ? amount->Iex.Const.con->Ico.U8 : ~0U;

	if (bits <= MAX_SHIFT && !value.index && value.base)
		*result = (struct sum){ .index = value.base,
					.scale = 1 << bits,
					.constant = value.constant << bits,
					.width = 8 };
}

static void assign_binary(const struct sums *sums, struct sum *result, const IRExpr *value)
{
	const IROp op = value->Iex.Binop.op;

	if (op == Iop_Add64 || op == Iop_Sub64)
		add(result, sums_of(sums, value->Iex.Binop.arg1),
		    sums_of(sums, value->Iex.Binop.arg2), op == Iop_Add64 ? 1 : -1);
	else if (op == Iop_Shl64)
		shift(result, sums_of(sums, value->Iex.Binop.arg1), value->Iex.Binop.arg2);
}

static uint8_t unary_width(const struct sums *sums, const IRExpr *value)
{
	const IRExpr *operand = value->Iex.Unop.arg;
	const uint8_t width =
		operand->tag == Iex_RdTmp ? sums->temporaries[operand->Iex.RdTmp.tmp].width : 8;

	switch (value->Iex.Unop.op) {
	case Iop_1Uto64:
	case Iop_8Uto32:
	case Iop_8Uto64:
		return 1;
	case Iop_16Uto32:
	case Iop_16Uto64:
		return 2;
	case Iop_32Uto64:
	case Iop_64to32:
		return VG_MIN(width, 4);
	default:
		return 8;
	}
}

static void assign_register(struct sums *sums, IRTemp temporary, Int target)
{
	const size_t word = (size_t)target / 8;

	if (target < 0 || target % 8 != 0 || word >= SUM_REGISTERS)
		return;
	if (sums->registers[word].atom)
		sums->temporaries[temporary] = sums->registers[word].sum;
	else
		sums_set_register(sums, word, IRExpr_RdTmp(temporary));
}

void sums_assign(struct sums *sums, IRTemp temporary, const IRExpr *value)
{
	struct sum *result = &sums->temporaries[temporary];

	if (value->tag == Iex_Get && value->Iex.Get.ty == Ity_I64)
		assign_register(sums, temporary, registers_target(value->Iex.Get.offset));
	else if (value->tag == Iex_RdTmp)
		*result = sums_of(sums, value);
	else if (value->tag == Iex_Binop)
		assign_binary(sums, result, value);
	else if (value->tag == Iex_Unop)
		result->width = unary_width(sums, value);
}

/* Tries to write `sum` as `held`, which is in the word `base`, plus a multiple of a register. */
static bool express_from(const struct sums *sums, struct sum sum, size_t base, struct sum held,
			 struct value_op *op)
{
	const uint32_t term = sum.index ? sum.index : held.index;
	const int64_t scale = sum.scale - held.scale;
	size_t index = WORD_ZERO;

	if (held.base != sum.base || (held.index && held.index != term))
		return false;
	sum.constant -= held.constant;
	if (scale) {
		for (index = 0; index < SUM_REGISTERS; index++) {
			const struct held *other = &sums->registers[index];

			if (other->atom && other->sum.base == term && !other->sum.index)
				break;
		}
		if (index == SUM_REGISTERS)
			return false;
		sum.constant -= sums->registers[index].sum.constant * (uint64_t)scale;
	}
	op->base = (uint8_t)base;
	op->index = (uint8_t)index;
	op->scale = (int8_t)scale;
	op->constant = sum.constant;
	return true;
}

bool sums_express(const struct sums *sums, struct sum sum, struct value_op *op)
{
	if (express_from(sums, sum, WORD_ZERO, (struct sum){ 0 }, op))
		return true;
	for (size_t word = 0; word < SUM_REGISTERS; word++)
		if (sums->registers[word].atom &&
		    express_from(sums, sum, word, sums->registers[word].sum, op))
			return true;
	return false;
}
