#include "gdb/commands/hit.h"

#include "gdb/session/histories.h"
#include "gdb/session/info_target.h"
#include "gdb/session/print.h"
#include "gdb/session/query.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"
#include "plugin/view/option_values.h"
#include "plugin/view/place_text.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	LAST_SEGMENT = 1,
	RARE_ONE_IN = 20, /* a rare path has at most 1 in this many arrivals */
	RARE_FACTOR = 4,  /* and the usual path has at least this many times more */
};

struct hit {
	const struct call *call;
	uint64_t address;
	uint32_t length;
	struct text line;
	bool has_path; /* whether the live history gave all `length` branches */
	uint64_t path;
};

struct frequency {
	uint64_t count;
	uint64_t most;
	uint64_t total;
};

/* Appends, for example, "A rare way in: 3 of 1,000 arrivals (0.3%)". */
static void add_frequency(struct text *line, struct frequency frequency, const char *things)
{
	const struct value share = percent_value(frequency.count, frequency.total);
	const bool is_rare = frequency.count * RARE_ONE_IN <= frequency.total &&
			     frequency.count * RARE_FACTOR <= frequency.most;
	/* No way has been taken twice, so none is usual. */
	const bool is_one_of_a_kind =
		frequency.count == 1 && frequency.most <= 1 && frequency.total > 1;

	text_add(line, is_one_of_a_kind                    ? "One of the ways in: "
		       : frequency.count >= frequency.most ? "The usual way in: "
		       : is_rare                           ? "A rare way in: "
							   : "A less usual way in: ");
	text_add_grouped(line, frequency.count);
	text_add(line, " of ");
	text_add_grouped(line, frequency.total);
	text_printf(line, " %s (", things);
	text_add_cell(line, &share);
	text_add(line, "%)");
}

static void print_branches(struct hit *hit, const struct hit_tracker *tracker,
			   const struct thread_hits *thread)
{
	const struct bt_space *space = thread->space;

	for (uint32_t i = 0; i < hit_tracker_path_length(tracker, thread); i++) {
		const struct taken_branch *branch = hit_tracker_path_branch(tracker, thread, i);
		const struct bt_line source = bt_space_line(space, branch->from);

		text_add(&hit->line, "  ");
		text_add_branch(&hit->line, space, branch->from, branch->to, branch->kind);
		text_add(&hit->line, source.file ? ", at " : "");
		text_add_line(&hit->line, &source);
		print_line(hit->call, &hit->line);
		hit->path =
			path_hash_extend(hit->path, bt_place_at(space, branch->from).link_address,
					 bt_place_at(space, branch->to).link_address);
	}
	hit->has_path = hit_tracker_path_length(tracker, thread) == hit->length;
}

static void print_cost(struct hit *hit, const struct hit_tracker *tracker,
		       struct thread_hits *thread, const struct bt_summary *summary)
{
	const bool is_partial = thread->has_gap ||
				(!thread->has_hit && live_has_dropped(&hit->call->recorder->live));
	const char *since = thread->has_hit ? "the last hit" : "recording began";
	const struct hit_cost cost = thread_hits_take_cost(thread);

	text_printf(&hit->line, "  Since %s: %s", since, is_partial ? "at least " : "");
	text_add_grouped(&hit->line, cost.insns);
	text_add(&hit->line, cost.insns == 1 ? " instruction" : " instructions");
	if (summary->has_cycles) {
		text_add(&hit->line, ", ");
		text_add_grouped(&hit->line, cost.cycles);
		text_add(&hit->line, " cycles");
	}
	text_add(&hit->line, tracker->threads.count > 1 ? " in this thread." : ".");
	print_line(hit->call, &hit->line);
}

