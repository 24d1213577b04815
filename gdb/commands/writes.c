#include "gdb/commands/writes.h"

#include "gdb/commands/navigate.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/replay/moments.h"
#include "gdb/replay/stop_reply.h"
#include "gdb/session/histories.h"
#include "gdb/session/last_listing.h"
#include "gdb/session/query.h"
#include "gdb/session/replay_state.h"
#include "gdb/session/values.h"
#include "plugin/text/table.h"
#include "plugin/view/place_text.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	SHOWN_BYTES = 8 /* of a structure or an array */
};

enum value_style {
	STYLE_SIGNED,
	STYLE_UNSIGNED,
	STYLE_POINTER,
	STYLE_FLOAT,
	STYLE_BYTES,
};

struct watched_place {
	struct bt_memory_range range;
	enum value_style style;
};

/* A write, and the part of the place that its row shows. */
struct row {
	struct bt_write write; /* without its bytes */
	uint32_t offset;
	uint32_t size; /* of the changed part, which may be longer than what is kept of it */
	struct shown_bytes {
		uint8_t bytes[SHOWN_BYTES];
		bool is_known;
	} before, after;
};

typedef VEC(struct row) row_list;

enum cell_id {
	CELL_ROW,
	CELL_TID,
	CELL_FUNCTION,
	CELL_SOURCE,
	CELL_OFFSET,
	CELL_OLD,
	CELL_NEW,
	CELL_WRITER,
	CELL_END,
};

static const struct column columns[CELL_END] = {
	[CELL_ROW] = { "row", "#", COLUMN_NUMBER, 0 },
	[CELL_TID] = { "tid", "Tid", COLUMN_NUMBER, 0 },
	[CELL_FUNCTION] = { "function", "Function", COLUMN_TEXT, 0 },
	[CELL_SOURCE] = { "source", "Source", COLUMN_TEXT, 0 },
	[CELL_OFFSET] = { "offset", "Offset", COLUMN_NUMBER, 0 },
	[CELL_OLD] = { "old", "Old", COLUMN_TEXT, 0 },
	[CELL_NEW] = { "new", "New", COLUMN_TEXT, 0 },
	[CELL_WRITER] = { "writer", "Written by", COLUMN_REMARK, 0 },
};

struct writes_settings {
	uint64_t limit;
	enum format format;
};

static const char *const formats[] = {
	[FORMAT_TABLE] = "table", [FORMAT_TSV] = "tsv", [FORMAT_JSON] = "json"
};

static const struct option_spec options[] = {
	{ "-n", NULL, "N", "list only the last N writes",
	  OPTION_NUMBER(struct writes_settings, limit, 1, UINT64_MAX) },
	{ "--format", NULL, "FORMAT", "table, tsv or json",
	  OPTION_CHOICE(struct writes_settings, format, formats) },
	{ 0 },
};

/* `type` is what ptype prints, such as "type = unsigned int\n". */
static enum value_style style_of(const char *type, uint64_t size)
{
	const char *body_end = strrchr(type, '}'), *tail = body_end ? body_end : type;

	if (size > sizeof(uint64_t) || size & (size - 1) ||
	    (strchr(tail, '[') && !strstr(tail, "(*)")))
		return STYLE_BYTES;
	if (strchr(tail, '*'))
		return STYLE_POINTER;
	if (body_end)
		return starts_with(type, "type = enum") ? STYLE_SIGNED : STYLE_BYTES;
	if (size >= sizeof(float) && !strstr(type, "complex") &&
	    (strstr(type, "= f") || strstr(type, " float") || strstr(type, " double")))
		return STYLE_FLOAT;
	return strstr(type, " u") ? STYLE_UNSIGNED : STYLE_SIGNED;
}

/* Appends the arguments from index `first` on, as they were typed. */
static void add_arguments(struct text *text, const char *input, size_t first)
{
	for (size_t i = 0, length; *input; i++, input += length + (input[length] != '\0')) {
		length = strcspn(input, "\n");
		if (i >= first)
			text_printf(text, " %.*s", (int)length, input);
	}
}

static bool evaluate_place(const struct call *call, struct watched_place *place)
{
	struct text *script = &call->reply->script;
	AUTO_FREE struct text type = { 0 };

	text_add(script, "set $_btplug_place = 0x0\n");
	query_begin_attempt(call, script, true);
	text_add(script, "set $_btplug_place = &(");
	add_arguments(script, call->input, call->words.count - call->operand_count);
	text_add(script, " )\n");
	place->range.address = query_value(call, "$_btplug_place");
	if (!place->range.address) {
		call_usage_error(call, "the expression must name a place in memory");
		return false;
	}
	place->range.size = query_value(call, "sizeof(*$_btplug_place)");
	query_output(call, "with language c -- ptype *$_btplug_place", &type);
	place->style = style_of(text_string(&type), place->range.size);
	if (place->range.size && place->range.size <= MAX_WATCHED_BYTES &&
	    place->range.address + place->range.size > place->range.address)
		return !reply_is_cancelled(call->reply);
	call_usage_error(call, "the place must have from 1 byte to 64 MiB");
	return false;
}

