#include "decoder/calltree/call_parts.h"

enum {
	MAX_PARTS = 1 << 16 /* at this many, only the latest half are kept */
};

/* Returns the part with one of these ends, which the caller must join, or NULL. */
static const struct call_part *take_part(struct call_parts *parts, uint64_t from, uint64_t to)
{
	const uint64_t number = from || to ? map_get(&parts->by_end, from, to) : 0;
	struct call_part *part = number ? &parts->all.items[number - 1] : NULL;

	if (!part || part->is_joined)
		return NULL;
	part->is_joined = true;
	return part;
}

static struct call_part join(struct call_part first, const struct call_part *second)
{
	bt_work_add(&first.call.work, &second->call.work);
	first.call.has_ended = second->call.has_ended;
	first.call.is_suspended = second->call.is_suspended;
	first.call.was_resumed = true;
	first.to = second->to;
	first.is_joined = false;
	return first;
}

static bool store(struct call_parts *parts, struct call_part part)
{
	return vec_push(&parts->all, part) &&
	       (!part.from || map_put(&parts->by_end, part.from, 0, parts->all.count)) &&
	       (!part.to || map_put(&parts->by_end, 0, part.to, parts->all.count));
}

/* Drops the parts that were joined, and gives up all but the latest `kept` of the others. */
static bool make_room(struct call_parts *parts, const struct bt_call_listener *listener,
		      size_t kept)
{
	struct call_parts old = *parts;
	size_t left = 0;
	bool ok = true;

	*parts = (struct call_parts){ 0 };
	vec_each(part, &old.all)
		left += !part->is_joined;
	vec_each(part, &old.all) {
		if (!ok || part->is_joined)
			continue;
		if (left-- <= kept)
			ok = store(parts, *part);
		else if (!part->from)
			ok = listener->leave_whole(listener->context, &part->call);
	}
	call_parts_free(&old);
	return ok;
}

bool call_parts_add(struct call_parts *parts, const struct bt_call_listener *listener,
		    struct call_part part)
{
	const struct call_part *before = take_part(parts, 0, part.from);
	const struct call_part *after = take_part(parts, part.to, 0);

	if (before)
		part = join(*before, &part);
	if (after)
		part = join(part, after);
	if (!part.from && !part.to)
		return listener->leave_whole(listener->context, &part.call);
	return (parts->all.count < MAX_PARTS || make_room(parts, listener, MAX_PARTS / 2)) &&
	       store(parts, part);
}

bool call_parts_end(struct call_parts *parts, const struct bt_call_listener *listener,
		    uint64_t frame_id)
{
	return !map_get(&parts->by_end, 0, frame_id) ||
	       call_parts_add(parts, listener,
			      (struct call_part){ .call.has_ended = true, .from = frame_id });
}

bool call_parts_flush(struct call_parts *parts, const struct bt_call_listener *listener)
{
	return make_room(parts, listener, 0);
}

void call_parts_free(struct call_parts *parts)
{
	vec_free(&parts->all);
	map_free(&parts->by_end);
}
