/* The callers and callees views: a row for each function, or with --depth a tree of them. */
#include "plugin/calls/call_costs.h"
#include "plugin/calls/views.h"
#include "plugin/rankings/row_filter.h"
#include "plugin/view/function_copies.h"
#include "plugin/view/notices.h"

#include <btplug/relatives.h>
#include <support/util.h>

enum {
	TABLE_ROWS = 20,
	TREE_ROWS = 40,
};

struct relatives_view {
	struct ranking ranking;
	struct bt_relatives *relatives;
	const struct bt_relative *all;
	const struct bt_work *whole;
	bool is_tree;
	bool with_inlined;
	VEC(uint32_t) rows; /* indexes of `all` */
	struct text indented;
};

static struct value name_cell(struct relatives_view *view, const struct bt_relative *row)
{
	struct ranking *ranking = &view->ranking;
	const struct value name =
		row->function.entry.space
			? function_cell(ranking, &row->function, FIELD_SYM)
			: text_value(ranking->for_people ? "[no caller in the history]" : NULL);

	if (!ranking->for_people || name.type != VALUE_TEXT)
		return name;
	text_clear(&view->indented);
	text_add_spaces(&view->indented, 2 * (size_t)(row->depth - 1));
	text_add(&view->indented, name.text);
	return text_value(text_string(&view->indented));
}

/* The line must be in the caller, which in a tree with inlined calls can be library code. */
static struct value source_cell(struct relatives_view *view, const struct bt_relative *row)
{
	struct ranking *ranking = &view->ranking;
	struct bt_line line;

	if (!view->with_inlined)
		return call_site_cell(ranking, row->space, row->call_site);
	line = row->inlined_site ? row->inlined_site->call
				 : bt_space_line(row->space, row->call_site);
	return line_value(&ranking->scratch, &line, ranking->for_people);
}

static struct value cell(struct ranking *ranking, size_t index, enum field field)
{
	struct relatives_view *view = ranking->data;
	const struct bt_relative *row = &view->all[view->rows.items[index]];

	switch (field) {
	case FIELD_SYM:
		return name_cell(view, row);
	case FIELD_DSO:
	case FIELD_START:
		return function_cell(ranking, &row->function, field);
	case FIELD_SOURCE:
		return row->space ? source_cell(view, row) : NO_VALUE;
	case FIELD_COUNT:
		return count_if(!row->has_inlined && !has_call_stacks(ranking->job->summary),
				row->calls);
	case FIELD_DEPTH:
		return count_value(row->depth);
	default:
		return work_value(ranking->job, &row->work, view->whole, field);
	}
}

static const uint8_t table_columns[] = { FIELD_PERCENT, FIELD_COUNT,  FIELD_INSNS,
					 FIELD_CYCLES,  FIELD_NS,     FIELD_DSO,
					 FIELD_SYM,     FIELD_SOURCE, FIELD_NONE };
static const uint8_t default_fields[] = { FIELD_SYM,    FIELD_DSO,     FIELD_COUNT,  FIELD_INSNS,
					  FIELD_CYCLES, FIELD_PERCENT, FIELD_SOURCE, FIELD_DEPTH,
					  FIELD_NS,     FIELD_NONE };
static const uint8_t extra_fields[] = { FIELD_START, FIELD_IPC, FIELD_OFF_NS, FIELD_NONE };

static const struct ranking_shape list_shape = {
	table_columns, default_fields, extra_fields, TABLE_ROWS, .untimed_order = FIELD_COUNT,
	.cell = cell
};
static const struct ranking_shape tree_shape = { table_columns, default_fields,     extra_fields,
						 TREE_ROWS,     .is_ordered = true, .cell = cell };

static int costliest_first(const void *left, const void *right, void *context)
{
	const struct relatives_view *view = context;
	const uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
	const struct bt_relative *a = &view->all[first], *b = &view->all[second];
	const int order =
		COMPARE(weight_of(&b->work, view->whole), weight_of(&a->work, view->whole));

	return order ? order : COMPARE(first, second);
}

