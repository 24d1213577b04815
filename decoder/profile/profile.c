/* The second half of a profile: tallies resolved to places, and merged by them. */
#include "decoder/profile/profile.h"

#include "decoder/base/histogram.h"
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
	const struct tallies *tallies;
	size_t *block_of; /* each tally */
};

static bool ends_in_branch(const struct bt_item *run)
{
	return run->kind < BT_KIND_INTERRUPT;
}

static uint64_t last_executed(const struct bt_space *space, const struct bt_item *run)
{
	uint64_t address = run->start;

	if (ends_in_branch(run))
		return run->from;
	for (uint32_t i = 1; i < run->insns; i++)
		address = next_address(space, run, address);
	return address;
}

static struct bt_place end_of(const struct tally *tally)
{
	return bt_place_at(tally->space, last_executed(tally->space, &tally->item));
}

static int by_length(const struct placed *a, const struct placed *b)
{
	const int order = COMPARE(a->tally->item.insns, b->tally->item.insns);
	uint64_t first_end, second_end;

	if (order)
		return order;
	first_end = end_of(a->tally).link_address;
	second_end = end_of(b->tally).link_address;
	return COMPARE(first_end, second_end);
}

static bool is_same_place(const struct bt_place *a, const struct bt_place *b)
{
	return a->binary == b->binary && a->link_address == b->link_address;
}

static bool places_block(const struct tally *tally, uint64_t *address)
{
	*address = tally->item.start;
	return tally->item.type == BT_ITEM_RUN && bt_item_has(&tally->item, BT_HAS_START) &&
	       (tally->item.insns || tally->cost.timed);
}

static bool merge_block(struct merger *merger, const struct placed *placed)
{
	struct bt_profile *profile = merger->profile;
	const struct tally *tally = placed->tally;
	const struct bt_item *run = &tally->item;
	const struct bt_place end = end_of(tally);
	struct bt_block *block = profile->blocks.count ? vec_last(&profile->blocks) : NULL;

	if (!block || !is_same_place(&block->start, &placed->place) || block->insns != run->insns ||
	    block->end.link_address != end.link_address) {
		if (!vec_push(&profile->blocks,
			      (struct bt_block){ placed->place, end, run->insns,
						 .is_32bit = bt_item_has(run, BT_32BIT) }))
			return false;
		block = vec_last(&profile->blocks);
	}
	merger->block_of[tally - merger->tallies->all.items] = profile->blocks.count - 1;
	block->count += tally->count;
	block->taken += ends_in_branch(run) ? tally->count : 0;
	block->aborted += tally->aborted;
	bt_cost_add(&block->cost, &tally->cost);
	profile->counts.insns += tally->count * run->insns;
	profile->counts.cycles += tally->cost.cycles;
	return true;
}

