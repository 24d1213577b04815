/* The dump view: a row for each record, branch stack entry and PT packet in the file. */
#include "plugin/info/views.h"

#include <btplug/dump.h>
#include <support/util.h>

enum {
	OFFSET,
	SIZE,
	LAYER,
	NAME,
	DETAIL,
};

static const struct column columns[] = {
	[OFFSET] = { "offset", "Offset", COLUMN_TEXT, 10 },
	[SIZE] = { "size", "Size", COLUMN_NUMBER, 5 },
	[LAYER] = { "layer", "Layer", COLUMN_TEXT, 6 },
	[NAME] = { "name", "Name", COLUMN_TEXT, 15 },
	[DETAIL] = { "detail", "Detail", COLUMN_REMARK, 0 },
};

struct dump {
	struct table table;
	uint64_t rows_left;
};

static bool add_row(void *context, const struct bt_dump_row *row)
{
	static const char *const layers[] = { "record", "entry", "packet" };
	struct dump *dump = context;
	struct table *table = &dump->table;

	if (!dump->rows_left--)
		return false;
	table_address(table, OFFSET, row->offset);
	table_number(table, SIZE, row->size);
	table_text(table, LAYER, layers[row->layer]);
	table_text(table, NAME, row->name);
	table_text(table, DETAIL, row->detail);
	table_end_row(table);
	return output_is_open(table->output);
}

enum status view_dump(struct job *job)
{
	static const struct column_choice all = { { OFFSET, SIZE, LAYER, NAME, DETAIL },
						  ARRAY_SIZE(columns) };
	struct dump dump = { .rows_left =
				     job->request->has_limit ? job->request->limit : UINT64_MAX };
	struct column_choice chosen = all;

	if (!job_choose_columns(job, columns, &all, &chosen))
		return STATUS_USAGE;
	table_begin(&dump.table, &job->output, job->request->format, columns, &chosen, 0);
	bt_recording_dump(job->recording, add_row, &dump);
	table_end(&dump.table);
	return STATUS_OK;
}
