#include "gdb/commands/goto_call.h"

#include "gdb/commands/replay_mode.h"
#include "gdb/session/histories.h"
#include "gdb/session/last_listing.h"
#include "plugin/commands.h"
#include "plugin/view/function_copies.h"
#include "plugin/view/place_text.h"

#include <btplug/calltree.h>
#include <btplug/loops.h>
#include <btplug/selection_end.h>

#include <inttypes.h>

static const char in_selection[] = " in the selection of the last btrace-calls";

static enum status fail(const struct call *call, const struct bt_error *error)
{
	host_tell(call->host, "%s", error->message);
	return STATUS_UNUSABLE;
}

static enum status announce_and_go(const struct call *call, struct text *line,
				   struct bt_position position)
{
	reply_check_text(call->reply, line);
	call->host->write(call->host->context, line->bytes.items, line->bytes.count);
	return replay_goto(call, position);
}

static bool find_symbol_call(const struct call *call, const struct bt_walk *walk,
			     struct bt_selection_end *end, struct bt_error *error)
{
	struct bt_call_span span;

	if (!bt_call_find(call->histories->shown, walk, walk->selection.under, walk->selection.call,
			  &span, error))
		return false;
	*end = (struct bt_selection_end){
		true, span.has_ended, true, { span.thread.index, 0, span.last_item }
	};
	return true;
}

static bool find_copy_call(const struct call *call, const struct bt_walk *walk,
			   struct bt_selection_end *end, struct bt_error *error)
{
	const struct bt_recording *recording = call->histories->shown;
	const uint32_t count = bt_recording_summary(recording)->thread_count;
	struct bt_selection_end *ends = calloc((size_t)count + 1, sizeof(*ends));
	bool ok;

	if (!ends)
		return bt_fail_no_memory(error);
	ok = bt_selection_ends(recording, walk, ends, error);
	for (uint32_t i = 0; ok && i < count; i++)
		if (ends[i].exists)
			*end = ends[i];
	free(ends);
	return ok;
}

/* Returns whether a btrace-calls listed this function, perhaps under another name. */
static bool lists_function(const struct call *call, const struct request *listed, const char *name,
			   const struct bt_function *function)
{
	const struct bt_walk walk = call_walk(call);
	struct bt_function other;
	struct bt_copies *copies;
	struct bt_error ignored;

	if (!strcmp(listed->argument, name))
		return true;
	if (!find_called_function(NULL, call->histories->shown, &walk, listed->argument, &other,
				  &copies, &ignored))
		return false;
	bt_copies_free(copies);
	return !bt_place_compare(&other.entry, &function->entry);
}

/* The call to go to. */
struct wanted_call {
	const char *name;
	uint64_t number;
	struct bt_function function;
	struct bt_copies *copies; /* NULL if the function is one symbol */
};

/* `listed` is NULL, or the job of the btrace-calls whose selection has numbered the calls. */
static enum status go_to_wanted(const struct call *call, const struct wanted_call *wanted,
				struct job *listed)
{
	struct bt_walk walk = call_walk(call);
	struct bt_error error;
	AUTO_FREE struct text line = { 0 };
	struct bt_selection_end end = { 0 };
	struct bt_position position;

	if (listed)
		walk.selection = job_walk_options(listed).selection;
	walk.selection.under = &wanted->function;
	walk.selection.call = wanted->number;
	if (wanted->copies)
		walk.selection.copies = bt_copies_list(wanted->copies, &walk.selection.copy_count);
	if (!(wanted->copies ? find_copy_call : find_symbol_call)(call, &walk, &end, &error) ||
	    !(bt_selection_end_place(call->histories->index, &end, &position) ||
	      bt_fail(&error, "that call has no instruction in the history"))) {
		host_tell(call->host, "%s%s", error.message, listed ? in_selection : "");
		return STATUS_UNUSABLE;
	}
	text_printf(&line, "%s of call %" PRIu64 " of ",
		    end.has_ended ? "End" : "The last known place", wanted->number);
	text_add_printable(&line, wanted->name);
	text_add(&line, listed ? in_selection : "");
	text_add(&line, end.has_ended ? ".\n" : ", whose end is not in the history.\n");
	return announce_and_go(call, &line, position);
}

static enum status go_to_selected(const struct call *call, const struct wanted_call *wanted,
				  const struct request *listed)
{
	struct job job;
	enum status status;

	if (listed->under) {
		host_tell(
			call->host,
			"the last btrace-calls numbered only the calls inside %s; list them again without --under",
			listed->under);
		return STATUS_UNUSABLE;
	}
	status = job_init(&job, call->host, listed, call->histories->shown);
	if (status == STATUS_OK && !job.stopped)
		status = go_to_wanted(call, wanted, &job);
	return job_finish(&job, status);
}

/* The number is that of the last btrace-calls, if that listed the same function. */
static enum status go_to_listed(const struct call *call, const struct wanted_call *wanted)
{
	struct request listed = { 0 };
	word_list words = { 0 };
	enum status status = STATUS_UNUSABLE;

