#include "gdb/commands/goto_call.h"

#include "gdb/commands/replay_mode.h"
#include "gdb/session/histories.h"
#include "plugin/view/function_copies.h"
#include "plugin/view/place_text.h"

#include <btplug/calltree.h>
#include <btplug/loops.h>
#include <btplug/selection_end.h>

#include <inttypes.h>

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

enum status go_to_call(const struct call *call, const char *name, uint64_t number)
{
	struct bt_walk walk = call_walk(call);
	struct bt_error error;
	AUTO_FREE struct text line = { 0 };
	struct bt_selection_end end = { 0 };
	struct bt_function function;
	struct bt_position position;
	struct bt_copies *copies;
	bool ok;

	if (!find_called_function(call->host, call->histories->shown, &walk, name, &function,
				  &copies, &error))
		return fail(call, &error);
	walk.selection.under = &function;
	walk.selection.call = number;
	if (copies)
		walk.selection.copies = bt_copies_list(copies, &walk.selection.copy_count);
	ok = (copies ? find_copy_call : find_symbol_call)(call, &walk, &end, &error) &&
	     (bt_selection_end_place(call->histories->index, &end, &position) ||
	      bt_fail(&error, "that call has no instruction in the history"));
	bt_copies_free(copies);
	if (!ok)
		return fail(call, &error);
	text_printf(&line, "%s of call %" PRIu64 " of ",
		    end.has_ended ? "End" : "The last known place", number);
	text_add_printable(&line, name);
	text_add(&line, end.has_ended ? ".\n" : ", whose end is not in the history.\n");
	return announce_and_go(call, &line, position);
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

	if (!bt_places_find(recording, location, &places, &error) ||
	    !bt_loop_find_longest(recording, &walk, &places, &entry, &error) ||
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
