#include "plugin/text/table.h"

#include <support/util.h>

enum {
	SIZING_ROWS = 1000,
	MAX_WIDTH = 48, /* a longer cell is rare, and should not widen every row */
	GUTTER = 2,
	PREFETCH_THRESHOLD = 1 << 15, /* a cache with more slots outgrows the processor's cache */
	PREFETCH_BYTES = 4096,        /* how far ahead a large buffer is fetched for writing */
	HELD_ROW = 'r',
	HELD_REMARK = 'm',
	HELD_DETAIL = 'd',
};

/* 32 bytes of text, which is one register with AVX2 and two without. */
typedef char simd_block __attribute__((vector_size(32), aligned(1), may_alias));

static bool is_varying(const struct table *table, unsigned column)
{
	return table->varying >> column & 1;
}

/* Appends a cell in the table's format, with its separator and padding. */
static void finish_cell(const struct table *table, size_t position, const char *value, size_t size,
			struct text *out)
{
	const unsigned id = table->chosen.ids[position];
	const struct column *column = &table->columns[id];
	size_t padding;

	if (table->format == FORMAT_JSON) {
		text_add(out, position ? ",\"" : "{\"");
		text_add(out, column->name);
		text_add(out, column->type == COLUMN_LIST ? "\":[" : size ? "\":" : "\":null");
		text_add_bytes(out, value, size);
		text_add(out, column->type == COLUMN_LIST ? "]" : "");
		return;
	}
	if (!size && (column->type != COLUMN_REMARK || table->format == FORMAT_TSV))
		value = "-", size = 1;
	if (table->format == FORMAT_TSV) {
		text_add_bytes(out, "\t", position > 0);
		text_add_bytes(out, value, size);
		return;
	}
	padding = table->cells[id].width - MIN(table->cells[id].width, text_width(value, size));
	text_add_spaces(out,
			(position ? GUTTER : 0) + (column->type == COLUMN_NUMBER ? padding : 0));
	text_add_bytes(out, value, size);
	text_add_spaces(out, column->type == COLUMN_NUMBER ? 0 : padding);
}

/* Ends a line. Trailing padding is removed, but never from before the offset `floor`. */
static void finish_line(const struct table *table, struct text *out, size_t floor)
{
	while (table->format == FORMAT_TABLE && out->bytes.count > floor &&
	       *vec_last(&out->bytes) == ' ')
		out->bytes.count--;
	text_add(out, table->format == FORMAT_JSON ? "}\n" : "\n");
}

static void write_header(const struct table *table)
{
	struct text *out = &table->output->text;

	for (size_t i = 0; i < table->chosen.count; i++) {
		const struct column *column = &table->columns[table->chosen.ids[i]];
		const char *heading = table->format == FORMAT_TSV ? column->name : column->title;

		finish_cell(table, i, heading, strlen(heading), out);
	}
	finish_line(table, out, 0);
}

void table_begin(struct table *table, struct output *output, enum format format,
		 const struct column *columns, const struct column_choice *chosen, uint64_t varying)
{
	*table =
		(struct table){ .output = output,
				.format = format,
				.columns = columns,
				.chosen = *chosen,
				.max_width = MAX(MAX_WIDTH + GUTTER, host_width(output->host) / 2) -
					     GUTTER,
				.sizing = format == FORMAT_TABLE };
	for (size_t i = 0; i < chosen->count; i++) {
		table->wanted |= UINT64_C(1) << chosen->ids[i];
		table->cells[chosen->ids[i]].width = strlen(columns[chosen->ids[i]].title);
	}
	table->stale = table->varying = varying & table->wanted;
	if (format == FORMAT_TSV)
		write_header(table);
}

static void write_remark(const struct table *table, char type, const char *remark)
{
	const unsigned first = table->chosen.ids[0];
	struct text *out = &table->output->text;

	text_add_spaces(out, table->columns[first].type == COLUMN_NUMBER
				     ? table->cells[first].width + GUTTER
				     : 0);
	text_printf(out, type == HELD_REMARK ? "-- %s --\n" : "    %s\n", remark);
}

