/* The calls view: the distribution of the cost of one function's calls, and the costliest calls. */
#include "plugin/calls/call_costs.h"
#include "plugin/calls/distribution.h"
#include "plugin/calls/numbered_calls.h"
#include "plugin/calls/views.h"
#include "plugin/view/notices.h"

#include <btplug/library_code.h>
#include <support/part_names.h>
#include <support/util.h>

#include <inttypes.h>

enum {
	TABLE_ROWS = 10,
	DATA_ROWS = 100000, /* the default for TSV and JSON, which bounds the memory */
};

struct call {
	uint64_t number;
	uint64_t rank; /* calls with a higher rank are shown first */
	struct bt_work work;
	const struct bt_space *space;
	uint64_t call_site;
	const struct bt_source_frame *inlined;
	int32_t tid;
	bool has_ended;
};

struct calls_view {
	struct ranking ranking;
	enum field measure; /* the cost that the distribution shows */
	uint64_t limit;
	struct distribution costs; /* of the calls that ended */
	uint64_t unfinished_cost;  /* of the others, as far as the history shows it */
	struct numbered_calls all;
	VEC(struct call) best; /* holds at most twice the limit */
	bool is_trimmed;       /* then the first `limit` calls are sorted */
};

static bool is_measure(enum field field)
{
	return field == FIELD_INSNS || field == FIELD_CYCLES || field == FIELD_NS ||
	       field == FIELD_OFF_NS;
}

static uint64_t measured(const struct bt_copy_call *call, enum field field)
{
	return field == FIELD_CALL ? call->number : work_measure(&call->work, field);
}

static int by_rank(const void *left, const void *right)
{
	const struct call *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->number, b->number);
}

static void trim(struct calls_view *view)
{
	vec_sort(&view->best, by_rank);
	view->best.count = MIN(view->best.count, view->limit);
	view->is_trimmed = true;
}

/* Most calls fail this test, so it comes before anything is copied. */
static bool is_among_best(const struct calls_view *view, uint64_t rank, uint64_t number)
{
	const struct call *last;

	if (!view->limit || !view->is_trimmed)
		return view->limit;
	last = &view->best.items[view->limit - 1];
	return rank != last->rank ? rank > last->rank : number < last->number;
}

static bool leave(void *context, const struct bt_copy_call *left)
{
	struct calls_view *view = context;
	const struct sort_key *key = view->ranking.keys;
	const uint64_t value = measured(left, key->field), rank = key->ascends ? ~value : value;

	if (left->has_ended && !distribution_add(&view->costs, measured(left, view->measure)))
		return false;
	if (!left->has_ended)
		view->unfinished_cost += measured(left, view->measure);
	if (!is_among_best(view, rank, left->number))
		return true;
	if (!vec_push(&view->best,
		      (struct call){ left->number, rank, left->work, left->space, left->call_site,
				     left->inlined, left->thread->tid, left->has_ended }))
		return false;
	if (view->best.count / 2 >= view->limit)
		trim(view);
	return true;
}

/* As for a real call, inlined library code has the line that used the library. */
static struct value inlined_site_cell(struct ranking *ranking, const struct call *call)
{
	const struct bt_place place = bt_place_at(call->space, call->call_site);
	const struct bt_line line = bt_charged_call(&place, call->inlined);

	return line_value(&ranking->scratch, &line, ranking->for_people);
}

/* A call from a part such as f.cold is a call from f. */
static struct value caller_cell(struct ranking *ranking, const struct call *call)
{
	struct bt_function caller;

	if (!call->call_site || !bt_function_at(call->space, call->call_site, &caller))
		return NO_VALUE;
	if (!is_part_name(caller.name))
		return function_cell(ranking, &caller, FIELD_SYM);
	text_clear(&ranking->scratch);
	text_add_bytes(&ranking->scratch, caller.name,
		       whole_name_length(caller.name, strlen(caller.name)));
	return text_value(text_string(&ranking->scratch));
}

static struct value cell(struct ranking *ranking, size_t index, enum field field)
{
	const struct calls_view *view = ranking->data;
	const struct call *call = &view->best.items[index];

