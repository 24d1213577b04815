#include "gdb/commands/breakpoints.h"

#include "gdb/session/histories.h"
#include "gdb/session/info_breakpoints.h"
#include "gdb/session/info_target.h"
#include "gdb/session/query.h"
#include "gdb/session/recording_state.h"
#include "plugin/commands.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	MAIN_CALLERS = 3
};

enum cell_id {
	CELL_NUMBER,
	CELL_WHERE,
	CELL_HITS,
	CELL_COUNT,
	CELL_PERCENT,
	CELL_FUNCTION_PERCENT,
	CELL_CYCLES,
	CELL_IPC,
	CELL_TAKEN,
	CELL_MISPRED,
	CELL_WRONG_PATH,
	CELL_CALLERS,
	CELL_END,
};

static const struct column columns[CELL_END] = {
	[CELL_NUMBER] = { "number", "Num", COLUMN_TEXT, 0 },
	[CELL_WHERE] = { "where", "Where", COLUMN_TEXT, 0 },
	[CELL_HITS] = { "hits", "Hits", COLUMN_NUMBER, 0 },
	[CELL_COUNT] = { "count", "Count", COLUMN_NUMBER, 0 },
	[CELL_PERCENT] = { "percent", "Block%", COLUMN_NUMBER, 0 },
	[CELL_FUNCTION_PERCENT] = { "function_percent", "Func%", COLUMN_NUMBER, 0 },
	[CELL_CYCLES] = { "cycles_mean", "Cycles", COLUMN_NUMBER, 0 },
	[CELL_IPC] = { "ipc", "IPC", COLUMN_NUMBER, 0 },
	[CELL_TAKEN] = { "taken", "Taken%", COLUMN_NUMBER, 0 },
	[CELL_MISPRED] = { "mispred", "Mispred%", COLUMN_NUMBER, 0 },
	[CELL_WRONG_PATH] = { "wrong_path", "WrongPath", COLUMN_NUMBER, 0 },
	[CELL_CALLERS] = { "callers", "Callers", COLUMN_LIST, 0 },
};

/* A view's function receives only its job, so the other arguments are stored after the request. */
struct listing_call {
	struct request request;
	struct history *history;
	breakpoint_list breakpoints;
	struct text target;
	uint64_t inferior;
	/* The live thread's PC, or 0. The history does not include that execution yet. */
	uint64_t arrival;
};

struct lister {
	struct job *job;
	struct listing_call *call;
	struct table table;
	size_t unmatched;
};

static void put_value(struct table *table, enum cell_id column, struct value value)
{
	struct text *cell = value.type == VALUE_UNKNOWN ? NULL : table_cell(table, column);

	if (cell)
		text_add_value(cell, &value, table->format == FORMAT_TABLE);
}

static void put_figures(struct table *table, const struct bt_recording *recording,
			const struct location_stats *spot)
{
	AUTO_FREE struct text callers = { 0 };
	char *rest;

	put_value(table, CELL_COUNT, spot->count);
	put_value(table, CELL_PERCENT, spot->percent);
	put_value(table, CELL_FUNCTION_PERCENT, spot->function_percent);
	put_value(table, CELL_CYCLES, spot->cycles_mean);
	put_value(table, CELL_IPC, spot->ipc);
	put_value(table, CELL_TAKEN, spot->taken);
	put_value(table, CELL_MISPRED, spot->mispred);
	put_value(table, CELL_WRONG_PATH, spot->wrong_path);
	text_add_callers(&callers, recording, spot, MAIN_CALLERS);
	table->output->text.failed |= callers.failed;
	rest = *text_string(&callers) ? callers.bytes.items : NULL;
	for (const char *caller; (caller = strsep(&rest, "\n")) && *caller;)
		table_append(table, CELL_CALLERS, caller);
}

