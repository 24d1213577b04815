#include "plugin/rankings/columns.h"

#include "plugin/view/place_text.h"
#include "plugin/view/source_text.h"

#include <btplug/settle.h>
#include <support/util.h>

_Static_assert((int)FIELD_NONE <= (int)MAX_COLUMNS, "a table has a bit for each column");

const struct column fields[FIELD_NONE] = {
	[FIELD_RANK] = { "rank", "Rank", COLUMN_NUMBER, 0 },
	[FIELD_PERCENT] = { "percent", "Percent", COLUMN_NUMBER, 0 },
	[FIELD_COMM] = { "comm", "Comm", COLUMN_TEXT, 0 },
	[FIELD_DSO] = { "dso", "Binary", COLUMN_TEXT, 0 },
	[FIELD_TO_DSO] = { "to_dso", "To binary", COLUMN_TEXT, 0 },
	[FIELD_START] = { "start", "Start", COLUMN_TEXT, 0 },
	[FIELD_END] = { "end", "End", COLUMN_TEXT, 0 },
	[FIELD_FROM] = { "from", "From address", COLUMN_TEXT, 0 },
	[FIELD_TO] = { "to", "To address", COLUMN_TEXT, 0 },
	[FIELD_IP] = { "ip", "Address", COLUMN_TEXT, 0 },
	[FIELD_SYM] = { "sym", "Symbol", COLUMN_TEXT, 0 },
	[FIELD_SCOPED_SYM] = { "scoped_sym", "Symbol", COLUMN_TEXT, 0 },
	[FIELD_FROM_SYM] = { "from_sym", "From", COLUMN_TEXT, 0 },
	[FIELD_TO_SYM] = { "to_sym", "To", COLUMN_TEXT, 0 },
	[FIELD_CALLER] = { "caller", "Caller", COLUMN_TEXT, 0 },
	[FIELD_INLINED_IN] = { "inlined_in", "Inlined in", COLUMN_REMARK, 0 },
	[FIELD_SOURCE] = { "source", "Source", COLUMN_TEXT, 0 },
	[FIELD_KIND] = { "kind", "Kind", COLUMN_TEXT, 0 },
	[FIELD_COUNT] = { "count", "Count", COLUMN_NUMBER, 0 },
	[FIELD_INSNS] = { "insns", "Insns", COLUMN_NUMBER, 0 },
	[FIELD_ABORTED] = { "aborted", "Aborted", COLUMN_NUMBER, 0 },
	[FIELD_TARGET_PERCENT] = { "target_percent", "Target%", COLUMN_NUMBER, 0 },
	[FIELD_TAKEN] = { "taken", "Branch%", COLUMN_NUMBER, 0 },
	[FIELD_MISPRED] = { "mispred", "Mispred%", COLUMN_NUMBER, 0 },
	[FIELD_MISPREDICTS] = { "mispredicts", "Mispredicts", COLUMN_NUMBER, 0 },
	[FIELD_CYCLES] = { "cycles", "Cycles", COLUMN_NUMBER, 0 },
	[FIELD_CYCLES_MEAN] = { "cycles_mean", "Cycles", COLUMN_NUMBER, 0 },
	[FIELD_CYCLES_MEDIAN] = { "cycles_median", "Median", COLUMN_NUMBER, 0 },
	[FIELD_CYCLES_MAX] = { "cycles_max", "Max", COLUMN_NUMBER, 0 },
	[FIELD_IPC] = { "ipc", "IPC", COLUMN_NUMBER, 0 },
	[FIELD_TIMED] = { "timed", "Timed", COLUMN_NUMBER, 0 },
	[FIELD_ESTIMATED] = { "estimated", "Estimated", COLUMN_NUMBER, 0 },
	[FIELD_SATURATED] = { "saturated", "Saturated", COLUMN_NUMBER, 0 },
	[FIELD_NS] = { "ns", "ns", COLUMN_NUMBER, 0 },
	[FIELD_NS_MEAN] = { "ns_mean", "Mean ns", COLUMN_NUMBER, 0 },
	[FIELD_WRONG_PATH] = { "wrong_path", "WrongPath", COLUMN_NUMBER, 0 },
	[FIELD_SPEC] = { "spec", "Spec W/N/C", COLUMN_TEXT, 0 },
	[FIELD_SPEC_WRONG_PATH] = { "spec_wrong_path", "SpecWrong", COLUMN_NUMBER, 0 },
	[FIELD_NON_SPEC_CORRECT_PATH] = { "non_spec_correct_path", "NonSpec", COLUMN_NUMBER, 0 },
	[FIELD_SPEC_CORRECT_PATH] = { "spec_correct_path", "SpecCorrect", COLUMN_NUMBER, 0 },
	[FIELD_DEPTH] = { "depth", "Depth", COLUMN_NUMBER, 0 },
	[FIELD_ITERATIONS] = { "iterations", "Iterations", COLUMN_NUMBER, 0 },
	[FIELD_CYCLES_PER_ITERATION] = { "cycles_per_iteration", "Cyc/iter", COLUMN_NUMBER, 0 },
	[FIELD_TRIPS_MEAN] = { "trips_mean", "Mean trips", COLUMN_NUMBER, 0 },
	[FIELD_TRIPS_MEDIAN] = { "trips_median", "Median trips", COLUMN_NUMBER, 0 },
	[FIELD_TRIPS_MIN] = { "trips_min", "Min trips", COLUMN_NUMBER, 0 },
	[FIELD_TRIPS_MAX] = { "trips_max", "Max trips", COLUMN_NUMBER, 0 },
	[FIELD_TRIPS] = { "trips", "Trips", COLUMN_LIST, 0 },
	[FIELD_PATH] = { "path", "Path", COLUMN_TEXT, 0 },
	[FIELD_BLOCKS] = { "blocks", "Blocks", COLUMN_LIST, 0 },
	[FIELD_LINES] = { "lines", "Lines", COLUMN_LIST, 0 },
	[FIELD_DECISIONS] = { "decisions", "Decisions", COLUMN_LIST, 0 },
	[FIELD_IS_TARGET] = { "is_target", "Target", COLUMN_NUMBER, 0 },
	[FIELD_ASM] = { "asm", "Instruction", COLUMN_TEXT, 0 },
	[FIELD_TEXT] = { "text", "Text", COLUMN_REMARK, 0 },
	[FIELD_TOTAL_PERCENT] = { "total_percent", "Total%", COLUMN_NUMBER, 0 },
	[FIELD_TOTAL_INSNS] = { "total_insns", "Total insns", COLUMN_NUMBER, 0 },
	[FIELD_TOTAL_CYCLES] = { "total_cycles", "Total cycles", COLUMN_NUMBER, 0 },
	[FIELD_TOTAL_NS] = { "total_ns", "Total ns", COLUMN_NUMBER, 0 },
	[FIELD_CALL] = { "call", "Call", COLUMN_NUMBER, 0 },
	[FIELD_TID] = { "tid", "Tid", COLUMN_NUMBER, 0 },
	[FIELD_OFF_NS] = { "off_ns", "Off ns", COLUMN_NUMBER, 0 },
	[FIELD_NOTE] = { "note", "Note", COLUMN_REMARK, 0 },
};