static void print_live_frequency(struct hit *hit, const struct hit_tracker *tracker,
				 const struct thread_hits *thread)
{
	const struct path_counts *paths = &tracker->paths;

	/* Earlier arrivals may have left the buffer, so this one need not be the first. */
	if (!paths->total && live_has_dropped(&hit->call->recorder->live))
		return;
	text_add(&hit->line, "  ");
	if (paths->total) {
		add_frequency(&hit->line,
			      (struct frequency){
				      path_counts_get(paths, hit_tracker_path(tracker, thread)) + 1,
				      paths->most, paths->total + 1 },
			      "arrivals so far");
		text_add(&hit->line, ".");
	} else {
		text_add(&hit->line, "The first arrival in the history.");
	}
	print_line(hit->call, &hit->line);
}

enum outcome {
	OUTCOME_FAILED,
	OUTCOME_NOTHING,
	OUTCOME_SAMPLES, /* the history is LBR samples, which end before the hit */
	OUTCOME_PRINTED,
};

struct space_finder {
	int32_t tid;
	const struct bt_space *space;
};

static bool note_space(void *context, const struct bt_batch *batch)
{
	struct space_finder *finder = context;

	if (batch->thread->tid == finder->tid)
		finder->space = batch->space;
	return true;
}

/* Finds the library that is mapped at the address now. Another may have been there before. */
static struct bt_place place_now(const struct bt_recording *tail, int32_t tid, uint64_t address)
{
	struct space_finder finder = { tid, NULL };
	struct bt_error ignored;

	bt_history_walk(tail,
			&(struct bt_walk){ .jobs = 1, .visit = note_space, .context = &finder },
			&ignored);
	return finder.space ? bt_place_at(finder.space, address)
			    : (struct bt_place){ .address = address };
}

/*
 * Reads the history since the tracker's last update. Returns the recording that was read, or NULL
 * after reporting the error.
 */
static const struct bt_recording *update_tracker(const struct call *call,
						 struct hit_tracker *tracker)
{
	const struct live *live = &call->recorder->live;
	const uint64_t size = live_size(live);
	const struct bt_walk walk = call_walk(call);
	struct bt_error error;
	bool whole;
	const struct bt_recording *recording = histories_tail(
		call, live_tail_since(live, tracker->size, hit_tracker_time(tracker)), &whole);

	if (!recording)
		return NULL;
	if (!hit_tracker_update(tracker, recording, &walk, &error)) {
		host_tell(call->host, "%s", error.message);
		return NULL;
	}
	tracker->size = size;
	return recording;
}

/*
 * Returns the tracker for the code that is at the hit's address now, or NULL after reporting the
 * error.
 */
static struct hit_tracker *tracker_now(const struct hit *hit, int32_t tid)
{
	bool whole;
	const struct bt_recording *tail = histories_tail(hit->call, LAST_SEGMENT, &whole);
	struct bt_place place;
	struct hit_tracker *tracker;

	if (!tail)
		return NULL;
	place = place_now(tail, tid, hit->address);
	tracker = hit_trackers_get(&hit->call->recorder->hit_trackers, &place, hit->length);
	if (!tracker)
		host_tell(hit->call->host, "out of memory");
	return tracker;
}

/* Tries the last hit's tracker first. The library rarely changes, so one pass is usually enough. */
static enum outcome print_live(struct hit *hit, int32_t tid)
{
	const struct call *call = hit->call;
	struct hit_tracker *tracker =
		hit_trackers_newest(&call->recorder->hit_trackers, hit->address, hit->length);
	const struct bt_recording *recording = NULL;
	struct thread_hits *thread;

	if (call->recorder->live.tracer && tracer_has_samples(call->recorder->live.tracer))
		return OUTCOME_SAMPLES;
	if (tracker && !(recording = update_tracker(hit->call, tracker)))
		return OUTCOME_FAILED;
	thread = tracker ? hit_tracker_arriving(tracker, tid) : NULL;
	if (!thread || !thread->holds_place) {
		tracker = tracker_now(hit, tid);
		if (!tracker || !(recording = update_tracker(hit->call, tracker)))
			return OUTCOME_FAILED;
		thread = hit_tracker_arriving(tracker, tid);
	}
	if (!thread)
		return OUTCOME_NOTHING;
	print_branches(hit, tracker, thread);
	print_cost(hit, tracker, thread, bt_recording_summary(recording));
	print_live_frequency(hit, tracker, thread);
	return OUTCOME_PRINTED;
}