/* GDB prints "FUNCTION at /whole/path/FILE:LINE". A table shows only the file's base name. */
static void put_where(struct table *table, const char *what)
{
	AUTO_FREE struct text brief = { 0 };
	const char *at = strstr(what, " at ");

	if (at && table->format == FORMAT_TABLE)
		text_printf(&brief, "%.*s at %s", (int)(at - what), what,
			    base_name(at + strlen(" at ")));
	table_text(table, CELL_WHERE, brief.bytes.count ? text_string(&brief) : what);
}

/* `location` is NULL for a pending breakpoint. */
static bool put_row(struct lister *lister, struct breakpoint *breakpoint,
		    struct breakpoint_location *location, struct bt_error *error)
{
	const struct bt_walk walk = job_walk_options(lister->job);
	struct table *table = &lister->table;
	AUTO_FREE struct text number = { 0 };
	struct location_stats spot = { 0 };
	struct bt_place place;
	bool ok = true;

	text_printf(&number, "%" PRIu32, breakpoint->number);
	if (location && location->number && !location->inferior)
		text_printf(&number, ".%" PRIu32, location->number);
	if (number.failed)
		return bt_fail_no_memory(error);
	table_text(table, CELL_NUMBER, text_string(&number));
	put_where(table, text_string(location ? &location->what : &breakpoint->what));
	put_value(table, CELL_HITS, count_value(breakpoint->hits));
	if (location &&
	    target_counterpart(lister->job->recording, text_string(&lister->call->target),
			       location->address, &place))
		ok = breakpoint_stats_at(&lister->call->history->stats, &walk, &place, &spot,
					 error);
	else
		lister->unmatched += location != NULL;
	if (location && location->address == lister->call->arrival &&
	    spot.count.type == VALUE_COUNT)
		spot.count.count++;
	put_figures(table, lister->job->recording, &spot);
	table_end_row(table);
	vec_free(&spot.sites);
	return ok;
}

static bool put_rows(struct lister *lister, struct bt_error *error)
{
	bool ok = true;

	vec_each(breakpoint, &lister->call->breakpoints) {
		if (!breakpoint->locations.count && breakpoint->is_code)
			ok = ok && put_row(lister, breakpoint, NULL, error);
		vec_each(location, &breakpoint->locations)
			if (!location->inferior || location->inferior == lister->call->inferior)
				ok = ok && put_row(lister, breakpoint, location, error);
	}
	return ok;
}

static bool is_filled(const struct bt_summary *summary, enum cell_id column)
{
	return column == CELL_CYCLES || column == CELL_IPC ? summary->has_cycles
	       : column == CELL_MISPRED                    ? summary->has_prediction
					: column != CELL_WRONG_PATH || summary->has_speculation;
}

static void tell_notes(const struct lister *lister)
{
	const struct job *job = lister->job;
	const struct bt_summary *summary = job->summary;

	if (lister->table.format == FORMAT_TABLE)
		host_tell(
			job->host,
			"from %s%s. Shares are of its %s; Taken%% is of the branch that ends the block.",
			summary->path,
			summary->source == BT_SOURCE_LBR ? ", whose counts are of samples" : "",
			summary->has_cycles ? "cycles" : "instructions");
	if (lister->unmatched)
		host_tell(job->host, "%s has no binary with the build id of %zu of these places.",
			  summary->path, lister->unmatched);
}

static enum status list(struct job *job)
{
	struct lister lister = { .job = job, .call = (struct listing_call *)job->request };
	const struct bt_walk walk = job_walk_options(job);
	struct column_choice allowed = { 0 }, chosen = { 0 };
	struct bt_error error;
	bool ok;