/* Fixes the widths of the columns, and writes the header and the rows that were held back. */
static void release_held(struct table *table, bool more_to_come)
{
	const struct column_choice held = table->chosen;
	bool shown[MAX_COLUMNS] = { 0 };
	struct text *out = &table->output->text;
	const char *at = text_string(&table->held),
		   *end = at + (table->held.failed ? 0 : table->held.bytes.count);

	table->sizing = false;
	table->chosen.count = 0;
	for (size_t i = 0; i < held.count; i++) {
		const unsigned id = held.ids[i];

		shown[i] = more_to_come || !((table->dispensable & ~table->filled) >> id & 1);
		if (shown[i])
			table->chosen.ids[table->chosen.count++] = (uint8_t)id;
		if (more_to_come)
			table->cells[id].width =
				MAX(table->cells[id].width, table->columns[id].width);
	}
	if (at < end)
		write_header(table);
	while (at < end) {
		const char type = *at++;

		if (type == HELD_REMARK || type == HELD_DETAIL) {
			write_remark(table, type, at);
			at += strlen(at) + 1;
			continue;
		}
		for (size_t i = 0, position = 0; i < held.count; i++, at += strlen(at) + 1)
			if (shown[i])
				finish_cell(table, position++, at, strlen(at), out);
		finish_line(table, out, 0);
	}
	out->failed |= table->held.failed;
	text_free(&table->held);
}

void table_end(struct table *table)
{
	if (table->sizing)
		release_held(table, false);
	for (size_t i = 0; i < MAX_COLUMNS; i++) {
		table->output->text.failed |=
			table->cells[i].value.failed || table->cells[i].finished.failed;
		text_free(&table->cells[i].value);
		text_free(&table->cells[i].finished);
	}
	table->output->text.failed |= table->scratch.failed;
	text_free(&table->scratch);
	row_cache_free(&table->cache);
	output_flush(table->output);
}

struct text *table_cell(struct table *table, unsigned column)
{
	if (!table_wants(table, column))
		return NULL;
	table->stale |= table->varying & UINT64_C(1) << column;
	text_clear(&table->cells[column].value);
	return &table->cells[column].value;
}

static void add_escaped(const struct table *table, struct text *cell, const char *text)
{
	/*
	 * A spreadsheet would evaluate such a cell, and a CSV reader would look for the next quote.
	 */
	if (table->format == FORMAT_TSV && !cell->bytes.count && *text &&
	    strchr("=+-@\"'", *text) && strcmp(text, "-") != 0)
		text_printf(cell, "\\x%02x", *text++);
	(table->format == FORMAT_JSON ? text_add_json_string : text_add_printable)(cell, text);
}

void table_text(struct table *table, unsigned column, const char *text)
{
	struct text *cell = table_cell(table, column);

	if (cell && text && *text)
		add_escaped(table, cell, text);
}

void table_append(struct table *table, unsigned column, const char *item)
{
	struct text *cell = &table->cells[column].value;

	if (!table_wants(table, column))
		return;
	if (cell->bytes.count)
		text_add(cell, table->format == FORMAT_JSON ? "," : "; ");
	add_escaped(table, cell, item);
}

/* An address is a string in JSON, because a JSON number cannot hold 64 bits. */
void table_address(struct table *table, unsigned column, uint64_t address)
{
	struct text *cell = table_cell(table, column);

	if (!cell)
		return;
	text_add_bytes(cell, "\"", table->format == FORMAT_JSON);
	text_add_hex(cell, address);
	text_add_bytes(cell, "\"", table->format == FORMAT_JSON);
}

void table_number(struct table *table, unsigned column, uint64_t number)
{
	struct text *cell = table_cell(table, column);

	if (cell)
		text_add_decimal(cell, number);
}

static void clear_cells(struct table *table)
{
	for (size_t i = 0; i < table->chosen.count; i++)
		if (!is_varying(table, table->chosen.ids[i]))
			text_clear(&table->cells[table->chosen.ids[i]].value);
}

static void count_held(struct table *table)
{
	if (++table->held_rows == SIZING_ROWS)
		release_held(table, true);
}