bool recording_fills(const struct bt_summary *summary, enum field field)
{
	if ((field >= FIELD_CYCLES && field <= FIELD_SATURATED) ||
	    field == FIELD_CYCLES_PER_ITERATION || field == FIELD_TOTAL_CYCLES)
		return summary->has_cycles;
	if (field == FIELD_NS || field == FIELD_NS_MEAN || field == FIELD_TOTAL_NS ||
	    field == FIELD_OFF_NS)
		return bt_has_durations(summary);
	if (field >= FIELD_WRONG_PATH && field <= FIELD_SPEC_CORRECT_PATH)
		return summary->has_speculation;
	if (field == FIELD_MISPRED || field == FIELD_MISPREDICTS)
		return summary->has_prediction;
	return true;
}

bool is_blank(const struct value *value, enum field field)
{
	if (value->type == VALUE_REAL)
		return field == FIELD_PERCENT && value->real <= 0;
	return value->type == VALUE_UNKNOWN ||
	       (value->type == VALUE_COUNT && field != FIELD_COUNT && !value->count);
}

struct value cycles_value(const struct bt_cost *cost, struct value value)
{
	if (cost->saturated || cost->estimated)
		value.mark = cost->saturated ? '>' : '~';
	return cost->timed ? value : NO_VALUE;
}

