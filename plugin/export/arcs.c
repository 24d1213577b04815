#include "plugin/export/arcs.h"

static bool add_branch(struct arcs *arcs, struct sites *sites, const struct bt_branch *branch)
{
	const uint32_t from = site_of(sites, &branch->from), to = site_of(sites, &branch->to);
	uint64_t number = map_get(&arcs->by_ends, from, to);

	if (from == NO_SITE || to == NO_SITE)
		return false;
	if (!number && (!vec_push(&arcs->all, (struct arc){ from, to, .kind = branch->kind }) ||
			!map_put(&arcs->by_ends, from, to, number = arcs->all.count)))
		return false;
	arcs->all.items[number - 1].count += branch->count;
	arcs->all.items[number - 1].mispredicted += branch->mispredicted;
	return true;
}

bool arcs_read(struct arcs *arcs, struct sites *sites, const struct bt_counts *counts)
{
	for (size_t i = 0; i < counts->branch_count; i++)
		if (counts->branches[i].count && !add_branch(arcs, sites, &counts->branches[i]))
			return false;
	return true;
}

void arcs_free(struct arcs *arcs)
{
	vec_free(&arcs->all);
	map_free(&arcs->by_ends);
}