static void hold_row(struct table *table)
{
	text_add_bytes(&table->held, &(char){ HELD_ROW }, 1);
	for (size_t i = 0; i < table->chosen.count; i++) {
		struct cell *cell = &table->cells[table->chosen.ids[i]];
		const char *value = text_string(&cell->value);
		const size_t size = strlen(value), width = text_width(value, size);

		text_add_bytes(&table->held, value, size + 1);
		cell->width = MAX(cell->width, MIN(width, table->max_width));
		table->filled |= (uint64_t)(size > 0) << table->chosen.ids[i];
	}
	count_held(table);
}

static void finish_value(const struct table *table, size_t position, struct text *out)
{
	const struct text *value = &table->cells[table->chosen.ids[position]].value;

	finish_cell(table, position, value->bytes.items, value->bytes.count, out);
}

void table_end_row(struct table *table)
{
	if (table->sizing) {
		hold_row(table);
	} else {
		for (size_t i = 0; i < table->chosen.count; i++)
			finish_value(table, i, &table->output->text);
		finish_line(table, &table->output->text, 0);
	}
	clear_cells(table);
	output_pace(table->output);
}

void table_end_cached_row(struct table *table, const struct row_key *key)
{
	struct cached_row row = { .key = *key };
	struct text *scratch = &table->scratch;
	size_t last_hole = 0;

	text_clear(scratch);
	for (size_t i = 0; !table->sizing && i < table->chosen.count; i++) {
		if (is_varying(table, table->chosen.ids[i])) {
			last_hole = scratch->bytes.count;
			row.hole_columns[row.hole_count] = table->chosen.ids[i];
			row.hole_offsets[row.hole_count++] = (uint16_t)last_hole;
		} else {
			finish_value(table, i, scratch);
		}
	}
	finish_line(table, scratch, last_hole);
	if (table->sizing || scratch->failed || !row_cache_add(&table->cache, row, scratch) ||
	    !table_repeat(table, key))
		table_end_row(table);
	clear_cells(table);
}

static void finish_varying_cells(struct table *table)
{
	table->varying_size = 0;
	for (size_t i = 0; i < table->chosen.count; i++) {
		struct text *finished = &table->cells[table->chosen.ids[i]].finished;

		if (table->stale >> table->chosen.ids[i] & 1) {
			text_clear(finished);
			finish_value(table, i, finished);
			table->output->text.failed |= !text_room(finished, sizeof(simd_block));
		}
		table->varying_size += finished->bytes.count;
	}
	table->stale = 0;
}

#define INLINE static inline __attribute__((always_inline))

/*
 * Copies whole strides, so both buffers need room past their end. Most text fits in one stride,
 * which makes the loop's branch predictable.
 */
INLINE char *copy(char *to, const char *from, size_t size, size_t stride)
{
	size_t done = 0;

	do {
#pragma GCC unroll 4
		for (size_t i = 0; i < stride; i += sizeof(simd_block))
			*(simd_block *)(to + done + i) = *(const simd_block *)(from + done + i);
	} while (unlikely((done += stride) < size));
	return to + size;
}

/* `varying` is the cell for every hole, or NULL if each column has its own. */
INLINE char *copy_row(const struct table *table, const struct text *varying, const char *texts,
		      const struct cached_row *row, char *at)
{
	const char *text = texts + row->offset;
	size_t done = 0;

	for (size_t i = 0; i < row->hole_count; done = row->hole_offsets[i++]) {
		const struct text *cell =
			varying ? varying : &table->cells[row->hole_columns[i]].finished;

		at = copy(at, text + done, row->hole_offsets[i] - done, COPY_STRIDE);
		at = copy(at, cell->bytes.items, cell->bytes.count, sizeof(simd_block));
	}
	return copy(at, text + done, row->size - done, COPY_STRIDE);
}

struct found_rows {
	const struct cached_row *rows[MAX_REPEATED];
	size_t count;
	size_t size; /* without their varying cells */
};

/*
 * Rows are prefetched, looked up and copied in separate loops, so that the cache misses of several
 * rows overlap.
 */
INLINE void find_rows(const struct table *table, const struct row_key *keys, size_t count,
		      struct found_rows *found)
{
	const struct row_cache cache = { table->cache.slots, .mask = table->cache.mask };
	const char *texts = table->cache.text.bytes.items;
	size_t done = 0, size = 0;

