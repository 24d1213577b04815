#include "plugin/history/backtrace.h"

#include "plugin/view/call_frames.h"
#include "plugin/view/place_text.h"
#include "plugin/view/process_text.h"

#include <btplug/selection_end.h>
#include <support/util.h>

#include <inttypes.h>

/* A deeper stack is shown without its middle. */
enum {
	INNER_FRAMES = 200,
	OUTER_FRAMES = 50,
};

enum {
	FIELD_FRAME,
	FIELD_TID,
	FIELD_IP,
	FIELD_SYM,
	FIELD_DSO,
	FIELD_SOURCE,
	FIELD_NOTE,
};

static const struct column columns[] = {
	{ "frame", "#", COLUMN_NUMBER, 0 },  { "tid", "TID", COLUMN_NUMBER, 0 },
	{ "ip", "Address", COLUMN_TEXT, 0 }, { "sym", "Function", COLUMN_TEXT, 0 },
	{ "dso", "Binary", COLUMN_TEXT, 0 }, { "source", "Source", COLUMN_TEXT, 0 },
	{ "note", "", COLUMN_REMARK, 0 },
};

/* The frames are copied, since in GDB the replay may use the index while a line is printed. */
struct backtrace {
	const struct bt_space *space;
	int32_t tid;
	VEC(struct caller) frames; /* the first has BT_TRANSFER_START for `how` */
};

static bool collect(struct backtrace *backtrace, const struct backtrace_scope *scope)
{
	struct frames frames;
	struct caller caller;

	if (!frames_at(scope->index, scope->position, &frames))
		return false;
	backtrace->space = frames.point.space;
	backtrace->tid = bt_index_thread(scope->index, scope->position.thread)->tid;
	caller = (struct caller){ .how = BT_TRANSFER_START, .pc = frames.point.address };
	for (size_t next = 0; caller.how != BT_TRANSFER_NONE; next = caller.callee + 1) {
		if (!vec_push(&backtrace->frames, caller))
			return false;
		caller = frames_find_caller(&frames, next);
	}
	return true;
}

/* A return address may begin another line or function, so the byte before it is looked up. */
static uint64_t address_inside(const struct caller *frame)
{
	return frame->pc - (frame->how != BT_TRANSFER_START && frame->how != BT_TRANSFER_SIGNAL);
}

static const char *note_of(const struct caller *frame)
{
	return frame->how == BT_TRANSFER_TAIL_CALL ? "tail call"
	       : frame->how == BT_TRANSFER_SIGNAL  ? "interrupted by a signal"
						   : NULL;
}

static void print_line(struct job *job, struct text *line)
{
	text_add_printable(&job->output.text, output_string(&job->output, line));
	text_add(&job->output.text, "\n");
	text_clear(line);
}

static void add_frame(struct text *text, const struct backtrace *backtrace, size_t number)
{
	const struct caller *frame = &backtrace->frames.items[number];
	const uint64_t inside = address_inside(frame);
	const struct bt_line line = bt_space_line(backtrace->space, inside);
	const struct bt_location location = bt_space_locate(backtrace->space, inside);

	text_printf(text, "#%-2zu 0x%016" PRIx64 " in ", number, frame->pc);
	if (location.symbol)
		text_add(text, location.symbol);
	else if (location.binary)
		text_add_place(text, &location, inside);
	else
		text_add(text, "??");
	text_add(text, line.file ? " at " : "");
	text_add_line(text, &line);
	if (note_of(frame))
		text_printf(text, " (%s)", note_of(frame));
}

static void print_lines(struct job *job, const struct backtrace *backtrace, size_t count)
{
	const bool omits = !job->request->has_limit && count > INNER_FRAMES + OUTER_FRAMES;
	AUTO_FREE struct text line = { 0 };

	for (size_t number = 0; number < count && job_goes_on(job); number++) {
		if (omits && number == INNER_FRAMES) {
			number = count - OUTER_FRAMES;
			text_printf(&line, "(%zu left out; --all lists every frame)",
				    number - INNER_FRAMES);
			print_line(job, &line);
		}
		add_frame(&line, backtrace, number);
		print_line(job, &line);
	}
	if (count == backtrace->frames.count) {
		text_add(&line,
			 "Any callers beyond are unknown: they are from before the history.");
		print_line(job, &line);
	}
}