/* A row's children, the costliest first. 0 ends a list. */
struct links {
	uint32_t first_child;
	uint32_t next_sibling;
};

/* Keeps the costliest rows that the limit allows, and puts each before its children. */
static bool order_as_tree(struct relatives_view *view, size_t limit)
{
	struct links *links = calloc(view->rows.count + 1, sizeof(*links));
	size_t kept = 0;

	if (!links)
		return false;
	if (view->rows.count)
		qsort_r(view->rows.items, view->rows.count, sizeof(uint32_t), costliest_first,
			view);
	/* A row that the filters will hide is needed to reach its children. */
	for (; kept < view->rows.count && limit; kept++)
		limit -= row_passes_filters(&view->ranking, kept);
	for (size_t i = kept; i--;) {
		const uint32_t row = view->rows.items[i];
		struct links *parent = &links[view->all[row].parent];

		links[row].next_sibling = parent->first_child;
		parent->first_child = row;
	}
	view->rows.count = 0;
	for (uint32_t row = links[0].first_child; row;) {
		view->rows.items[view->rows.count++] = row;
		if (links[row].first_child) {
			row = links[row].first_child;
			continue;
		}
		while (row && !links[row].next_sibling)
			row = view->all[row].parent;
		row = links[row].next_sibling;
	}
	free(links);
	return true;
}

static void tell_of_function(struct relatives_view *view)
{
	struct job *job = view->ranking.job;
	const struct bt_relative *self = view->all;
	const uint64_t whole = weight_of(view->whole, view->whole);
	SCRATCH_TEXT(calls, &job->output.text);

	output_flush(&job->output);
	if (!job_goes_on(job))
		return;
	text_add_grouped(&calls, self->calls);
	if (!self->calls && !self->work.insns && !self->work.samples)
		tell_never_ran(job, job->request->argument);
	else if (!view->rows.count)
		host_tell(job->host, "no rows: %s called nothing.", job->request->argument);
	else if (view->ranking.for_people && whole && !self->has_inlined &&
		 !has_call_stacks(job->summary))
		host_tell(job->host, "%s has %s %s, and %.1f%% with its callees.",
			  job->request->argument, self->calls ? text_string(&calls) : "no",
			  !self->calls       ? "call in the history"
			  : self->calls == 1 ? "call"
					     : "calls",
			  100.0 * (double)weight_of(&self->work, view->whole) / (double)whole);
}

static bool show(struct relatives_view *view, const struct bt_calltree_counts *counts)
{
	struct ranking *ranking = &view->ranking;
	const struct request *request = ranking->job->request;
	const struct host *host = ranking->job->host;
	size_t count;

	view->all = bt_relatives_list(view->relatives, &count);
	view->whole = &counts->total;
	ranking->data = view;
	for (uint32_t i = 1; i < count; i++)
		if (!vec_push(&view->rows, i))
			return false;
	if (view->is_tree && !order_as_tree(view, request->has_limit    ? request->limit
						  : ranking->for_people ? TREE_ROWS
									: SIZE_MAX))
		return false;
	ranking->row_count = view->rows.count;
	ranking_print(ranking);
	if (host->take_row)
		vec_each(row, &ranking->shown)
			host->take_row(host->context, &view->all[view->rows.items[*row]].function);
	if (view->is_tree && request->min_percent == 0)
		ranking->cut = count - 1 - view->rows.count;
	tell_of_function(view);
	tell_of_tree(ranking, counts);
	if (view->is_tree && view->rows.count && job_goes_on(ranking->job))
		job_tell_missing(ranking->job);
	return !view->indented.failed;
}

static bool add_part(void *relatives, const struct bt_calltree *tree)
{
	return bt_relatives_add(relatives, tree);
}