struct value ipc_value(const struct bt_cost *cost, double insns, double cycles)
{
	struct value ipc = cycles_value(cost, ratio_value(insns, cycles, 2));

	if (cost->saturated)
		ipc.mark = '<';
	return ipc;
}

static struct value time_value(struct value value)
{
	value.mark = '~';
	return value;
}

struct value cost_value(const struct bt_cost *cost, enum field field)
{
	switch (field) {
	case FIELD_CYCLES:
		return cycles_value(cost, count_value(cost->cycles));
	case FIELD_CYCLES_MEAN:
		return cycles_value(cost,
				    ratio_value((double)cost->cycles, (double)cost->timed, 1));
	case FIELD_IPC:
		return ipc_value(cost, (double)cost->insns, (double)cost->cycles);
	case FIELD_CYCLES_MAX:
		return cycles_value(cost, count_value(cost->max_cycles));
	case FIELD_NS:
		return time_value(count_if(cost->clocked, cost->nanoseconds));
	case FIELD_NS_MEAN:
		return time_value(ratio_value((double)cost->nanoseconds, (double)cost->clocked, 1));
	case FIELD_TIMED:
		return count_value(cost->timed);
	case FIELD_ESTIMATED:
		return count_value(cost->estimated);
	case FIELD_SATURATED:
		return count_value(cost->saturated);
	default:
		return NO_VALUE;
	}
}

struct value weight_value(const struct bt_counts *counts, const struct bt_cost *cost,
			  uint64_t insns)
{
	struct value share = percent_value(cost->cycles, counts->cycles);

	if (!counts->cycles)
		return percent_value(insns, counts->insns);
	share.mark = cost->estimated ? '~' : '\0';
	return cost->timed ? share : NO_VALUE;
}

struct value symbol_value(struct text *scratch, const struct bt_place *place, bool for_people)
{
	struct bt_location location = bt_space_locate(place->space, place->address);

	text_clear(scratch);
	/* Show a file offset even if the binary is missing. A kernel address is shown as it is. */
	location.has_code = location.binary && !(place->link_address >> 63);
	location.link_address = place->link_address;
	if (for_people)
		text_add_place_within(scratch, &location, place->address, SIZE_MAX);
	else
		text_add_symbol(scratch, &location);
	return text_value(text_string(scratch));
}

struct value function_value(struct text *scratch, const struct bt_place *place, bool for_people)
{
	return for_people ? symbol_value(scratch, place, true)
			  : text_value(bt_space_locate(place->space, place->address).symbol);
}

struct value line_value(struct text *scratch, const struct bt_line *line, bool for_people)
{
	text_clear(scratch);
	if (for_people && line->file) {
		text_add_plain_source_path(scratch, line);
		text_add(scratch, ":");
		text_add_decimal(scratch, line->number);
	} else {
		text_add_line_field(scratch, line);
	}
	return text_value(text_string(scratch));
}

struct value place_value(struct text *scratch, const struct bt_place *place, enum field field,
			 bool for_people)
{
	struct bt_line line;

	switch (field) {
	case FIELD_DSO:
	case FIELD_TO_DSO:
		return text_value(for_people && place->binary ? base_name(place->binary)
							      : place->binary);
	case FIELD_SOURCE:
		line = bt_space_line(place->space, place->address);
		return line_value(scratch, &line, for_people);
	case FIELD_SYM:
		return function_value(scratch, place, for_people);
	default:
		return NO_VALUE;
	}
}