static bool is_unchanged(const struct bt_write *write, size_t offset)
{
	return write->before.known[offset] == write->after.known[offset] &&
	       write->before.bytes[offset] == write->after.bytes[offset];
}

static struct shown_bytes keep_bytes(struct bt_bytes all, const struct row *row)
{
	const size_t size = MIN(row->size, SHOWN_BYTES);
	struct shown_bytes shown = { .is_known = !memchr(all.known + row->offset, false, size) };

	memcpy(shown.bytes, all.bytes + row->offset, size);
	return shown;
}

static struct row row_of(const struct bt_write *write, const struct watched_place *place)
{
	struct row row = { .write = *write, .size = (uint32_t)place->range.size };

	for (; place->style == STYLE_BYTES && row.size && is_unchanged(write, row.offset);
	     row.size--)
		row.offset++;
	while (place->style == STYLE_BYTES && row.size &&
	       is_unchanged(write, row.offset + row.size - 1))
		row.size--;
	row.before = keep_bytes(write->before, &row);
	row.after = keep_bytes(write->after, &row);
	return row;
}

/* Collects the rows, newest first. */
static bool find_rows(const struct call *call, struct bt_values *values,
		      const struct watched_place *place, uint64_t limit, row_list *rows)
{
	const struct bt_write_search search = { .direction = BT_BACKWARD,
						.ranges = &place->range,
						.range_count = 1,
						.progress = call->host->progress,
						.context = call->host->context };
	const uint64_t moment = bt_values_moment(values);
	enum bt_write_found found = BT_WRITE_FOUND;
	const char *problem = NULL;
	struct bt_write write;

	bt_values_restore(values, BT_MOMENT_END);
	while (!problem && rows->count < limit && call->host->progress(call->host->context, 0, 0) &&
	       (found = bt_values_find_write(values, &search, &write)) == BT_WRITE_FOUND)
		problem = vec_push(rows, row_of(&write, place)) ? NULL : "out of memory";
	bt_values_restore(values, moment);
	problem = problem ? problem : bt_values_failure(values);
	if (problem)
		host_tell(call->host, "%s", problem);
	return !problem && found != BT_WRITE_INTERRUPTED && !reply_is_cancelled(call->reply);
}

static void add_value(struct text *cell, const struct shown_bytes *shown, uint32_t size,
		      enum value_style style)
{
	const unsigned unused_bits = 8 * (SHOWN_BYTES - MIN(size, SHOWN_BYTES));
	union {
		uint64_t word;
		float single;
		double real;
	} value;

	if (!cell || !shown->is_known)
		return;
	memcpy(&value, shown->bytes, sizeof(value));
	switch (style) {
	case STYLE_SIGNED:
		text_printf(cell, "%" PRId64, (int64_t)(value.word << unused_bits) >> unused_bits);
		break;
	case STYLE_UNSIGNED:
		text_add_decimal(cell, value.word);
		break;
	case STYLE_POINTER:
		text_add_hex(cell, value.word);
		break;
	case STYLE_FLOAT:
		if (size == sizeof(float))
			text_printf(cell, "%.9g", value.single);
		else
			text_printf(cell, "%.17g", value.real);
		break;
	case STYLE_BYTES:
		for (size_t i = 0; i < MIN(size, SHOWN_BYTES); i++)
			text_printf(cell, i ? " %02x" : "%02x", shown->bytes[i]);
		text_add(cell, !size ? "unchanged" : size > SHOWN_BYTES ? " ..." : "");
		break;
	}
}

static void put_code_place(struct table *table, struct bt_index *index, struct bt_position position)
{
	const struct bt_point point = bt_index_point(index, position);
	const struct bt_line line = bt_space_line(point.space, point.address);
	const char *inlined = bt_space_inlined(point.space, point.address);
	const struct bt_location location = bt_space_locate(point.space, point.address);
	const char *name = inlined ? inlined : location.symbol;
	struct text *text = &table->scratch;

	text_clear(text);
	if (!name)
		text_add_place(text, &location, point.address);
	else if (table->format == FORMAT_TABLE)
		text_add_brief_name(text, name);
	else
		text_add(text, name);
	table_text(table, CELL_FUNCTION, output_string(table->output, text));
	text_clear(text);
	text_add_line(text, &line);
	table_text(table, CELL_SOURCE, output_string(table->output, text));
}

static void put_row(struct table *table, struct bt_index *index, const struct row *row,
		    size_t number, enum value_style style)
{
	const struct bt_write *write = &row->write;

	text_printf(table_cell(table, CELL_ROW), "-%zu", number);
	if (write->position.thread != BT_ANY_THREAD)
		table_number(table, CELL_TID,
			     (uint64_t)bt_index_thread(index, write->position.thread)->tid);
	if (write->has_position)
		put_code_place(table, index, write->position);
	if (style == STYLE_BYTES && row->size)
		table_number(table, CELL_OFFSET, row->offset);
	add_value(table_cell(table, CELL_OLD), &row->before, row->size, style);
	add_value(table_cell(table, CELL_NEW), &row->after, row->size, style);
	text_add_writer(table_cell(table, CELL_WRITER), write);
	table_end_row(table);
}

