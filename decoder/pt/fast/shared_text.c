#include "decoder/pt/fast/shared_text.h"

#include <support/util.h>

void text_table_init(struct text_table *table)
{
	*table = (struct text_table){ 0 };
	pthread_mutex_init(&table->lock, NULL);
}

void text_table_free(struct text_table *table)
{
	vec_each(text, &table->texts)
		free(*text);
	vec_each(layout, &table->layouts) {
		vec_free(&(*layout)->uses);
		free(*layout);
	}
	vec_free(&table->texts);
	vec_free(&table->layouts);
	map_free(&table->by_range);
	map_free(&table->by_space);
	pthread_mutex_destroy(&table->lock);
}

/*
 * Sets `text` to the one with this key, which is new and empty if the key is, or to NULL if there
 * are too many. Returns false on allocation failure.
 */
static bool find_text(struct text_table *table, const void *owner, uint64_t range,
		      struct shared_text **text)
{
	*text = (struct shared_text *)map_get(&table->by_range, (uintptr_t)owner, range);
	if (*text || table->texts.count + 1 == MAX_TEXTS)
		return true;
	if (!vec_reserve(&table->texts, 1) || !(*text = calloc(1, sizeof(**text))))
		return false;
	table->texts.items[table->texts.count++] = *text;
	(*text)->number = (uint16_t)table->texts.count;
	return map_put(&table->by_range, (uintptr_t)owner, range, (uintptr_t)*text);
}

static bool add_use(struct text_table *table, struct space_layout *layout,
		    const struct mapping *mapping)
{
	const uint64_t size = mapping->end - mapping->start;
	struct shared_text *text;

	if (!find_text(table, binary_canonical(mapping->binary), hash_pair(mapping->offset, size),
		       &text))
		return false;
	if (text && !text->mapping.binary) {
		text->mapping = *mapping;
		text->space.mappings.items = &text->mapping;
		text->space.mappings.count = 1;
	}
	if (!text || text->last_layout == layout || text->mapping.offset != mapping->offset ||
	    text->mapping.end - text->mapping.start != size)
		return true;
	text->last_layout = layout;
	return vec_push(&layout->uses,
			(struct text_use){ mapping->start, mapping->end,
					   mapping->start - text->mapping.start, text });
}

static bool hides_part_of_fallback(const struct bt_space *space)
{
	const struct bt_space *fallback = space->shared;

	vec_each(mapping, &space->mappings) {
		const size_t next = vec_rank(&fallback->mappings, end, mapping->start);

		if (next < fallback->mappings.count &&
		    fallback->mappings.items[next].start < mapping->end)
			return true;
	}
	return false;
}

static bool add_fallback(struct text_table *table, struct space_layout *layout)
{
	const struct bt_space *fallback = layout->space->shared;

	if (!fallback || hides_part_of_fallback(layout->space))
		return true;
	if (!find_text(table, fallback, 0, &layout->fallback))
		return false;
	if (layout->fallback && !layout->fallback->space.mappings.items)
		layout->fallback->space.mappings = fallback->mappings;
	return true;
}

static const struct space_layout *make_layout(struct text_table *table,
					      const struct bt_space *space)
{
	struct space_layout *layout;

	if (!vec_reserve(&table->layouts, 1) || !(layout = calloc(1, sizeof(*layout))))
		return NULL;
	table->layouts.items[table->layouts.count++] = layout;
	layout->space = space;
	layout->number = (uint32_t)table->layouts.count;
	if (!space)
		return map_put(&table->by_space, 0, 0, (uintptr_t)layout) ? layout : NULL;
	if (!add_fallback(table, layout))
		return NULL;
	vec_each(mapping, &space->mappings)
		if (!mapping->is_anonymous && !add_use(table, layout, mapping))
			return NULL;
	vec_trim(&layout->uses);
	return map_put(&table->by_space, (uintptr_t)space, 0, (uintptr_t)layout) ? layout : NULL;
}

const struct space_layout *text_table_layout(struct text_table *table, const struct bt_space *space)
{
	const struct space_layout *layout;

	pthread_mutex_lock(&table->lock);
	layout = (const struct space_layout *)map_get(&table->by_space, (uintptr_t)space, 0);
	if (!layout)
		layout = make_layout(table, space);
	pthread_mutex_unlock(&table->lock);
	return layout;
}

struct text_use layout_text_at(const struct space_layout *layout, uint64_t address)
{
	const size_t next = vec_rank(&layout->uses, end, address);
	struct text_use use = { 0 };

	if (next < layout->uses.count && layout->uses.items[next].start <= address)
		use = layout->uses.items[next];
	else if (layout->fallback && space_mapping(&layout->fallback->space, address))
		use.text = layout->fallback;
	return use.text && !atomic_load_explicit(&use.text->is_withdrawn, memory_order_relaxed)
		       ? use
		       : (struct text_use){ 0 };
}

bool layout_shift_of(const struct space_layout *layout, uint16_t number, uint64_t *shift)
{
	*shift = 0;
	vec_each(use, &layout->uses)
		if (use->text->number == number) {
			*shift = use->shift;
			return true;
		}
	return layout->fallback && layout->fallback->number == number;
}

bool relocation_enter(struct relocation *relocation, struct text_table *table,
		      const struct bt_space *space)
{
	if (relocation->layout && relocation->layout->space == space)
		return true;
	if (!(relocation->layout = text_table_layout(table, space)))
		return false;
	vec_each(use, &relocation->layout->uses)
		relocation->shifts[use->text->number] = use->shift;
	return true;
}