	for (enum cell_id column = 0; column < CELL_END; column++) {
		allowed.ids[allowed.count++] = (uint8_t)column;
		if (job->request->format != FORMAT_TABLE || is_filled(job->summary, column))
			chosen.ids[chosen.count++] = (uint8_t)column;
	}
	if (!job_choose_columns(job, columns, &allowed, &chosen))
		return STATUS_USAGE;
	ok = breakpoint_stats_prepare(&lister.call->history->stats, job->recording, &walk, &error);
	if (ok) {
		table_begin(&lister.table, &job->output, job->request->format, columns, &chosen, 0);
		ok = put_rows(&lister, &error);
		table_end(&lister.table);
		output_flush(&job->output);
	}
	if (ok)
		tell_notes(&lister);
	else
		host_tell(job->host, "%s", error.message);
	return ok ? STATUS_OK : STATUS_UNUSABLE;
}

static const struct view view = { .name = "breakpoints",
				  .options = OPTIONS_OUTPUT,
				  .needs_branches = true,
				  .adds_up = true,
				  .run = list };

static struct history *choose_history(const struct call *call, bool wants_loaded)
{
	struct history *loaded = wants_loaded ? histories_loaded(call) : NULL;

	if (wants_loaded && !loaded)
		host_tell(call->host, "no recording is loaded; run btrace-load FILE first");
	if (wants_loaded)
		return loaded;
	return histories_prepare(call) ? histories_shown(call->histories) : NULL;
}

static bool has_places(const breakpoint_list *list)
{
	vec_each(breakpoint, list)
		if (breakpoint->is_code || breakpoint->locations.count)
			return true;
	return false;
}

static enum status run_listing(const struct call *call, struct listing_call *listing,
			       bool wants_loaded)
{
	enum status status;

	if (!breakpoints_query(call, &listing->breakpoints))
		return STATUS_UNUSABLE;
	if (!has_places(&listing->breakpoints)) {
		host_tell(call->host, "there are no breakpoints; btrace-break LOCATION sets one.");
		return STATUS_OK;
	}
	listing->history = choose_history(call, wants_loaded);
	if (!listing->history)
		return STATUS_UNUSABLE;
	listing->inferior = query_value(call, "$_inferior");
	if (listing->history == &call->histories->snapshot && call->recorder->is_recording &&
	    bt_recording_summary(listing->history->recording)->source == BT_SOURCE_PT &&
	    histories_live_thread(call) != BT_NO_ID)
		listing->arrival = query_value(call, "$pc");
	query_output(call, "info target", &listing->target);
	histories_offer_files(call, listing->history, text_string(&listing->target));
	status = view_run(&view, call->host, &listing->request, listing->history->recording);
	if (status == STATUS_OK && !wants_loaded)
		histories_tell_dropped(call);
	return status;
}

struct listing_settings {
	bool loaded;
};

static const struct option_spec options[] = {
	{ "--loaded", NULL, NULL, "use the loaded recording",
	  OPTION_FLAG(struct listing_settings, loaded) },
	{ 0 },
};

static enum status run_breakpoints(struct call *call)
{
	struct listing_settings settings = { 0 };
	struct listing_call listing = { 0 };
	enum status status;

	/* The other options are those of every view. */
	if (!call_parse_options(call, options, &settings, OPTIONS_PASS_UNKNOWN))
		return STATUS_USAGE;
	if (view_prepare(&view, call->host, 0, call->operands, call->operand_count,
			 &listing.request, &status))
		status = run_listing(call, &listing, settings.loaded);
	request_free(&listing.request);
	breakpoints_free(&listing.breakpoints);
	text_free(&listing.target);
	return status;
}

const struct command breakpoints_command = {
	"btrace-breakpoints", run_breakpoints,
	.help = "List the breakpoints with how often each place ran, what it cost and who called it.\n"
		"Usage: btrace-breakpoints [--loaded] [--format table|tsv|json] [--fields A,B]\n\n"
		"The figures come from the history that the views show, or with --loaded from the profile of\n"
		"btrace-load. Code is matched by build id and offset, so no program needs to be running.\n"
		"Hits is GDB's own count. Block% to WrongPath are of the basic block that holds the place.\n"
};
