#include "decoder/sideband/interning.h"

static uint64_t hash_mappings(const struct bt_space *space)
{
	uint64_t hash = 0;

	vec_each(mapping, &space->mappings)
		hash = hash_pair(hash_pair(hash_pair(hash, mapping->start), mapping->end),
				 (uintptr_t)binary_canonical(mapping->binary) + mapping->offset);
	return hash;
}

/* An alias shows its own path, and that of a kernel has its own load address. */
static bool same_binary(struct binary *a, struct binary *b)
{
	return a == b || (binary_canonical(a) == binary_canonical(b) && a->anchor == b->anchor &&
			  !strcmp(a->status.recorded_path, b->status.recorded_path));
}

static bool same_mappings(const struct bt_space *a, const struct bt_space *b)
{
	if (a->mappings.count != b->mappings.count)
		return false;
	for (size_t i = 0; i < a->mappings.count; i++) {
		const struct mapping *left = &a->mappings.items[i], *right = &b->mappings.items[i];

		if (left->start != right->start || left->end != right->end ||
		    left->offset != right->offset || !same_binary(left->binary, right->binary))
			return false;
	}
	return true;
}

/* The stacks that a recording stores are true of that recording only. */
static bool same_fallback(const struct bt_space *a, const struct bt_space *b)
{
	return a == b ||
	       (!a->initial_stacks.left && !b->initial_stacks.left && same_mappings(a, b));
}

struct bt_space *intern_space(struct interner *interner, struct bt_space *space)
{
	const uint64_t hash = hash_mappings(space);
	struct bt_space *known = (struct bt_space *)map_get(&interner->spaces, hash, 0);

	if (known && same_mappings(known, space) && same_fallback(known->shared, space->shared))
		return known;
	return map_put(&interner->spaces, hash, 0, (uintptr_t)space) ? space : NULL;
}

const char *intern_name(struct interner *interner, const char *name)
{
	const uint64_t hash = hash_text(name);
	const char *known = (const char *)map_get(&interner->names, hash, 0);

	if (known && !strcmp(known, name))
		return known;
	return map_put(&interner->names, hash, 0, (uintptr_t)name) ? name : NULL;
}

void interner_free(struct interner *interner)
{
	map_free(&interner->spaces);
	map_free(&interner->names);
}