static void add_figure(struct text *line, const char *before, const struct value *value,
		       const char *after)
{
	if (value->type == VALUE_UNKNOWN)
		return;
	text_add(line, before);
	text_add_cell(line, value);
	text_add(line, after);
}

static void print_stats(struct hit *hit, const struct bt_summary *summary,
			const struct location_stats *spot)
{
	struct text *line = &hit->line;

	text_printf(line, "  In %s%s: ", summary->path,
		    summary->synthetic ? " (synthetic timings)" : "");
	add_figure(line, "count ", &spot->count,
		   summary->source == BT_SOURCE_LBR ? " in the samples" : "");
	text_add(line, spot->count.type ? "" : "no counts of this place");
	if (spot->count.type && spot->count.count) {
		add_figure(line, "; this block has ", &spot->percent,
			   summary->has_cycles ? "% of the cycles" : "% of the instructions");
		add_figure(line, ", ", &spot->cycles_mean, " each");
		add_figure(line, ", IPC ", &spot->ipc, "");
		add_figure(line, "; taken ", &spot->taken, "%");
		add_figure(line, "; mispredicted ", &spot->mispred, "%");
		add_figure(line, "; wrong path ", &spot->wrong_path, "");
	}
	text_add(line, ".");
	print_line(hit->call, line);
}

/* Returns the PC of the first caller that is not inlined, or 0 if there is none. */
static uint64_t query_return_address(const struct call *call)
{
	AUTO_FREE struct text frames = { 0 };

	query_output(
		call,
		"with print frame-arguments presence -- with print address on -- backtrace -no-filters -past-main -frame-info location 32",
		&frames);
	for (const char *line = text_string(&frames); (line = strstr(line, "\n#"));) {
		line += strcspn(line, " ");
		line += strspn(line, " ");
		if (starts_with(line, "0x"))
			return strtoull(line, NULL, 16);
	}
	return 0;
}

static bool returns_to(const struct call_site *site, const struct bt_place *place)
{
	struct bt_insn call;

	return site->place.binary == place->binary &&
	       bt_space_insn(site->place.space, site->place.address, false, &call) &&
	       site->place.link_address + call.size == place->link_address;
}

/* Without a live history, GDB's stack still identifies the call, unless it was a tail call. */
static void print_caller(struct hit *hit, const struct bt_recording *recording, const char *target,
			 const struct location_stats *spot)
{
	struct frequency frequency = { 0 };
	struct bt_place back;
	bool may_have_jumped = false;

	if (!spot->sites.count ||
	    !target_counterpart(recording, target, query_return_address(hit->call), &back))
		return;
	vec_each(site, &spot->sites) {
		frequency.count += returns_to(site, &back) ? site->count : 0;
		frequency.most = MAX(frequency.most, site->count);
		frequency.total += site->count;
		may_have_jumped |= site->is_jump;
	}
	if (!frequency.count && may_have_jumped)
		return;
	text_add(&hit->line, "  ");
	add_frequency(&hit->line, frequency, "calls there");
	text_add(&hit->line, " return to ");
	text_add_address(&hit->line, back.space, back.address);
	text_add(&hit->line, ".");
	print_line(hit->call, &hit->line);
}

static bool print_path_frequency(struct hit *hit, struct history *history,
				 const struct bt_place *place, struct bt_error *error)
{
	const struct bt_walk walk = call_walk(hit->call);
	const struct path_counts *paths = breakpoint_stats_paths(
		&history->stats, history->recording, &walk, place, hit->length, error);

	if (paths && paths->least_count && !path_counts_get(paths, hit->path)) {
		text_add(&hit->line, "  One of very many ways in: fewer than ");
		text_add_grouped(&hit->line, paths->least_count);
		text_add(&hit->line, " of ");
		text_add_grouped(&hit->line, paths->total);
		text_add(&hit->line, " arrivals there.");
		print_line(hit->call, &hit->line);
	} else if (paths && paths->total) {
		text_add(&hit->line, "  ");
		add_frequency(&hit->line,
			      (struct frequency){ path_counts_get(paths, hit->path), paths->most,
						  paths->total },
			      "arrivals there");
		text_add(&hit->line, ".");
		print_line(hit->call, &hit->line);
	}
	return paths != NULL;
}