	for (size_t i = 0; cache.mask > PREFETCH_THRESHOLD && i < count; i++)
		__builtin_prefetch(&cache.slots[row_cache_first_slot(&cache, &keys[i])]);
	for (; cache.slots && done < count &&
	       (found->rows[done] = row_cache_find(&cache, &keys[done]));
	     done++) {
		__builtin_prefetch(texts + found->rows[done]->offset);
		size += found->rows[done]->size;
	}
	found->count = done;
	found->size = size;
}

INLINE size_t repeat_rows(struct table *table, const struct row_key *keys, size_t count)
{
	const char *texts = table->cache.text.bytes.items;
	struct text *out = &table->output->text;
	struct found_rows found;
	char *at;

	find_rows(table, keys, count, &found);
	if (unlikely(!found.count))
		return 0;
	if (unlikely(table->stale))
		finish_varying_cells(table);
	at = text_room(out, found.size + found.count * table->varying_size + COPY_STRIDE);
	if (unlikely(!at || out->failed))
		return found.count;
	for (size_t i = 0, rows = found.count; i < rows; i++)
		at = copy_row(table, NULL, texts, found.rows[i], at);
	out->bytes.count = (size_t)(at - out->bytes.items);
	output_pace(table->output);
	return found.count;
}

__attribute__((target("avx2"))) static size_t
repeat_rows_with_avx2(struct table *table, const struct row_key *keys, size_t count)
{
	return repeat_rows(table, keys, count);
}

size_t table_repeat_rows(struct table *table, const struct row_key *keys, size_t count)
{
	return __builtin_cpu_supports("avx2") ? repeat_rows_with_avx2(table, keys, count)
					      : repeat_rows(table, keys, count);
}

void table_finish_cell(const struct table *table, unsigned column, const struct text *value,
		       struct text *cell)
{
	size_t position = 0;

	while (table->chosen.ids[position] != column)
		position++;
	text_clear(cell);
	finish_cell(table, position, value->bytes.items, value->bytes.count, cell);
	cell->failed |= !text_room(cell, sizeof(simd_block)) || value->failed;
}

INLINE size_t copy_rows(const struct table *table, const struct row_key *keys, size_t count,
			const struct row_copies *copies)
{
	const struct row_copies own = *copies;
	const char *texts = table->cache.text.bytes.items;
	struct found_rows found;
	char *at, *first;

	find_rows(table, keys, count, &found);
	at = text_room(own.text, found.size + found.count * own.varying->bytes.count + COPY_STRIDE);
	if (unlikely(!at || own.varying->failed))
		return 0;
	first = own.text->bytes.items;
	for (size_t i = 0, rows = found.count; i < rows; i++) {
		__builtin_prefetch(at + PREFETCH_BYTES, 1);
		__builtin_prefetch(at + PREFETCH_BYTES + COPY_STRIDE / 2, 1);
		own.starts[i] = (uint32_t)(at - first);
		at = copy_row(table, own.varying, texts, found.rows[i], at);
	}
	own.text->bytes.count = (size_t)(at - first);
	return found.count;
}

__attribute__((target("avx2"))) static size_t copy_rows_with_avx2(const struct table *table,
								  const struct row_key *keys,
								  size_t count,
								  const struct row_copies *copies)
{
	return copy_rows(table, keys, count, copies);
}

size_t table_copy_rows(const struct table *table, const struct row_key *keys, size_t count,
		       const struct row_copies *copies)
{
	return __builtin_cpu_supports("avx2") ? copy_rows_with_avx2(table, keys, count, copies)
					      : copy_rows(table, keys, count, copies);
}

static void add_remark(struct table *table, char type, const char *remark)
{
	struct text *scratch = &table->scratch;

	clear_cells(table);
	text_clear(scratch);
	text_add_printable(scratch, remark);
	if (!table->sizing) {
		write_remark(table, type, output_string(table->output, scratch));
		output_pace(table->output);
		return;
	}
	text_printf(&table->held, "%c%s%c", type, text_string(scratch), '\0');
	count_held(table);
}

void table_remark(struct table *table, const char *remark)
{
	add_remark(table, HELD_REMARK, remark);
}

void table_detail(struct table *table, const char *detail)
{
	add_remark(table, HELD_DETAIL, detail);
}