static void write_rows(struct job *job, const struct backtrace *backtrace, size_t count,
		       const struct column_choice *chosen)
{
	AUTO_FREE struct text source = { 0 };
	struct table table;

	table_begin(&table, &job->output, job->request->format, columns, chosen, 0);
	for (size_t number = 0; number < count && job_goes_on(job); number++) {
		const struct caller *frame = &backtrace->frames.items[number];
		const struct bt_line line = bt_space_line(backtrace->space, address_inside(frame));
		const struct bt_location location =
			bt_space_locate(backtrace->space, address_inside(frame));

		text_clear(&source);
		text_add_line(&source, &line);
		table_number(&table, FIELD_FRAME, number);
		if (backtrace->tid != BT_NO_ID)
			table_number(&table, FIELD_TID, (uint64_t)backtrace->tid);
		table_address(&table, FIELD_IP, frame->pc);
		table_text(&table, FIELD_SYM, location.symbol);
		table_text(&table, FIELD_DSO, location.binary);
		table_text(&table, FIELD_SOURCE, output_string(&job->output, &source));
		table_text(&table, FIELD_NOTE, note_of(frame));
		table_end_row(&table);
	}
	table_end(&table);
}

/* Warns if the call stack may differ from the thread's real one. */
static void tell_caveats(const struct job *job, const struct backtrace_scope *scope, bool has_fault)
{
	const struct bt_position at = scope->position;
	const struct bt_item run = bt_index_point(scope->index, at).run;

	if (bt_item_has(&run, BT_UNCOUNTED_LOOP))
		host_tell(
			job->host,
			"the history ends in a loop or recursion of direct branches, and PT does not say how often it ran.");
	else if (!has_fault && !scope->is_replayed && !scope->is_earlier &&
		 run.kind == BT_KIND_END && at.item + 1 < bt_index_items(scope->index, at.thread))
		host_tell(
			job->host,
			"the history ends in a gap, so this is the call stack from before the gap; %sinfo says why.",
			job->host->prefix);
}

enum status view_backtrace_in(struct job *job, struct backtrace_scope scope)
{
	const struct request *request = job->request;
	const bool is_text = request->format == FORMAT_TABLE && !request->fields;
	struct column_choice all = { .count = ARRAY_SIZE(columns) }, chosen;
	struct backtrace backtrace = { 0 };
	AUTO_FREE struct text fault = { 0 };
	size_t count;

	for (size_t i = 0; i < all.count; i++)
		all.ids[i] = (uint8_t)i;
	chosen = all;
	if (!job_choose_columns(job, columns, &all, &chosen))
		return STATUS_USAGE;
	describe_bad_branch(scope.index, scope.crash, scope.is_live, &scope.position, &fault);
	tell_caveats(job, &scope, fault.bytes.count);
	if (!collect(&backtrace, &scope) || bt_index_failed(scope.index) || fault.failed) {
		job->output.text.failed = true;
		vec_free(&backtrace.frames);
		return STATUS_UNUSABLE;
	}
	count = MIN(backtrace.frames.count, request->has_limit ? request->limit : SIZE_MAX);
	if (fault.bytes.count && is_text)
		print_line(job, &fault);
	else if (fault.bytes.count)
		host_tell(job->host, "%s", text_string(&fault));
	if (is_text)
		print_lines(job, &backtrace, count);
	else
		write_rows(job, &backtrace, count, &chosen);
	vec_free(&backtrace.frames);
	return STATUS_OK;
}

static bool has_id(const id_list *ids, int32_t id)
{
	vec_each(item, ids)
		if (*item == id)
			return true;
	return !ids->count;
}

