/* The calls view: the distribution of the cost of one function's calls, and the costliest calls. */
#include "plugin/calls/call_costs.h"
#include "plugin/calls/distribution.h"
#include "plugin/calls/numbered_calls.h"
#include "plugin/calls/views.h"
#include "plugin/view/notices.h"

#include <btplug/library_code.h>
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
	struct numbered_calls all;
	VEC(struct call) best; /* holds at most twice the limit */
	bool is_trimmed;       /* then the first `limit` calls are sorted */
};

static bool is_measure(enum field field)
{
	return field == FIELD_INSNS || field == FIELD_CYCLES || field == FIELD_NS ||
	       field == FIELD_OFF_NS;
}

static uint64_t measured(const struct call *call, enum field field)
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

static bool leave(void *context, const struct bt_copy_call *left)
{
	struct calls_view *view = context;
	const struct sort_key *key = view->ranking.keys;
	struct call call = { left->number,
			     .work = left->work,
			     .space = left->space,
			     .call_site = left->call_site,
			     .inlined = left->inlined,
			     .tid = left->thread->tid,
			     .has_ended = left->has_ended };

	if (call.has_ended && !distribution_add(&view->costs, measured(&call, view->measure)))
		return false;
	call.rank = key->ascends ? ~measured(&call, key->field) : measured(&call, key->field);
	if (!view->limit ||
	    (view->is_trimmed && by_rank(&call, &view->best.items[view->limit - 1]) > 0))
		return true;
	if (!vec_push(&view->best, call))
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

static struct value cell(struct ranking *ranking, size_t index, enum field field)
{
	const struct calls_view *view = ranking->data;
	const struct call *call = &view->best.items[index];
	struct bt_function caller = { 0 };

	switch (field) {
	case FIELD_CALL:
		return identifier_value(call->number);
	case FIELD_TID:
		return call->tid != BT_NO_ID ? identifier_value((uint32_t)call->tid) : NO_VALUE;
	case FIELD_NOTE:
		return text_value(call->has_ended ? NULL : "unfinished");
	case FIELD_CALLER:
		return call->call_site && bt_function_at(call->space, call->call_site, &caller)
			       ? function_cell(ranking, &caller, FIELD_SYM)
			       : NO_VALUE;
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

static void tell_notes(const struct calls_view *view)
{
	struct job *job = view->ranking.job;
	const uint64_t unfinished = view->all.count - view->costs.count;

	output_flush(&job->output);
	if (!job_goes_on(job))
		return;
	if (!view->all.count)
		host_tell(job->host, "no rows: the %s shows no call of %s.",
			  job_selects(job) ? "selected history" : "recording",
			  job->request->argument);
	if (view->all.inlined_count && view->ranking.for_people)
		host_tell(
			job->host,
			"%" PRIu64 " of the %" PRIu64
			" calls were inlined, so their bounds are inferred from the branches around them.",
			view->all.inlined_count, view->all.count);
	if (unfinished && view->ranking.for_people)
		host_tell(job->host,
			  "the history does not show the end of %" PRIu64 " of the %" PRIu64
			  " calls; the distribution leaves them out.",
			  unfinished, view->all.count);
	if (!view->ranking.for_people && !job->request->has_limit && view->all.count > view->limit)
		host_tell(job->host,
			  "the first %" PRIu64 " of %" PRIu64 " rows; -n N or --all shows more.",
			  view->limit, view->all.count);
	if (view->all.count && job->summary->source == BT_SOURCE_LBR)
		host_tell(
			job->host,
			"these are sampled runs: only a call that fits into one sample has its whole cost.");
	if (job->host->is_debugger && view->ranking.for_people && view->ranking.shown.count)
		host_note(job->host, "btrace-goto call FUNC N goes to the end of call N.");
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