static bool print_rows(const struct call *call, const row_list *rows, enum value_style style,
		       enum format format)
{
	struct output output = { .host = call->host };
	struct column_choice chosen = { 0 };
	struct table table;
	bool ok;

	for (unsigned id = 0; id < CELL_END; id++)
		if (id != CELL_OFFSET || style == STYLE_BYTES || format != FORMAT_TABLE)
			chosen.ids[chosen.count++] = (uint8_t)id;
	table_begin(&table, &output, format, columns, &chosen, 0);
	table.dispensable = 1 << CELL_WRITER;
	for (size_t number = rows->count; number && output_is_open(&output); number--)
		put_row(&table, call->histories->index, &rows->items[number - 1], number, style);
	table_end(&table);
	output_flush(&output);
	ok = reply_check_text(call->reply, &output.text);
	text_free(&output.text);
	return ok;
}

static bool remember_rows(const struct call *call, const row_list *rows)
{
	struct last_listing *listing = call->listing;

	listing_begin_positions(listing, "btrace-writes", "lies in a gap of the history",
				call->histories->index_version);
	vec_each(row, rows) {
		struct bt_position position = row->write.position;

		position.thread = row->write.has_position ? position.thread : BT_ANY_THREAD;
		call->reply->script.failed |= !vec_push(&listing->positions, position);
	}
	return !call->reply->script.failed;
}

static enum status list_writes(const struct call *call, struct bt_values *values,
			       const struct writes_settings *settings)
{
	struct watched_place place;
	row_list rows = { 0 };
	bool ok = evaluate_place(call, &place) &&
		  find_rows(call, values, &place, settings->limit, &rows) &&
		  remember_rows(call, &rows);

	if (ok && !rows.count)
		host_tell(call->host, "the log of values has no write to that place.");
	else if (ok)
		ok = print_rows(call, &rows, place.style, settings->format);
	if (ok && rows.count < settings->limit && bt_values_summary(values)->has_dropped)
		host_tell(call->host, "older writes may have left the log. " ENLARGE_LOG);
	vec_free(&rows);
	return ok ? STATUS_OK : STATUS_UNUSABLE;
}

/* An expression has its recorded address only in the replay, or in the recorded process itself. */
static bool has_recorded_addresses(const struct call *call)
{
	return (replay_is_active(call->replay) &&
		!query_value(call, "$_inferior - $_btplug_inferior")) ||
	       (call->histories->shows_live && histories_live_thread(call) != BT_NO_ID);
}

static enum status repeat_in_replay(const struct call *call, struct bt_position position)
{
	struct text *followup = &call->reply->followup_script;
	enum status status = STATUS_OK;

	if (replay_is_active(call->replay))
		replay_select_inferior(followup);
	else
		status = replay_goto(call, position);
	text_add(followup, call->name);
	add_arguments(followup, call->input, 0);
	text_add(followup, "\n");
	return status;
}

static enum status run_writes(struct call *call)
{
	struct writes_settings settings = { UINT64_MAX, FORMAT_TABLE };
	struct replay *replay = &call->replay->stub.replay;
	struct bt_values *values;
	struct bt_position at;
	enum status status;

	if (!call_parse_options(call, options, &settings, OPTIONS_COME_FIRST))
		return STATUS_USAGE;
	if (!call->operand_count)
		return call_usage_error(call, "name a variable, or another place in memory");
	if (!current_position(call, &at))
		return STATUS_UNUSABLE;
	if (!values_are_recorded(call, at)) {
		host_tell(call->host, "this history has no values. " GET_VALUES);
		return STATUS_UNUSABLE;
	}
	if (!has_recorded_addresses(call))
		return repeat_in_replay(call, at);
	if (replay_is_active(call->replay)) {
		replay_renew_values(call);
		if (replay->values)
			return list_writes(call, replay->values, &settings);
		host_tell(call->host, "this replay has no values");
		return STATUS_UNUSABLE;
	}
	values = values_open(call, at);
	status = values ? list_writes(call, values, &settings) : STATUS_UNUSABLE;
	bt_values_free(values);
	return status;
}

const struct command writes_command = {
	"btrace-writes", run_writes,
	"List every recorded write to a place in memory, newest last.\n"
	"Usage: btrace-writes [-n N] [--format table|tsv|json] EXPRESSION\n\n"
	"The place is where EXPRESSION is in the selected frame, as for watch -l. Each row has the\n"
	"thread, function and line that wrote, and the old and new value; of a structure or an array,\n"
	"the bytes that changed. btrace-goto ROW goes to a write. -n lists only the last N.\n"
	"It needs a history with values: see help btrace-run.\n\n"
	"Example: btrace-writes node->next\n",
	.needs_recording = true
};
