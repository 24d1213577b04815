#include "decoder/pt/fast/run_places.h"

static bool note_text(struct run_places *places, const struct shared_text *text)
{
	return !text || map_get(&places->first_positions, text->number, 0) ||
	       map_put(&places->first_positions, text->number, 0, places->layouts.count);
}

bool run_places_add_space(struct run_places *places, struct text_table *texts,
			  const struct bt_space *space)
{
	const struct space_layout *layout;

	if (map_get(&places->positions, (uintptr_t)space, 0))
		return true;
	if (!(layout = text_table_layout(texts, space)) || !vec_push(&places->layouts, layout))
		return false;
	vec_each(use, &layout->uses)
		if (!note_text(places, use->text))
			return false;
	return note_text(places, layout->fallback) &&
	       map_put(&places->positions, (uintptr_t)space, 0, places->layouts.count);
}

/* Returns the position of the first layout that can have a node, or 0 for an ignored target. */
static uint64_t first_position(const struct run_places *places, const struct block_node *node)
{
	if (node->text)
		return map_get(&places->first_positions, node->text, 0);
	return node->code ? map_get(&places->positions, (uintptr_t)code_key_space(node->code), 0)
			  : 0;
}

static bool has_node(const struct space_layout *layout, const struct block_node *node,
		     uint64_t *shift)
{
	*shift = 0;
	return node->text ? layout_shift_of(layout, node->text, shift)
			  : !node->code || code_key_space(node->code) == layout->space;
}

const struct run_place *run_places_find(struct run_places *places, const struct block_node *from,
					const struct block_node *to)
{
	const uint64_t known = map_get(&places->by_codes, from->code, to->code);

	if (likely(known))
		return &places->places.items[known - 1];
	/* The search ends at the latest with the space in which the run was counted. */
	for (size_t i = MAX(first_position(places, from), first_position(places, to)) - 1;
	     i < places->layouts.count; i++) {
		const struct space_layout *layout = places->layouts.items[i];
		struct run_place place = { .space = layout->space };

		if (has_node(layout, from, &place.from_shift) &&
		    has_node(layout, to, &place.to_shift))
			return vec_push(&places->places, place) &&
					       map_put(&places->by_codes, from->code, to->code,
						       places->places.count)
				       ? vec_last(&places->places)
				       : NULL;
	}
	return NULL;
}

void run_places_free(struct run_places *places)
{
	vec_free(&places->layouts);
	map_free(&places->positions);
	map_free(&places->first_positions);
	vec_free(&places->places);
	map_free(&places->by_codes);
}
