/*
 * The second stage of building a profile. It converts the addresses in the run counts
 * (run_counts.h) to link-time places, and merges the entries of each place into blocks, branches
 * and spots.
 */
#include "decoder/profile/profile.h"

#include "decoder/image/insn.h"
#include "decoder/profile/sort_by_place.h"

struct bt_profile {
	struct bt_counts counts;
	VEC(struct bt_block) blocks;
	VEC(struct bt_branch) branches;
	VEC(struct bt_spot) spots;
};

struct merger {
	struct bt_profile *profile;
	const struct run_counts *run_counts;
	histogram cycles; /* of the last block */
};

static bool ends_in_branch(const struct counted_item *run)
{
	return run->kind < BT_KIND_INTERRUPT;
}

static uint64_t last_executed(const struct bt_space *space, const struct counted_item *run)
{
	uint64_t address = run->start;

	if (ends_in_branch(run))
		return run->from;
	for (uint32_t i = 1; i < run->insns; i++)
		address += insn_or_byte(space, address, counted_item_has(run, BT_32BIT)).size;
	return address;
}

static struct bt_place end_of(const struct run_count *entry)
{
	return bt_place_at(entry->space, last_executed(entry->space, &entry->item));
}

static int by_length(const struct placed_count *a, const struct placed_count *b)
{
	const int order = COMPARE(a->entry->item.insns, b->entry->item.insns);
	uint64_t first_end, second_end;

	if (order)
		return order;
	first_end = end_of(a->entry).link_address;
	second_end = end_of(b->entry).link_address;
	return COMPARE(first_end, second_end);
}

static bool is_same_place(const struct bt_place *a, const struct bt_place *b)
{
	return a->binary == b->binary && a->link_address == b->link_address;
}

static bool block_address(const struct run_count *entry, uint64_t *address)
{
	*address = entry->item.start;
	return entry->item.type == BT_ITEM_RUN && counted_item_has(&entry->item, BT_HAS_START) &&
	       (entry->item.insns || (entry->timing && entry->timing->cost.timed));
}

static struct bt_block *last_block(const struct bt_profile *profile)
{
	return profile->blocks.count ? vec_last(&profile->blocks) : NULL;
}

static void finish_block(struct merger *merger)
{
	struct bt_block *block = last_block(merger->profile);

	if (block)
		block->median_cycles = histogram_median(&merger->cycles);
	merger->cycles.count = 0;
}

static bool merge_block(struct merger *merger, const struct placed_count *placed)
{
	struct bt_profile *profile = merger->profile;
	const struct run_count *entry = placed->entry;
	const struct counted_item *run = &entry->item;
	const struct bt_place end = end_of(entry);
	struct bt_block *block = last_block(profile);

	if (!block || !is_same_place(&block->start, &placed->place) || block->insns != run->insns ||
	    block->end.link_address != end.link_address) {
		finish_block(merger);
		if (!vec_push(&profile->blocks,
			      (struct bt_block){ placed->place, end, run->insns,
						 .is_32bit = counted_item_has(run, BT_32BIT) }))
			return false;
		block = vec_last(&profile->blocks);
	}
	block->count += entry->count;
	block->taken += ends_in_branch(run) ? entry->count : 0;
	block->aborted += entry->outcomes ? entry->outcomes->aborted : 0;
	profile->counts.insns += entry->count * run->insns;
	if (!entry->timing)
		return true;
	bt_cost_add(&block->cost, &entry->timing->cost);
	profile->counts.cycles += entry->timing->cost.cycles;
	return histogram_add_cycles(&merger->cycles, &entry->timing->cycles);
}

