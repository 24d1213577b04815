#include "plugin/paths/path_text.h"

#include "plugin/view/place_text.h"

#include <btplug/library_code.h>

/*
 * Clang gives no line to code that it has merged or generated, so such code joins the neighbouring
 * step.
 */
static bool add_insn(path_steps *steps, struct bt_place place, struct bt_line line,
		     bool begins_node)
{
	struct path_step *last = steps->count ? vec_last(steps) : NULL;
	const bool is_open = last && !last->decision;

	if (last && !line.file)
		line = last->line;
	if (is_open && !last->line.file)
		last->line = line;
	if (!is_open || (line.file ? !same_line(&last->line, &line) : begins_node))
		return vec_push(steps, (struct path_step){ place, place, line, DECIDES_NOTHING });
	last->last = place;
	return true;
}

bool path_steps_add_node(path_steps *steps, const struct bt_path_ranking *ranking, uint32_t node,
			 bool charges_library)
{
	const struct bt_node *own = &ranking->nodes[node];
	const struct bt_copy *copy = path_copy(ranking, node);

	for (uint64_t address = own->start; address < own->end;) {
		const struct bt_place place = bt_place_beside(ranking->function.entry, address);
		struct bt_line line = bt_space_line(place.space, place.address);
		struct bt_insn insn;

		if (charges_library)
			bt_charge_library_code(&place, copy ? copy->inlined : NULL, &line);
		if ((!ranking->copies || bt_copies_at(ranking->copies, &place) == own->copy) &&
		    !add_insn(steps, place, line, address == own->start))
			return false;
		address +=
			bt_space_insn(place.space, place.address, ranking->function.is_32bit, &insn)
				? insn.size
				: 1;
	}
	return true;
}

static enum decision decide(const struct bt_path_ranking *ranking, const struct bt_path *path,
			    size_t index)
{
	const struct bt_node *own = &ranking->nodes[path->nodes[index]];
	const uint32_t next =
		index + 1 < path->node_count ? path->nodes[index + 1] : path->loops_to;

	if (own->kind == BT_KIND_COND)
		return (next == BT_NO_NODE ? path->falls_out
					   : ranking->nodes[next].block_start == own->end)
			       ? DECIDES_NOT_TAKEN
			       : DECIDES_TAKEN;
	return own->kind == BT_KIND_IND_JUMP && next != BT_NO_NODE ? DECIDES_TARGET
								   : DECIDES_NOTHING;
}

bool path_steps_add_path(path_steps *steps, const struct bt_path_ranking *ranking,
			 const struct bt_path *path, bool charges_library)
{
	for (size_t i = 0; i < path->node_count; i++) {
		if (!path_steps_add_node(steps, ranking, path->nodes[i], charges_library) ||
		    !steps->count)
			return false;
		vec_last(steps)->decision = decide(ranking, path, i);
	}
	return true;
}

const char *decision_text(enum decision decision)
{
	static const char *const texts[] = { "", "taken", "not taken", "indirect" };

	return texts[decision];
}

void text_add_step(struct text *text, const struct path_step *step)
{
	const struct bt_location location = bt_space_locate(step->first.space, step->first.address);
	const struct bt_line branch = bt_space_line(step->last.space, step->last.address);

	if (step->line.file)
		text_add_line(text, &step->line);
	else
		text_add_place(text, &location, step->first.address);
	if (step->decision && branch.file && !same_line(&branch, &step->line)) {
		text_add(text, " (");
		text_add_line(text, &branch);
		text_add(text, ")");
	}
}

const struct bt_copy *path_copy(const struct bt_path_ranking *ranking, uint32_t node)
{
	size_t count;

	return ranking->copies ? &bt_copies_list(ranking->copies, &count)[ranking->nodes[node].copy]
			       : NULL;
}

const char *path_ending(const struct bt_path_ranking *ranking, const struct bt_path *path)
{
	if (path->loops_to != BT_NO_NODE)
		return path->restarts ? "restart" : "loop";
	if (path_copy(ranking, path->nodes[0]) && path_copy(ranking, path->nodes[0])->inlined)
		return "end";
	return ranking->nodes[path->nodes[path->node_count - 1]].kind == BT_KIND_RET ? "return"
										     : "tail call";
}
