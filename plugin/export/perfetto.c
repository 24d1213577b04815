/*
 * Writes a timeline of calls in the Trace Event JSON format that Perfetto reads. The begin and the
 * end of a slice are separate events, so nothing is buffered while a long call lasts. With
 * --min-duration, a slice's begin is written only once the call is known to be long enough.
 */
#include "plugin/export/writers.h"
#include "plugin/view/recording_bounds.h"

#include <btplug/settle.h>
#include <btplug/version.h>
#include <support/per_thread.h>

#include <inttypes.h>

enum {
	FIRST_SPARE_ID = (1 << 22) + 1, /* above Linux's highest pid */
	MANY_SLICES = 5000000,
};

struct thread_track {
	uint32_t pid; /* as written; 0 until the thread is seen */
	uint32_t tid;
	const struct bt_recording *member;
	uint64_t origin; /* the time that is shown as 0 */
};

struct timeline {
	struct exporter *exporter;
	enum weight clock;
	size_t max_depth;
	PER_THREAD(struct thread_track) tracks;
	struct map processes; /* maps a recording and a pid to the written pid */
	struct map taken;     /* the pids and the tids that are in use */
	struct map named;     /* the processes whose name has been written */
	uint32_t spare;
	uint64_t events;
	uint64_t slices;
	bool has_length;
	struct text name;
};

/* Clocks of different machines are unrelated, so each of several recordings starts at 0. */
static bool find_origin(const struct timeline *timeline, const struct bt_recording *member,
			uint64_t *origin)
{
	struct exporter *exporter = timeline->exporter;
	uint64_t time = BT_NO_TIME;

	if (timeline->clock == WEIGHT_NS && exporter->job->summary->member_count &&
	    !find_first_time(member, &time, &exporter->error))
		return false;
	*origin = time == BT_NO_TIME ? 0 : time;
	return true;
}

static bool init_tracks(struct timeline *timeline)
{
	struct thread_track *track = timeline->tracks.items;
	const struct bt_recording *member;

	for (size_t i = 0; (member = bt_recording_member(timeline->exporter->job->recording, i));
	     i++) {
		struct thread_track model = { .member = member };

		if (!find_origin(timeline, member, &model.origin))
			return false;
		for (uint32_t j = 0; j < bt_recording_summary(member)->thread_count; j++)
			*track++ = model;
	}
	return true;
}

/*
 * Returns the id to write. A spare id replaces one that is unknown, or that another recording or an
 * earlier thread has used.
 */
static uint32_t claim_id(struct timeline *timeline, int32_t id, bool is_thread)
{
	const uint32_t own =
		id > 0 && id < FIRST_SPARE_ID && !map_get(&timeline->taken, (uint32_t)id, is_thread)
			? (uint32_t)id
			: timeline->spare++;

	timeline->exporter->out->failed |= !map_put(&timeline->taken, own, is_thread, true);
	return own;
}

static const struct thread_track *track_of(struct timeline *timeline,
					   const struct bt_thread *thread)
{
	struct thread_track *track = per_thread_at(&timeline->tracks, thread);
	const uintptr_t member = (uintptr_t)track->member;

	if (likely(track->pid))
		return track;
	track->pid = (uint32_t)map_get(&timeline->processes, member, (uint32_t)thread->pid);
	if (!track->pid) {
		track->pid = claim_id(timeline, thread->pid, false);
		timeline->exporter->out->failed |=
			!map_put(&timeline->processes, member, (uint32_t)thread->pid, track->pid);
	}
	track->tid = claim_id(timeline, thread->tid, true);
	return track;
}

/* Returns what the timeline's clock shows when a thread has done some work by some time. */
static uint64_t clock_at(const struct timeline *timeline, const struct bt_work *done, uint64_t time)
{
	return timeline->clock == WEIGHT_NS ? time : work_weight(done, timeline->clock);
}

static uint64_t clock_now(const struct timeline *timeline, const struct bt_calling_thread *thread)
{
	return clock_at(timeline, &thread->done, thread->time);
}