	switch (field) {
	case FIELD_CALL:
		return identifier_value(call->number);
	case FIELD_TID:
		return call->tid != BT_NO_ID ? identifier_value((uint32_t)call->tid) : NO_VALUE;
	case FIELD_NOTE:
		return text_value(call->has_ended ? NULL : "unfinished");
	case FIELD_CALLER:
		return caller_cell(ranking, call);
	case FIELD_SOURCE:
		if (call->inlined)
			return inlined_site_cell(ranking, call);
		return call->call_site ? call_site_cell(ranking, call->space, call->call_site)
				       : NO_VALUE;
	default:
		return work_value(ranking->job, &call->work, &call->work, field);
	}
}

static const uint8_t columns[] = { FIELD_CALL, FIELD_TID,    FIELD_INSNS,  FIELD_CYCLES,
				   FIELD_NS,   FIELD_CALLER, FIELD_SOURCE, FIELD_OFF_NS,
				   FIELD_NOTE, FIELD_NONE };

static const struct ranking_shape shape = {
	.table_columns = (const uint8_t[]){ FIELD_CALL, FIELD_TID, FIELD_INSNS, FIELD_CYCLES,
					    FIELD_NS, FIELD_OFF_NS, FIELD_CALLER, FIELD_SOURCE,
					    FIELD_NOTE, FIELD_NONE },
	.fields = columns,
	.extra_fields = (const uint8_t[]){ FIELD_IPC, FIELD_NONE },
	.table_rows = TABLE_ROWS,
	.is_ordered = true,
	.cell = cell,
};

/* The first key of --sort decides which calls are kept. Reports a mistake and returns false. */
static bool choose_measure(struct calls_view *view)
{
	struct ranking *ranking = &view->ranking;
	const struct job *job = ranking->job;
	enum field first;

	view->measure = default_measure(job->summary);
	if (!ranking->key_count)
		ranking->keys[ranking->key_count++] =
			(struct sort_key){ (uint8_t)view->measure, false };
	first = ranking->keys[0].field;
	if (is_measure(first))
		view->measure = first;
	if (job->request->min_percent > 0)
		host_tell(job->host, "calls have no percentages, so --min-percent does not apply");
	else if (!is_measure(first) && first != FIELD_CALL)
		host_tell(job->host, "calls can be sorted by call, insns, cycles, ns or off_ns");
	else
		return check_measure(job, first);
	return false;
}

static void write_distribution(const struct calls_view *view)
{
	struct job *job = view->ranking.job;
	struct text *out = &job->output.text;

	text_add(out, view->measure == FIELD_CYCLES   ? "Cycles"
		      : view->measure == FIELD_NS     ? "Nanoseconds"
		      : view->measure == FIELD_OFF_NS ? "Nanoseconds off the CPU or in the kernel"
						      : "Instructions");
	text_add(out, " in ");
	text_add_grouped(out, view->costs.count);
	text_add(out, view->costs.count == 1 ? " call of " : " calls of ");
	text_add_printable(out, job->request->argument);
	text_add(out, ", callees included\n");
	text_add_distribution(out, &view->costs);
	text_add(out, "\n");
}

/* The slowest calls are the likeliest to be unfinished, so this is more than a note at the end. */
static void add_unfinished(const struct calls_view *view, struct text *out)
{
	const uint64_t count = view->all.count - view->costs.count;

	text_add_grouped(out, count);
	text_add(out, " of the ");
	text_add_grouped(out, view->all.count);
	text_add(out,
		 count == 1 ? " calls is unfinished, after " : " calls are unfinished, after ");
	text_add_grouped(out, view->unfinished_cost);
	text_add(out, view->measure == FIELD_CYCLES  ? " cycles"
		      : view->measure == FIELD_INSNS ? " instructions"
						     : " nanoseconds");
	text_add(out, count == 1 ? "" : " in all");
}

static void write_unfinished(const struct calls_view *view)
{
	struct text *out = &view->ranking.job->output.text;

	add_unfinished(view, out);
	text_add(out,
		 view->costs.count ? ". The distribution has only finished calls.\n\n" : ".\n\n");
}

static void tell_unfinished(const struct calls_view *view)
{
	struct job *job = view->ranking.job;
	SCRATCH_TEXT(text, &job->output.text);

	add_unfinished(view, &text);
	host_tell(job->host, "%s.", text_string(&text));
}