/* FUNC as the call tree has it. */
struct focus {
	struct bt_function function;
	const struct bt_source_frame *source; /* NULL without debug information */
	bool has_copies;                      /* only a tree with inlined calls has all of them */
};

/* The call tree keeps the instances of a template apart, and has one function as its focus. */
static enum status check_one_instance(const struct job *job, const struct bt_copies *copies)
{
	size_t count;
	const struct bt_copy *all = bt_copies_list(copies, &count);

	for (size_t i = 1; all->inlined && i < count; i++) {
		if (all[i].inlined && all[i].inlined->function != all->inlined->function) {
			host_tell(
				job->host,
				"'%s' names several inlined functions, such as %s and %s; name one of them",
				job->request->argument, all->inlined->name, all[i].inlined->name);
			return STATUS_USAGE;
		}
	}
	return STATUS_OK;
}

static enum status find_focus(struct job *job, struct focus *focus)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_error error;
	struct results own = { 0 };
	const struct bt_profile *profile = results_profile(
		results_of(job->host, &own), job->recording, &walk,
		BT_WITHOUT_BRANCHES | BT_WITHOUT_DURATIONS | BT_WITHOUT_MEDIANS, &error);
	struct bt_copies *copies = profile ? copies_in_profile(job->host, job->recording, profile,
							       job->request->argument, &error)
					   : NULL;
	const enum status status = copies    ? check_one_instance(job, copies)
				   : profile ? tell_not_found(job, &error)
					     : status_after_failure(job, &error);

	if (copies) {
		size_t count;
		const struct bt_copy *first = bt_copies_list(copies, &count);
		struct bt_source_frames frames;

		bt_space_source_frames(first->container.entry.space, first->container.entry.address,
				       &frames);
		*focus = (struct focus){ first->container,
					 first->inlined || !frames.count ? first->inlined
									 : frames.frames[0],
					 count > 1 || first->inlined };
	}
	bt_copies_free(copies);
	results_free(&own);
	return status;
}

static enum status view_relatives(struct job *job, enum bt_relation relation)
{
	const struct request *request = job->request;
	const struct bt_walk walk = job_walk_options(job);
	struct relatives_view view = { .is_tree = request->depth > 1 };
	struct results own = { 0 };
	const struct bt_calltree *tree = NULL;
	struct focus focus = { 0 };
	struct bt_error error;
	enum status status;
	bool ok;

	if (view.is_tree && request->sort) {
		host_tell(job->host, "a tree is in order of cost, so --sort needs --depth 1");
		return STATUS_USAGE;
	}
	if (!ranking_begin(&view.ranking, job, view.is_tree ? &tree_shape : &list_shape))
		return STATUS_USAGE;
	if (!check_call_stacks(job))
		return STATUS_UNUSABLE;
	status = find_focus(job, &focus);
	if (status != STATUS_OK || job->stopped)
		return status;
	view.with_inlined = request->inlined || focus.has_copies;
	view.relatives = bt_relatives_new(&focus.function, relation, MAX(request->depth, 1));
	if (view.relatives && view.with_inlined)
		bt_relatives_set_source(view.relatives, focus.source);
	if (view.relatives)
		tree = results_call_tree(
			results_of(job->host, &own), job->recording, &walk,
			&(struct bt_calltree_options){ add_part, .context = view.relatives,
						       .with_inlined = view.with_inlined },
			&error);
	else
		bt_fail_no_memory(&error);
	ok = tree && (show(&view, bt_calltree_counts(tree)) || bt_fail_no_memory(&error));
	ranking_end(&view.ranking, ok);
	results_free(&own);
	bt_relatives_free(view.relatives);
	vec_free(&view.rows);
	text_free(&view.indented);
	return ok ? STATUS_OK : status_after_failure(job, &error);
}

enum status view_callers(struct job *job)
{
	return view_relatives(job, BT_CALLERS);
}

enum status view_callees(struct job *job)
{
	return view_relatives(job, BT_CALLEES);
}