static bool is_selected(const struct request *request, struct bt_index *index,
			struct bt_position end)
{
	const struct bt_thread *thread = bt_index_thread(index, end.thread);
	const char *comm = request->comms.count ? bt_index_point(index, end).comm : NULL;
	bool has_name = !request->comms.count;

	vec_each(name, &request->comms)
		has_name |= comm && !strcmp(*name, comm);
	return has_name && has_id(&request->pids, thread->pid) &&
	       has_id(&request->tids, thread->tid);
}

static const struct bt_process *killed_at(const struct job *job, struct bt_index *index,
					  struct bt_position end)
{
	return bt_recording_killed_process(job->recording, bt_index_thread(index, end.thread)->tid);
}

/* With --under, `selected` has the end of each thread's selected history; else it is NULL. */
static bool choose_end(struct job *job, const struct bt_selection_end *selected,
		       struct backtrace_scope *scope)
{
	struct bt_index *index = scope->index;
	bool is_found = false, has_crashed = false;
	uint64_t latest = 0;

	for (uint32_t i = 0; i < job->summary->thread_count; i++) {
		const struct bt_process *killed;
		struct bt_position end;
		uint64_t order;
		bool crashed, is_earlier;

		if (!bt_index_thread(index, i) ||
		    !bt_index_place(index, i, UINT64_MAX, BT_BACKWARD, &end) ||
		    !(selected ? selected[i].exists : is_selected(job->request, index, end)))
			continue;
		is_earlier = selected &&
			     (selected[i].position.item < end.item || !selected[i].closes_run);
		if (is_earlier && !bt_selection_end_place(index, &selected[i], &end))
			continue;
		killed = is_earlier ? NULL : killed_at(job, index, end);
		crashed = killed && bt_signal_is_crash(killed->facts.code);
		order = bt_index_key(index, i, end.item, BT_KEY_ORDER);
		if (is_found && (crashed != has_crashed ? has_crashed : order <= latest))
			continue;
		scope->position = end;
		scope->crash = crashed ? CRASH_YES : CRASH_UNKNOWN;
		scope->is_earlier = is_earlier;
		is_found = true;
		has_crashed = crashed;
		latest = order;
	}
	if (!is_found && bt_index_failed(index))
		job->output.text.failed = true;
	else if (!is_found && selected)
		host_tell(job->host, "the selected history has nothing inside %s",
			  job->request->under);
	else if (!is_found && job_selects(job))
		host_tell(job->host, "the recording has no history of that %s",
			  job->request->pids.count ? "process" : "thread");
	else if (!is_found)
		host_tell(job->host,
			  "the history has no instruction whose code was found; %sinfo says why",
			  job->host->prefix);
	return is_found;
}

bool backtrace_choose_end(struct job *job, struct backtrace_scope *scope)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_selection_end *selected;
	struct bt_error error;
	bool ok;

	if (!job->request->under)
		return choose_end(job, NULL, scope);
	selected = calloc((size_t)job->summary->thread_count + 1, sizeof(*selected));
	ok = selected ? bt_selection_ends(job->recording, &walk, selected, &error)
		      : bt_fail_no_memory(&error);
	if (!ok && !job->stopped)
		host_tell(job->host, "%s", error.message);
	ok = ok && choose_end(job, selected, scope);
	free(selected);
	return ok;
}

static void tell_process(struct job *job, const struct backtrace_scope *scope)
{
	const struct bt_process *killed = killed_at(job, scope->index, scope->position);
	AUTO_FREE struct text text = { 0 };

	if (!killed || scope->is_earlier)
		return;
	text_add_process(&text, killed);
	host_tell(job->host, "process %s", output_string(&job->output, &text));
}

enum status view_backtrace(struct job *job)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_error error;
	struct backtrace_scope scope = { .index = bt_index_new(job->recording, &walk, &error) };
	enum status status = STATUS_UNUSABLE;

	if (!scope.index && !job->stopped)
		host_tell(job->host, "%s", error.message);
	if (scope.index && backtrace_choose_end(job, &scope)) {
		tell_process(job, &scope);
		status = view_backtrace_in(job, scope);
	}
	bt_index_free(scope.index);
	return status;
}