/* Tells a reader of a table something about "3 of the 1,000 calls". */
static void tell_of_some(const struct calls_view *view, const char *before, uint64_t count,
			 const char *after)
{
	struct job *job = view->ranking.job;
	SCRATCH_TEXT(some, &job->output.text);

	if (!count || !view->ranking.for_people)
		return;
	text_add_grouped(&some, count);
	text_add(&some, " of the ");
	text_add_grouped(&some, view->all.count);
	host_tell(job->host, "%s%s calls%s", before, text_string(&some), after);
}

/* A number that is used with another selection silently means another call. */
static void tell_use_of_numbers(const struct job *job)
{
	if (job->request->under)
		host_tell(
			job->host,
			"these numbers count only the calls inside %s; to select a call, take its number from a list without --under.",
			job->request->under);
	else if (job_selects(job))
		host_tell(
			job->host,
			"these numbers count only the selected calls, so give --call the same selection.");
	if (job->host->is_debugger && !job->request->under)
		host_note(job->host, "btrace-goto call FUNC N goes to the end of call N.");
}

static void tell_notes(const struct calls_view *view)
{
	struct job *job = view->ranking.job;

	output_flush(&job->output);
	if (!job_goes_on(job))
		return;
	if (!view->all.count)
		host_tell(job->host, "no rows: the %s shows no call of %s.",
			  job_selects(job) ? "selected history" : "recording",
			  job->request->argument);
	tell_of_some(view, "", view->all.inlined_count,
		     " were inlined, so their bounds are inferred from the branches around them.");
	tell_of_some(view, "", view->all.resumed_count,
		     " were suspended and resumed; their cost leaves out what ran in between.");
	tell_of_some(view, "", view->all.suspended_count,
		     " were suspended, and no resumption could be matched with them for certain.");
	if (!view->ranking.for_people && view->all.count > view->costs.count)
		tell_unfinished(view);
	if (!view->ranking.for_people && !job->request->has_limit && view->all.count > view->limit)
		host_tell(job->host,
			  "the first %" PRIu64 " of %" PRIu64 " rows; -n N or --all shows more.",
			  view->limit, view->all.count);
	if (view->all.count && job->summary->source == BT_SOURCE_LBR)
		host_tell(
			job->host,
			"these are sampled runs: only a call that fits into one sample has its whole cost.");
	if (view->ranking.for_people && view->ranking.shown.count)
		tell_use_of_numbers(job);
	tell_gaps(job, view->all.gaps);
	if (job->summary->source == BT_SOURCE_PT && (view->all.gaps || !view->all.count))
		job_tell_missing(job);
}

static void show(struct calls_view *view)
{
	struct ranking *ranking = &view->ranking;
	bool has_unfinished = false;

	trim(view);
	vec_each(call, &view->best)
		has_unfinished |= !call->has_ended;
	if (!has_unfinished)
		ranking_omit(ranking, FIELD_NOTE);
	if (ranking->for_people && view->costs.count)
		write_distribution(view);
	if (ranking->for_people && view->all.count > view->costs.count)
		write_unfinished(view);
	ranking->data = view;
	ranking->row_count = view->best.count;
	ranking_print(ranking);
	ranking->cut = view->all.count - view->best.count;
	tell_notes(view);
}

enum status view_calls(struct job *job)
{
	const struct request *request = job->request;
	struct calls_view view = { .limit = request->has_limit                ? request->limit
					    : request->format == FORMAT_TABLE ? TABLE_ROWS
									      : DATA_ROWS };
	enum status status;
	bool ok;

	if (!ranking_begin(&view.ranking, job, &shape) || !choose_measure(&view))
		return STATUS_USAGE;
	if (why_no_runs(job)) {
		host_tell(job->host, "the cost of a call is unknown: %s.", why_no_runs(job));
		return STATUS_UNUSABLE;
	}
	view.all = (struct numbered_calls){ leave, .context = &view };
	status = numbered_calls_walk(job, &view.all);
	ok = status == STATUS_OK && !job->stopped;
	if (ok)
		show(&view);
	ranking_end(&view.ranking, ok);
	distribution_free(&view.costs);
	vec_free(&view.best);
	return status;
}