static struct text *begin_event(struct timeline *timeline, const struct bt_calling_thread *thread,
				const char *phase, uint64_t clock)
{
	const struct thread_track *track = track_of(timeline, thread->thread);
	struct text *out = timeline->exporter->out;

	output_pace(&timeline->exporter->job->output);
	text_add(out, timeline->events++ ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	text_add(out, phase);
	text_add(out, "\",\"pid\":");
	text_add_decimal(out, track->pid);
	text_add(out, ",\"tid\":");
	text_add_decimal(out, track->tid);
	if (*phase == 'M')
		return out;
	text_add(out, ",\"ts\":");
	text_add_fixed(out, clock - MIN(clock, track->origin), 3);
	return out;
}

static const char *category(enum bt_transfer how)
{
	static const char *const names[BT_TRANSFER_SWITCH + 1] = {
		[BT_TRANSFER_CALL] = "call",     [BT_TRANSFER_TAIL_CALL] = "tail_call",
		[BT_TRANSFER_SIGNAL] = "signal", [BT_TRANSFER_OUTER_RETURN] = "return",
		[BT_TRANSFER_SWITCH] = "switch",
	};

	return names[how] ? names[how] : "start";
}

/*
 * Names are as in `history --calls`. Parameters are left out because every call repeats the name.
 */
static const char *slice_name(struct timeline *timeline, const struct bt_function *function)
{
	return function->name ? function->name : whole_name(&timeline->name, function);
}

/* Begins the slices of all open calls that have none yet. A call's `mark` says that it has one. */
static bool begin_slices(void *context, struct bt_calling_thread *thread)
{
	struct timeline *timeline = context;
	size_t index = thread->call_count;

	if (index > timeline->max_depth)
		return true;
	while (index && !thread->calls[index - 1].mark)
		index--;
	for (; index < thread->call_count; index++) {
		struct bt_open_call *call = &thread->calls[index];
		struct text *out = begin_event(timeline, thread, "B",
					       clock_at(timeline, &call->before, call->time));

		text_add(out, ",\"cat\":\"");
		text_add(out, call->inlined ? "inlined" : category(call->entered_by));
		text_add(out, "\",\"name\":");
		text_add_json_string(out, slice_name(timeline, &call->function));
		text_add(out, "}");
		call->mark = true;
		timeline->slices++;
	}
	return !timeline->name.failed;
}

static bool leave(void *context, struct bt_calling_thread *thread, bool has_ended)
{
	struct timeline *timeline = context;
	const struct bt_open_call *call = &thread->calls[thread->call_count - 1];
	const struct bt_work work = bt_work_since(&thread->done, &call->before);
	const uint64_t now = clock_now(timeline, thread);
	struct text *out;

	(void)has_ended;
	if (thread->call_count > timeline->max_depth ||
	    now - clock_at(timeline, &call->before, call->time) <
		    timeline->exporter->job->request->min_duration)
		return true;
	if (!begin_slices(timeline, thread))
		return false;
	out = begin_event(timeline, thread, "E", now);
	if (work.insns) {
		text_add(out, ",\"args\":{\"insns\":");
		text_add_decimal(out, work.insns);
		if (work.cycles) {
			text_add(out, ",\"cycles\":");
			text_add_decimal(out, work.cycles);
		}
		text_add(out, "}");
	}
	text_add(out, "}");
	return true;
}

static bool interrupt(void *context, struct bt_calling_thread *thread, const struct bt_batch *batch,
		      const struct bt_item *item)
{
	struct timeline *timeline = context;
	struct text *out = begin_event(timeline, thread, "i", clock_now(timeline, thread));

	timeline->exporter->gaps += item->type == BT_ITEM_GAP;

	if (item->type == BT_ITEM_GAP)
		text_printf(out, ",\"s\":\"t\",\"cat\":\"gap\",\"name\":\"gap: %s\"}",
			    bt_reason_text(item->reason));
	else
		text_printf(out,
			    ",\"s\":\"t\",\"cat\":\"sample\",\"name\":\"sample\","
			    "\"args\":{\"sample\":%" PRIu64 "}}",
			    batch->sample->number);
	return true;
}

static void add_name(struct timeline *timeline, const struct bt_calling_thread *thread,
		     const char *what, struct text *name)
{
	struct text *out = begin_event(timeline, thread, "M", 0);

	text_printf(out, ",\"name\":\"%s\",\"args\":{\"name\":", what);
	text_add_json_string(out, text_string(name));
	text_add(out, "}}");
	out->failed |= name->failed;
}

static void begin_name(struct text *name, const char *comm, int32_t id, uint32_t shown)
{
	text_clear(name);
	text_add(name, comm ? comm : "[unknown]");
	if (id > 0 && (uint32_t)id != shown)
		text_printf(name, " (really %" PRId32 ")", id);
}

/* The viewer does not show a file's metadata, so the unit of time goes into each process's name. */
static bool finish(void *context, struct bt_calling_thread *thread)
{
	struct timeline *timeline = context;
	const struct bt_summary *summary = timeline->exporter->job->summary;
	const struct thread_track *track = track_of(timeline, thread->thread);
	AUTO_FREE struct text name = { 0 };

	timeline->has_length |=
		timeline->clock == WEIGHT_NS || work_weight(&thread->done, timeline->clock);
	begin_name(&name, thread->comm, thread->thread->tid, track->tid);
	add_name(timeline, thread, "thread_name", &name);
	if (map_get(&timeline->named, track->pid, 0))
		return true;
	begin_name(&name, thread->comm, thread->thread->pid, track->pid);
	if (summary->member_count)
		text_printf(&name, " in %s", bt_recording_summary(track->member)->path);
	if (timeline->clock != WEIGHT_NS)
		text_printf(&name, " [1 ns = 1 %s]",
			    timeline->clock != WEIGHT_CYCLES ? "instruction"
			    : summary->synthetic             ? "synthetic cycle"
							     : "cycle");
	add_name(timeline, thread, "process_name", &name);
	return map_put(&timeline->named, track->pid, 0, true);
}

static void tell_meaning(const struct timeline *timeline, const struct job *job)
{
	if (timeline->clock != WEIGHT_NS)
		host_tell(
			job->host,
			"%s stand in for time: each is shown as 1 ns, and each thread counts from 0.",
			weight_unit(timeline->clock));
	if (job->summary->source == BT_SOURCE_LBR)
		host_tell(
			job->host,
			"the samples are laid end to end, with a mark between; what ran between them is unknown.");
	if (job->summary->source == BT_SOURCE_SAMPLES)
		host_tell(
			job->host,
			"the times are those of perf's samples; in a software recording they give order only.");
	if (timeline->slices > MANY_SLICES)
		host_tell(
			job->host,
			"%" PRIu64
			" slices may be more than a browser can hold; --min-duration, --depth, --under and --time leave some out.",
			timeline->slices);
}

static bool choose_clock(struct timeline *timeline, const struct job *job)
{
	const struct bt_summary *summary = job->summary;
	const bool has_time = bt_has_durations(summary) ||
			      (summary->source == BT_SOURCE_SAMPLES && summary->has_time);

	timeline->clock = job->request->weight ? job->request->weight
			  : has_time           ? WEIGHT_NS
					       : WEIGHT_INSNS;
	return (timeline->clock == WEIGHT_NS && has_time) ||
	       export_needs_weight(timeline->exporter, timeline->clock);
}

static void begin_file(const struct timeline *timeline, const struct bt_summary *summary)
{
	text_printf(
		timeline->exporter->out,
		"{\"displayTimeUnit\":\"ns\",\"otherData\":{\"creator\":\"btplug " BTPLUG_VERSION
		"\",\"clock\":\"%s\",\"synthetic\":%s},\"traceEvents\":[",
		weight_unit(timeline->clock), summary->synthetic ? "true" : "false");
}

bool write_perfetto(struct exporter *exporter)
{
	const struct job *job = exporter->job;
	struct timeline timeline = {
		exporter,
		.max_depth = job->request->depth ? job->request->depth : SIZE_MAX,
		.spare = FIRST_SPARE_ID,
	};
	const struct bt_walk walk = job_walk_options(exporter->job);
	const struct bt_call_listener listener = {
		.enter = job->request->min_duration ? NULL : begin_slices,
		.leave = leave,
		.interrupt = interrupt,
		.finish = finish,
		.context = &timeline,
		.with_inlined = job->request->inlined,
	};
	bool ok = check_allocation(exporter, per_thread_init(&timeline.tracks, job->summary)) &&
		  choose_clock(&timeline, job) && init_tracks(&timeline);

	if (ok)
		begin_file(&timeline, job->summary);
	ok = ok && bt_calls_walk(job->recording, &walk, &listener, &exporter->error) &&
	     (timeline.has_length || export_fail_empty(exporter)) &&
	     (timeline.slices ||
	      (job->request->min_duration
		       ? bt_fail(&exporter->error,
				 "nothing to export: no call lasts for --min-duration")
		       : export_fail_empty(exporter)));
	text_add(exporter->out, "\n]}\n");
	if (ok && export_flush(exporter))
		tell_meaning(&timeline, job);
	vec_free(&timeline.tracks);
	map_free(&timeline.processes);
	map_free(&timeline.taken);
	map_free(&timeline.named);
	text_free(&timeline.name);
	return ok;
}