static int compare_comms(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

static struct bt_place target_of(const struct tally *tally)
{
	return bt_place_at(tally->space, tally->item.to);
}

static int by_comm_then_target(const struct placed *a, const struct placed *b)
{
	const int order = compare_comms(a->tally->comm, b->tally->comm);
	struct bt_place first, second;

	if (order || (a->tally->space == b->tally->space && a->tally->item.to == b->tally->item.to))
		return order;
	first = target_of(a->tally);
	second = target_of(b->tally);
	return bt_place_compare(&first, &second);
}

static bool places_branch(const struct tally *tally, uint64_t *address)
{
	*address = tally->item.from;
	return tally->item.type == BT_ITEM_RUN &&
	       bt_item_has(&tally->item, BT_HAS_FROM | BT_HAS_TO);
}

static bool merge_branch(struct merger *merger, const struct placed *placed)
{
	struct bt_profile *profile = merger->profile;
	const struct tally *tally = placed->tally;
	const struct bt_place to = target_of(tally);
	struct bt_branch *branch = profile->branches.count ? vec_last(&profile->branches) : NULL;

	if (!branch || !is_same_place(&branch->from, &placed->place) ||
	    !is_same_place(&branch->to, &to) || compare_comms(branch->comm, tally->comm)) {
		if (!vec_push(&profile->branches,
			      (struct bt_branch){ tally->comm, placed->place, .to = to }))
			return false;
		branch = vec_last(&profile->branches);
	}
	/* An interrupt may strike at a branch and lead where that does. Which came first is not
	 * known. */
	if (!branch->kind ||
	    (branch->kind >= BT_KIND_INTERRUPT && tally->item.kind && ends_in_branch(&tally->item)))
		branch->kind = tally->item.kind;
	branch->count += tally->count;
	branch->aborted += tally->aborted;
	branch->judged += tally->judged;
	branch->mispredicted += tally->mispredicted;
	branch->led_astray += tally->led_astray;
	for (size_t i = 0; i < ARRAY_SIZE(branch->speculation); i++)
		branch->speculation[i] += tally->speculation[i];
	bt_cost_add(&branch->cost, &tally->cost);
	profile->counts.retired += tally->count;
	return true;
}

static bool places_spot(const struct tally *tally, uint64_t *address)
{
	*address = tally->item.type == BT_ITEM_SAMPLE ? tally->item.from : tally->item.to;
	return tally->item.type != BT_ITEM_RUN;
}

static bool merge_spot(struct merger *merger, const struct placed *placed)
{
	struct bt_profile *profile = merger->profile;
	const struct tally *tally = placed->tally;
	struct bt_spot *spot = profile->spots.count ? vec_last(&profile->spots) : NULL;

	if (!spot || !is_same_place(&spot->place, &placed->place)) {
		if (!vec_push(&profile->spots, (struct bt_spot){ .place = placed->place }))
			return false;
		spot = vec_last(&profile->spots);
	}
	*(tally->item.type == BT_ITEM_SAMPLE ? &spot->sample_weight : &spot->signals) +=
		tally->count;
	return true;
}

/* How tallies become the items of one of a profile's arrays. */
struct merging {
	bool (*places)(const struct tally *tally, uint64_t *address);
	int (*compare)(const struct placed *a, const struct placed *b);
	bool (*merge)(struct merger *merger, const struct placed *placed);
};

static bool merge_all(struct merger *merger, struct merging merging)
{
	struct placing placing = { 0 };
	bool ok = vec_reserve(&placing.all, merger->tallies->all.count);
	uint64_t address;

	vec_each(tally, &merger->tallies->all)
		if (ok && merging.places(tally, &address))
			placing.all.items[placing.all.count++] =
				(struct placed){ bt_place_at(tally->space, address), tally };
	ok = ok && placing_sort(&placing, merging.compare);
	for (size_t i = 0; ok && i < placing.order.count; i++)
		ok = merging.merge(merger, &placing.all.items[placing.order.items[i].index]);
	placing_free(&placing);
	return ok;
}

static bool find_medians(const struct merger *merger, const struct map *by_tally)
{
	struct map by_block = { 0 };
	histogram_bins bins = { 0 };
	const bool ok = histogram_regroup(by_tally, merger->block_of, &by_block) &&
			histogram_sort(&by_block, &bins);

	for (size_t i = 0; ok && merger->profile->blocks.count && i < bins.count;) {
		struct bt_block *block = &merger->profile->blocks.items[bins.items[i].a];
		const struct spread spread = histogram_spread(&bins, i);

		i += spread.bin_count;
		block->median_cycles = spread.median;
	}
	vec_free(&bins);
	map_free(&by_block);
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

static void publish(struct bt_profile *profile, const struct tallies *tallies)
{
	struct bt_counts *counts = &profile->counts;

	vec_each(tally, &tallies->all)
		counts->aborted += tally->aborted;
	count_sources(profile->branches.items, profile->branches.count);
	counts->blocks = profile->blocks.items;
	counts->block_count = profile->blocks.count;
	counts->branches = profile->branches.items;
	counts->branch_count = profile->branches.count;
	counts->spots = profile->spots.items;
	counts->spot_count = profile->spots.count;
	counts->gaps = tallies->gaps;
}

static struct bt_profile *resolve(const struct tallies *tallies)
{
	const size_t count = tallies->all.count;
	struct bt_profile *profile = calloc(1, sizeof(*profile));
	struct merger merger = { profile, tallies, calloc(count + 1, sizeof(*merger.block_of)) };
	const bool ok =
		profile && merger.block_of && vec_reserve(&profile->blocks, count) &&

		merge_all(&merger, (struct merging){ places_block, by_length, merge_block }) &&
		(tallies->omissions & BT_WITHOUT_BRANCHES ||
		 (vec_reserve(&profile->branches, count) &&
		  merge_all(&merger, (struct merging){ places_branch, by_comm_then_target,
						       merge_branch }))) &&
		merge_all(&merger, (struct merging){ places_spot, NULL, merge_spot }) &&
		find_medians(&merger, &tallies->cycles);

	free(merger.block_of);
	if (!ok) {
		bt_profile_free(merger.profile);
		return NULL;
	}
	publish(merger.profile, tallies);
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
	struct tallies tallies = { .omissions = omissions };
	struct bt_profile *profile = NULL;

	if (tallies_count(&tallies, recording, walk, error) && !(profile = resolve(&tallies)))
		bt_fail_no_memory(error);
	tallies_free(&tallies);
	return profile;
}

void bt_profile_free(struct bt_profile *profile)
{
	if (!profile)
		return;
	vec_free(&profile->blocks);
	vec_free(&profile->branches);
	vec_free(&profile->spots);
	free(profile);
}

const struct bt_counts *bt_profile_counts(const struct bt_profile *profile)
{
	return &profile->counts;
}

/* `first` is the place in an array's first item. */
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
