/* The second half of a profile: tallies resolved to places, and merged by them. */
#include "decoder/profile/profile.h"

#include "decoder/profile/histogram.h"
#include "decoder/profile/tally.h"

struct bt_profile {
	struct bt_counts counts;
	VEC(struct bt_block) blocks;
	VEC(struct bt_branch) branches;
	VEC(struct bt_spot) spots;
};

struct merger {
	struct bt_profile *profile;
	struct keys blocks;
	struct keys branches;
	struct keys spots;
	VEC(size_t) block_of; /* each tally */
};

struct bt_insn insn_or_byte(const struct bt_space *space, uint64_t address, bool is_32bit)
{
	struct bt_insn insn;

	return bt_space_insn(space, address, is_32bit, &insn) ? insn
							      : (struct bt_insn){ .size = 1 };
}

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
		address += insn_or_byte(space, address, bt_item_has(run, BT_32BIT)).size;
	return address;
}

static bool merge_block(struct merger *merger, const struct tally *tally)
{
	struct bt_profile *profile = merger->profile;
	const struct bt_item *run = &tally->item;
	const struct bt_place start = bt_place_at(tally->space, run->start),
			      end = bt_place_at(tally->space, last_executed(tally->space, run));
	const struct key key = { { (uintptr_t)start.binary, start.link_address, end.link_address,
				   run->insns } };
	struct bt_block *block =
		keyed_item(&merger->blocks, &profile->blocks, key,
			   (struct bt_block){ start, end, run->insns,
					      .is_32bit = bt_item_has(run, BT_32BIT) });

	if (!block)
		return false;
	*vec_last(&merger->block_of) = (size_t)(block - profile->blocks.items);
	block->count += tally->count;
	block->taken += ends_in_branch(run) ? tally->count : 0;
	block->aborted += tally->aborted;
	bt_cost_add(&block->cost, &tally->cost);
	profile->counts.insns += tally->count * run->insns;
	profile->counts.cycles += tally->cost.cycles;
	return true;
}

static bool merge_branch(struct merger *merger, const struct tally *tally)
{
	struct bt_profile *profile = merger->profile;
	const struct bt_place from = bt_place_at(tally->space, tally->item.from),
			      to = bt_place_at(tally->space, tally->item.to);
	const uint64_t comm = tally->comm ? hash_text(tally->comm) : 0;
	const struct key key = { { (uintptr_t)from.binary, from.link_address, to.link_address,
				   hash_pair((uintptr_t)to.binary, comm) } };
	struct bt_branch *branch = keyed_item(&merger->branches, &profile->branches, key,
					      (struct bt_branch){ tally->comm, from, .to = to });

	if (!branch)
		return false;
	branch->kind = branch->kind ? branch->kind : tally->item.kind;
	branch->count += tally->count;
	branch->aborted += tally->aborted;
	branch->judged += tally->judged;
	branch->mispredicted += tally->mispredicted;
	branch->led_astray += tally->led_astray;
	for (size_t i = 0; i < COUNT_OF(branch->speculation); i++)
		branch->speculation[i] += tally->speculation[i];
	bt_cost_add(&branch->cost, &tally->cost);
	profile->counts.retired += tally->count;
	return true;
}

static bool merge_spot(struct merger *merger, const struct tally *tally)
{
	const bool is_sample = tally->item.type == BT_ITEM_SAMPLE;
	const struct bt_place place =
		bt_place_at(tally->space, is_sample ? tally->item.from : tally->item.to);
	const struct key key = { { (uintptr_t)place.binary, place.link_address } };
	struct bt_spot *spot = keyed_item(&merger->spots, &merger->profile->spots, key,
					  (struct bt_spot){ .place = place });

	if (spot)
		*(is_sample ? &spot->sample_weight : &spot->signals) += tally->count;
	return spot;
}

static bool merge(struct merger *merger, const struct tally *tally)
{
	const struct bt_item *item = &tally->item;
	const bool is_block = bt_item_has(item, BT_HAS_START) && (item->insns || tally->cost.timed);

	if (!vec_push(&merger->block_of, 0))
		return false;
	merger->profile->counts.aborted += tally->aborted;
	if (item->type != BT_ITEM_RUN)
		return merge_spot(merger, tally);
	return (!is_block || merge_block(merger, tally)) &&
	       (!bt_item_has(item, BT_HAS_FROM | BT_HAS_TO) || merge_branch(merger, tally));
}

static bool find_medians(const struct merger *merger, const struct map *by_tally)
{
	struct map by_block = { 0 };
	histogram_bins bins = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && merger->block_of.count && by_tally->slots && i <= by_tally->mask;
	     i++) {
		const struct map_slot *bin = &by_tally->slots[i];

		ok = !bin->value ||
		     histogram_add(&by_block, merger->block_of.items[bin->a], bin->b, bin->value);
	}
	ok = ok && histogram_sort(&by_block, &bins);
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

static int by_start(const void *left, const void *right)
{
	const struct bt_block *a = left, *b = right;
	const int order = bt_place_compare(&a->start, &b->start);

	return order ? order : COMPARE(a->insns, b->insns);
}

static int compare_sources(const struct bt_branch *a, const struct bt_branch *b)
{
	const int order = bt_place_compare(&a->from, &b->from);

	return order ? order : strcmp(a->comm ? a->comm : "", b->comm ? b->comm : "");
}

static int by_source(const void *left, const void *right)
{
	const struct bt_branch *a = left, *b = right;
	const int order = compare_sources(a, b);

	return order ? order : bt_place_compare(&a->to, &b->to);
}

static int by_place(const void *left, const void *right)
{
	return bt_place_compare(&((const struct bt_spot *)left)->place,
				&((const struct bt_spot *)right)->place);
}

static void count_sources(struct bt_branch *branches, size_t count)
{
	for (size_t first = 0, past = 0; first < count;) {
		uint64_t sum = 0;

		while (past < count && !compare_sources(&branches[first], &branches[past]))
			sum += branches[past++].count;
		while (first < past)
			branches[first++].source_count = sum;
	}
}

static void publish(struct bt_profile *profile, const struct tallies *tallies)
{
	struct bt_counts *counts = &profile->counts;

	vec_sort(&profile->blocks, by_start);
	vec_sort(&profile->branches, by_source);
	vec_sort(&profile->spots, by_place);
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
	struct merger merger = { .profile = calloc(1, sizeof(*merger.profile)) };
	bool ok = merger.profile;

	vec_each(tally, &tallies->all)
		ok = ok && merge(&merger, tally);
	ok = ok && find_medians(&merger, &tallies->cycles);
	keys_free(&merger.blocks);
	keys_free(&merger.branches);
	keys_free(&merger.spots);
	vec_free(&merger.block_of);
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
	struct tallies tallies = { 0 };
	struct bt_profile *profile = NULL;

	if (tallies_count(&tallies, recording, walk, error) && !(profile = resolve(&tallies)))
		bt_fail(error, "out of memory");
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