static bool print_profile(struct hit *hit, struct history *history)
{
	const struct bt_summary *summary = bt_recording_summary(history->recording);
	const struct bt_walk walk = call_walk(hit->call);
	AUTO_FREE struct text target = { 0 };
	struct location_stats spot = { 0 };
	struct bt_place place;
	struct bt_error error;
	bool ok;

	query_output(hit->call, "info target", &target);
	histories_offer_files(hit->call, history, text_string(&target));
	if (!target_counterpart(history->recording, text_string(&target), hit->address, &place)) {
		text_printf(&hit->line, "  %s has no binary with the build id of this code.",
			    summary->path);
		return print_line(hit->call, &hit->line);
	}
	ok = breakpoint_stats_prepare(&history->stats, history->recording, &walk, &error) &&
	     breakpoint_stats_at(&history->stats, &walk, &place, &spot, &error);
	if (ok)
		print_stats(hit, summary, &spot);
	if (ok && hit->has_path)
		ok = print_path_frequency(hit, history, &place, &error);
	else if (ok)
		print_caller(hit, history->recording, text_string(&target), &spot);
	if (!ok)
		host_tell(hit->call->host, "%s", error.message);
	vec_free(&spot.sites);
	return ok;
}

/* Prefers a loaded profile. Uses the live history as one only for LBR samples or in a replay. */
static struct history *choose_profile(const struct call *call, enum outcome outcome)
{
	struct history *loaded = histories_loaded(call);

	if (loaded || (outcome != OUTCOME_SAMPLES && !replay_is_active(call->replay)))
		return loaded;
	return histories_prepare(call) ? histories_shown(call->histories) : NULL;
}

/* Never fails the command, because GDB would then skip the breakpoint's other commands. */
static void annotate(struct hit *hit, const struct selected_stop *stop)
{
	const struct call *call = hit->call;
	const struct debuggee *debuggee = call->recorder->live.debuggee;
	const bool is_recorded = call->recorder->is_recording &&
				 !(debuggee && debuggee->spool.header->stop_is_in_call);
	const int32_t tid = is_recorded ? histories_stopped_thread(call, stop) : BT_NO_ID;
	const enum outcome outcome = tid == BT_NO_ID ? OUTCOME_NOTHING : print_live(hit, tid);
	struct history *profile = outcome == OUTCOME_FAILED ? NULL : choose_profile(call, outcome);

	if (profile)
		print_profile(hit, profile);
	else if (outcome == OUTCOME_NOTHING)
		host_tell(
			call->host,
			"no history reaches this place; btrace-run records one, and btrace-load reads a profile.");
}

static const struct option_spec options[] = {
	PATH_LENGTH_OPTION(struct hit, length),
	{ 0 },
};

static enum status run_hit(struct call *call)
{
	const struct selected_stop stop = channel_read_stop(call->reply->channel);
	struct hit hit = { .call = call, .address = stop.pc, .length = DEFAULT_PATH_BRANCHES };

	if (!call_parse_options(call, options, &hit, 0))
		return STATUS_USAGE;
	if (call->operand_count)
		return call_usage_error(call, "btrace-hit takes no arguments other than -n N");
	if (!stop.thread) {
		host_tell(call->host, "the program is not running");
		return STATUS_UNUSABLE;
	}
	annotate(&hit, &stop);
	text_free(&hit.line);
	return STATUS_OK;
}

const struct command hit_command = {
	"btrace-hit", run_hit,
	.help = "Say how the program got to where it is stopped, and how usual that is.\n"
		"Usage: btrace-hit [-n N]\n\n"
		"This is the line that btrace-break puts in a breakpoint's commands. N is the number of\n"
		"branches that are shown, and that make up a way in.\n",
	.needs_stop = true
};