static int compare_comms(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

static struct bt_place target_of(const struct run_count *entry)
{
	return bt_place_at(entry->space, entry->item.to);
}

static int by_comm_then_target(const struct placed_count *a, const struct placed_count *b)
{
	const int order = compare_comms(a->entry->comm, b->entry->comm);
	struct bt_place first, second;

	if (order || (a->entry->space == b->entry->space && a->entry->item.to == b->entry->item.to))
		return order;
	first = target_of(a->entry);
	second = target_of(b->entry);
	return bt_place_compare(&first, &second);
}

static bool branch_address(const struct run_count *entry, uint64_t *address)
{
	*address = entry->item.from;
	return entry->item.type == BT_ITEM_RUN &&
	       counted_item_has(&entry->item, BT_HAS_FROM | BT_HAS_TO);
}

static void add_outcomes(struct bt_branch *branch, const struct run_outcomes *outcomes)
{
	branch->aborted += outcomes->aborted;
	branch->judged += outcomes->judged;
	branch->mispredicted += outcomes->mispredicted;
	branch->led_astray += outcomes->led_astray;
	for (size_t i = 0; i < ARRAY_SIZE(branch->speculation); i++)
		branch->speculation[i] += outcomes->speculation[i];
	branch->speculation[BT_SPEC_UNKNOWN] -= outcomes->speculation[BT_NON_SPEC_CORRECT_PATH] +
						outcomes->speculation[BT_SPEC_CORRECT_PATH];
}

static bool merge_branch(struct merger *merger, const struct placed_count *placed)
{
	struct bt_profile *profile = merger->profile;
	const struct run_count *entry = placed->entry;
	const struct bt_place to = target_of(entry);
	struct bt_branch *branch = profile->branches.count ? vec_last(&profile->branches) : NULL;

	if (!branch || !is_same_place(&branch->from, &placed->place) ||
	    !is_same_place(&branch->to, &to) || compare_comms(branch->comm, entry->comm)) {
		if (!vec_push(&profile->branches,
			      (struct bt_branch){ entry->comm, placed->place, .to = to }))
			return false;
		branch = vec_last(&profile->branches);
	}
	/*
	 * An interrupt can have the same source and target as a real branch. The branch's kind is
	 * preferred, whichever of the two was counted first.
	 */
	if (!branch->kind ||
	    (branch->kind >= BT_KIND_INTERRUPT && entry->item.kind && ends_in_branch(&entry->item)))
		branch->kind = entry->item.kind;
	branch->count += entry->count;
	branch->speculation[BT_SPEC_UNKNOWN] += entry->count;
	if (entry->outcomes)
		add_outcomes(branch, entry->outcomes);
	if (entry->timing)
		bt_cost_add(&branch->cost, &entry->timing->cost);
	profile->counts.retired += entry->count;
	return true;
}

static bool spot_address(const struct run_count *entry, uint64_t *address)
{
	*address = entry->item.type == BT_ITEM_SAMPLE ? entry->item.from : entry->item.to;
	return entry->item.type != BT_ITEM_RUN;
}

static bool merge_spot(struct merger *merger, const struct placed_count *placed)
{
	struct bt_profile *profile = merger->profile;
	const struct run_count *entry = placed->entry;
	struct bt_spot *spot = profile->spots.count ? vec_last(&profile->spots) : NULL;

	if (!spot || !is_same_place(&spot->place, &placed->place)) {
		if (!vec_push(&profile->spots, (struct bt_spot){ .place = placed->place }))
			return false;
		spot = vec_last(&profile->spots);
	}
	*(entry->item.type == BT_ITEM_SAMPLE ? &spot->sample_weight : &spot->signals) +=
		entry->count;
	return true;
}

/* Describes how entries are selected, ordered and merged into one of a profile's arrays. */
struct merge_rule {
	bool (*address_of)(const struct run_count *entry, uint64_t *address);
	int (*compare)(const struct placed_count *a, const struct placed_count *b);
	bool (*merge)(struct merger *merger, const struct placed_count *placed);
};

static bool merge_all(struct merger *merger, struct merge_rule rule)
{
	struct place_sorter sorter = { 0 };
	bool ok = vec_reserve(&sorter.all, merger->run_counts->all.count);
	uint64_t address;

	vec_each(entry, &merger->run_counts->all)
		if (ok && rule.address_of(entry, &address))
			sorter.all.items[sorter.all.count++] =
				(struct placed_count){ bt_place_at(entry->space, address), entry };
	ok = ok && place_sorter_sort(&sorter, rule.compare);
	for (size_t i = 0; ok && i < sorter.order.count; i++)
		ok = rule.merge(merger, &sorter.all.items[sorter.order.items[i].index]);
	place_sorter_free(&sorter);
	return ok;
}

static bool have_one_source(const struct bt_branch *a, const struct bt_branch *b)
{
	return is_same_place(&a->from, &b->from) && !compare_comms(a->comm, b->comm);
}

static void count_sources(struct bt_branch *branches, size_t count)
{
	for (size_t first = 0, past = 0; first < count;) {
		uint64_t sum = 0;

		while (past < count && have_one_source(&branches[first], &branches[past]))
			sum += branches[past++].count;
		while (first < past)
			branches[first++].source_count = sum;
	}
}

static void publish(struct bt_profile *profile, const struct run_counts *run_counts)
{
	struct bt_counts *counts = &profile->counts;

	vec_each(entry, &run_counts->all)
		counts->aborted += entry->outcomes ? entry->outcomes->aborted : 0;
	count_sources(profile->branches.items, profile->branches.count);
	counts->blocks = profile->blocks.items;
	counts->block_count = profile->blocks.count;
	counts->branches = profile->branches.items;
	counts->branch_count = profile->branches.count;
	counts->spots = profile->spots.items;
	counts->spot_count = profile->spots.count;
	counts->gaps = run_counts->gaps;
}

static struct bt_profile *resolve(const struct run_counts *run_counts)
{
	const size_t count = run_counts->all.count;
	struct bt_profile *profile = calloc(1, sizeof(*profile));
	struct merger merger = { profile, .run_counts = run_counts };
	const bool ok =
		profile && vec_reserve(&profile->blocks, count) &&
		merge_all(&merger, (struct merge_rule){ block_address, by_length, merge_block }) &&
		(run_counts->omissions & BT_WITHOUT_BRANCHES ||
		 (vec_reserve(&profile->branches, count) &&
		  merge_all(&merger, (struct merge_rule){ branch_address, by_comm_then_target,
							  merge_branch }))) &&
		merge_all(&merger, (struct merge_rule){ spot_address, NULL, merge_spot });

	if (ok)
		finish_block(&merger);
	vec_free(&merger.cycles);
	if (!ok) {
		bt_profile_free(merger.profile);
		return NULL;
	}
	publish(merger.profile, run_counts);
	return merger.profile;
}

struct bt_profile *bt_profile_new(const struct bt_recording *recording, const struct bt_walk *walk,
				  struct bt_error *error)
{
	return bt_profile_new_without(recording, walk, 0, error);
}

struct bt_profile *bt_profile_new_without(const struct bt_recording *recording,
					  const struct bt_walk *walk, unsigned omissions,
					  struct bt_error *error)
{
	return profile_collect(&(struct run_counts){ .omissions = omissions }, recording, walk,
			       error);
}

struct bt_profile *profile_collect(struct run_counts *counts, const struct bt_recording *recording,
				   const struct bt_walk *walk, struct bt_error *error)
{
	struct bt_profile *profile = NULL;

	if (run_counts_collect(counts, recording, walk, error) && !(profile = resolve(counts)))
		bt_fail_no_memory(error);
	run_counts_free(counts);
	return profile;
}

void profile_empty_lists(struct bt_profile *profile)
{
	struct bt_counts *counts = &profile->counts;

	vec_free(&profile->blocks);
	vec_free(&profile->branches);
	vec_free(&profile->spots);
	counts->blocks = NULL;
	counts->branches = NULL;
	counts->spots = NULL;
	counts->block_count = counts->branch_count = counts->spot_count = 0;
}

void bt_profile_free(struct bt_profile *profile)
{
	if (profile)
		profile_empty_lists(profile);
	free(profile);
}

const struct bt_counts *bt_profile_counts(const struct bt_profile *profile)
{
	return &profile->counts;
}

/*
 * A binary search over an array of any type. `first` points to the place in the array's first
 * element, and `stride` is the size of an element.
 */
static size_t first_from(const struct bt_place *first, size_t count, size_t stride,
			 const struct bt_place *place)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = low + (count - low) / 2;

		if (bt_place_compare((const void *)((const char *)first + middle * stride), place) <
		    0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

size_t first_block_from(const struct bt_counts *counts, struct bt_place start)
{
	return counts->block_count ? first_from(&counts->blocks->start, counts->block_count,
						sizeof(struct bt_block), &start)
				   : 0;
}

size_t first_branch_from(const struct bt_counts *counts, struct bt_place from)
{
	return counts->branch_count ? first_from(&counts->branches->from, counts->branch_count,
						 sizeof(struct bt_branch), &from)
				    : 0;
}