	if (!call->listing->calls_words.count)
		return go_to_wanted(call, wanted, NULL);
	if (!words_add_all(&words, &call->listing->calls_words)) {
		host_tell(call->host, "out of memory");
	} else if (view_prepare(view_named("calls"), call->host, 0, words.items, words.count,
				&listed, &status)) {
		const bool applies = request_selects(&listed) &&
				     lists_function(call, &listed, wanted->name, &wanted->function);

		status = applies ? go_to_selected(call, wanted, &listed)
				 : go_to_wanted(call, wanted, NULL);
	}
	request_free(&listed);
	words_free(&words);
	return status;
}

enum status go_to_call(const struct call *call, const char *name, uint64_t number)
{
	const struct bt_walk walk = call_walk(call);
	struct wanted_call wanted = { .name = name, .number = number };
	struct bt_error error;
	enum status status;

	if (!find_called_function(call->host, call->histories->shown, &walk, name, &wanted.function,
				  &wanted.copies, &error))
		return fail(call, &error);
	status = go_to_listed(call, &wanted);
	bt_copies_free(wanted.copies);
	return status;
}

/* The item may be the one before the loop, so the loop's first instruction is searched for. */
static bool place_at_entry(struct bt_index *index, const struct bt_loop_entry *entry,
			   struct bt_position *position)
{
	const struct bt_search search = { .direction = BT_FORWARD,
					  .addresses = &entry->address,
					  .address_count = 1 };

	return bt_index_place(index, entry->thread, entry->item, BT_FORWARD, position) &&
	       (bt_index_point(index, *position).address == entry->address ||
		bt_index_search(index, position, &search) == BT_FOUND_ADDRESS);
}

static uint64_t most_trips(const struct bt_loop *loop)
{
	return loop->trips_count ? loop->trips[loop->trips_count - 1].trips : 0;
}

/* A loop belongs to the copy that has its test. Its head may be code that the compiler moved there.
 */
static bool find_loop_in_copies(const struct call *call, const struct bt_copies *copies,
				struct bt_place *head, struct bt_error *error)
{
	struct results *results = &call->histories->results;
	const struct bt_walk walk = call_walk(call);
	const struct bt_loop *all, *longest = NULL;
	const struct bt_loops *loops = results_profile(results, call->histories->shown, &walk,
						       BT_WITHOUT_DURATIONS | ONLY_FOR_LOOPS, error)
					       ? results_loops(results, &walk, error)
					       : NULL;
	size_t count;

	if (!loops)
		return false;
	all = bt_loops_list(loops, &count);
	for (size_t i = 0; i < count; i++)
		if ((!longest || most_trips(&all[i]) > most_trips(longest)) &&
		    bt_copies_at(copies, &all[i].test) != BT_NO_COPY)
			longest = &all[i];
	if (longest)
		*head = longest->head;
	return longest || bt_fail(error, "no loop ran in any copy of that function");
}

/* Finds the places that bt_loop_find_longest takes. */
static bool find_loop_places(const struct call *call, const char *location,
			     struct bt_places *places, struct bt_error *error)
{
	const struct bt_walk walk = call_walk(call);
	struct bt_function function;
	struct bt_copies *copies;
	bool ok;

	if (!names_function(location))
		return bt_places_find(call->histories->shown, location, places, error);
	if (!find_called_function(call->host, call->histories->shown, &walk, location, &function,
				  &copies, error))
		return false;
	places->count = 1;
	places->items[0] = function.entry;
	ok = !copies || find_loop_in_copies(call, copies, places->items, error);
	bt_copies_free(copies);
	return ok;
}

enum status go_to_longest_loop(const struct call *call, const char *location)
{
	const struct bt_recording *recording = call->histories->shown;
	const struct bt_walk walk = call_walk(call);
	struct bt_error error = { "that loop's entry is not in the history" };
	AUTO_FREE struct text line = { 0 }, head = { 0 };
	struct bt_position position;
	struct bt_location located;
	struct bt_loop_entry entry;
	struct bt_places places;

	if (!find_loop_places(call, location, &places, &error))
		return fail(call, &error);
	/* The search builds a profile of its own. */
	results_free_large(&call->histories->results);
	if (!bt_loop_find_longest(recording, &walk, &places, &entry, &error) ||
	    !place_at_entry(call->histories->index, &entry, &position))
		return fail(call, &error);
	located = bt_space_locate(entry.head.space, entry.head.address);
	text_add_place(&head, &located, entry.head.address);
	text_add(&line, "Entry of the loop at ");
	text_add_printable(&line, text_string(&head));
	text_add(&line, ", which now makes ");
	text_add_grouped(&line, entry.trips);
	text_add(&line, entry.trips == 1 ? " trip.\n" : " trips.\n");
	line.failed |= head.failed;
	return announce_and_go(call, &line, position);
}
