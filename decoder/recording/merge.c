/*
 * Opens several recordings as one, whose counts add up. A merged recording has no trace, samples
 * or timeline of its own, so code that reads those must go through its members in turn, as
 * history/walk_members.c does.
 */
#include "decoder/recording/build_match.h"
#include "decoder/recording/recording.h"

#include <support/util.h>

static const char *content_of(const struct bt_summary *summary)
{
	static const char *const stacks[] = { [BT_STACK_ALL] = "samples of all branches",
					      [BT_STACK_FILTERED] = "samples of some branches",
					      [BT_STACK_CALL_STACK] = "samples of call stacks" };

	return summary->source == BT_SOURCE_LBR  ? stacks[summary->stack_mode]
	       : summary->source == BT_SOURCE_PT ? "a whole trace"
						 : "branches that perf decoded";
}

/* A trace counts every execution and a sample one in thousands, so their sum would mean nothing. */
static bool check_alike(const struct bt_summary *first, const struct bt_summary *other,
			struct bt_error *error)
{
	return !strcmp(content_of(first), content_of(other)) ||
	       bt_fail(error,
		       "%s holds %s, but %s holds %s; merge only recordings of the same kind",
		       first->path, content_of(first), other->path, content_of(other));
}

/* A walk keeps the cycles of the first kind of core, which must be the same in each member. */
static void agree_on_cores(struct bt_summary *sum, struct bt_summary *member)
{
	if (!sum->core_count) {
		memcpy(sum->cores, member->cores, sizeof(sum->cores));
		sum->core_count = member->core_count;
	}
	for (size_t i = 1; i < member->core_count; i++) {
		const char *core = member->cores[i];

		if (!strcmp(core, sum->cores[0])) {
			member->cores[i] = member->cores[0];
			member->cores[0] = core;
		}
	}
}

static void add_summary(struct bt_summary *sum, const struct bt_summary *member)
{
	sum->software |= member->software;
	sum->synthetic |= member->synthetic;
	sum->has_time &= member->has_time;
	sum->has_cycles |= member->has_cycles;
	sum->has_prediction |= member->has_prediction;
	sum->has_speculation |= member->has_speculation;
	sum->has_transactions |= member->has_transactions;
	sum->lacks_branches &= member->lacks_branches;
	sum->samples += member->samples;
	sum->lost_samples += member->lost_samples;
	sum->thread_count += member->thread_count;
	sum->per_cpu |= member->per_cpu;
	sum->snapshot |= member->snapshot;
	sum->stream_count += member->stream_count;
	sum->trace_bytes += member->trace_bytes;
	sum->member_count++;
}

static bool adopt(struct bt_recording *merged, struct bt_recording *member, struct bt_error *error)
{
	struct bt_summary *sum = &merged->summary, *own = &member->summary;

	if (!vec_push(&merged->members, member)) {
		bt_recording_close(member);
		return bt_fail_no_memory(error);
	}
	if (!check_alike(&merged->members.items[0]->summary, own, error))
		return false;
	sum->source = own->source;
	sum->container = own->container;
	sum->stack_mode = own->stack_mode;
	agree_on_cores(sum, own);
	add_summary(sum, own);
	return true;
}

static bool add_member(struct bt_recording *merged, struct matcher *matcher, const char *path,
		       const struct bt_open_options *options, struct bt_error *error)
{
	struct bt_recording *member = bt_recording_open(path, options, error);

	if (!member)
		return false;
	if (member->summary.source != BT_SOURCE_NONE)
		return adopt(merged, member, error) &&
		       (matcher_take(matcher, &member->timeline.kernel) ||
			bt_fail_no_memory(error));
	warn(&merged->warnings, "%.150s has no branch data, and is left out", member->summary.path);
	matcher_pass_over(matcher);
	bt_recording_close(member);
	return true;
}

static bool add_members(struct bt_recording *merged, const char *const *paths, size_t count,
			struct bt_open_options options, struct bt_error *error)
{
	struct matcher matcher = { .store = merged->binaries };
	bool ok = true;

	options.sibling = merged;
	options.name = NULL;
	for (size_t i = 0; ok && i < count; i++)
		ok = add_member(merged, &matcher, paths[i], &options, error);
	matcher_free(&matcher);
	return ok;
}

static bool share_spaces(struct bt_recording *merged, struct bt_error *error)
{
	struct interner interner = { 0 };
	bool ok = true;

	vec_each(member, &merged->members)
		ok = ok && timeline_intern(&(*member)->timeline, &interner);
	interner_free(&interner);
	return ok || bt_fail_no_memory(error);
}

static bool finish(struct bt_recording *merged, size_t count, struct bt_error *error)
{
	struct bt_summary *summary = &merged->summary;
	size_t timed = 0;

	if (!merged->members.count)
		return bt_fail(error, "none of the %zu recordings has branch data", count);
	vec_each(member, &merged->members)
		timed += (*member)->summary.has_cycles;
	if (timed && timed < merged->members.count)
		warn(&merged->warnings,
		     "only %zu of %zu recordings %s cycles; counts cover all recordings, but cycles and their percentages cover only those with cycles",
		     timed, merged->members.count, timed == 1 ? "has" : "have");
	summary->warnings = merged->warnings.texts;
	summary->warning_count = merged->warnings.count;
	summary->path = arena_printf(&merged->arena, "%s and %zu more",
				     merged->members.items[0]->summary.path, count - 1);
	merged->threads = calloc(summary->thread_count + 1, sizeof(*merged->threads));
	return (summary->path && merged->threads) || bt_fail_no_memory(error);
}

struct bt_recording *bt_recording_merge(const char *const *paths, size_t count,
					const struct bt_open_options *options,
					struct bt_error *error)
{
	const struct bt_open_options own = options ? *options : (struct bt_open_options){ 0 };
	struct bt_recording *merged;

	if (count == 1)
		return bt_recording_open(*paths, options, error);
	merged = calloc(1, sizeof(*merged));
	if (!merged) {
		bt_fail_no_memory(error);
		return NULL;
	}
	merged->binaries = binary_store_new(own.symfs);
	merged->summary = (struct bt_summary){ .has_time = true,
					       .lacks_branches = true,
					       .many_threads = true };
	if ((merged->binaries || bt_fail_no_memory(error)) &&
	    add_members(merged, paths, count, own, error) && share_spaces(merged, error) &&
	    finish(merged, count, error))
		return merged;
	bt_recording_close(merged);
	return NULL;
}

const struct bt_recording *bt_recording_member(const struct bt_recording *recording, size_t index)
{
	if (!recording->members.count)
		return index ? NULL : recording;
	return index < recording->members.count ? recording->members.items[index] : NULL;
}
