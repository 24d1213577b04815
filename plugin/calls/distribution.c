#include "plugin/calls/distribution.h"

#include "plugin/rankings/scratch_text.h"

#include <support/util.h>

enum {
	MAX_EXACT_VALUES = 1 << 16,
	KEPT_BITS = 11, /* so there are at most 2^16 rounded values */
	LINEAR_BINS = 10,
	MAX_BINS = 65,
	BAR_WIDTH = 40,
};

static unsigned bit_length(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static uint64_t rounded(uint64_t value)
{
	const unsigned dropped = MAX(bit_length(value), KEPT_BITS) - KEPT_BITS;

	return value >> dropped << dropped;
}

static bool add_count(struct map *counts, uint64_t value, uint64_t count)
{
	struct map_slot *slot = counts->slots ? map_probe(counts, value, 0) : NULL;

	if (!slot || !slot->value)
		return map_put(counts, value, 0, count);
	slot->value += count;
	return true;
}

static bool round_all(struct distribution *distribution)
{
	struct map exact = distribution->counts, labels = distribution->labels;
	bool ok = true;

	distribution->counts = distribution->labels = (struct map){ 0 };
	distribution->is_rounded = true;
	for (size_t i = 0; ok && i <= exact.mask; i++)
		if (exact.slots[i].value)
			ok = add_count(&distribution->counts, rounded(exact.slots[i].a),
				       exact.slots[i].value);
	for (size_t i = 0; ok && labels.slots && i <= labels.mask; i++)
		if (labels.slots[i].value)
			ok = map_put(&distribution->labels, rounded(labels.slots[i].a), 0,
				     labels.slots[i].value);
	map_free(&exact);
	map_free(&labels);
	return ok;
}

static uint64_t as_kept(const struct distribution *distribution, uint64_t value)
{
	return distribution->is_rounded ? rounded(value) : value;
}

bool distribution_add(struct distribution *distribution, uint64_t value)
{
	distribution->min = distribution->count++ ? MIN(distribution->min, value) : value;
	distribution->max = MAX(distribution->max, value);
	return add_count(&distribution->counts, as_kept(distribution, value), 1) &&
	       (distribution->is_rounded || distribution->counts.count < MAX_EXACT_VALUES ||
		round_all(distribution));
}

bool distribution_add_labelled(struct distribution *distribution, uint64_t value, uint64_t label)
{
	return map_put(&distribution->labels, as_kept(distribution, value), 0, label) &&
	       distribution_add(distribution, value);
}

uint64_t distribution_label_of(const struct distribution *distribution, uint64_t value)
{
	return map_get(&distribution->labels, as_kept(distribution, value), 0);
}

/* In each, `a` is a value and `value` is how often it occurred. */
typedef VEC(struct map_slot) value_counts;

static int by_value(const void *left, const void *right)
{
	return COMPARE(((const struct map_slot *)left)->a, ((const struct map_slot *)right)->a);
}

/* Returns false on allocation failure. */
static bool list_values(const struct distribution *distribution, value_counts *values)
{
	const struct map *counts = &distribution->counts;

	if (!vec_reserve(values, counts->count))
		return false;
	for (size_t i = 0; i <= counts->mask; i++)
		if (counts->slots[i].value)
			values->items[values->count++] = counts->slots[i];
	vec_sort(values, by_value);
	return true;
}

/* A percentile is the least value that is at least as great as that share of all values. */
static uint64_t percentile(const struct distribution *distribution, const value_counts *values,
			   unsigned percent)
{
	const uint64_t rank = (distribution->count * percent + 99) / 100;
	const struct map_slot *at = values->items;

	for (uint64_t seen = at->value; seen < rank; seen += at->value)
		at++;
	return at->a;
}

bool distribution_median(const struct distribution *distribution, uint64_t *median)
{
	value_counts values = { 0 };

	if (!list_values(distribution, &values))
		return false;
	*median = percentile(distribution, &values, 50);
	vec_free(&values);
	return true;
}

static void add_percentile(struct text *text, const struct distribution *distribution,
			   const value_counts *values, const char *name, unsigned percent)
{
	text_printf(text, "  %s %s", name, distribution->is_rounded ? "~" : "");
	text_add_grouped(text, percentile(distribution, values, percent));
}

struct bin {
	uint64_t low;
	uint64_t high;
	uint64_t count;
};

/* Bins are powers of two, unless the values lie so close that those would show nothing. */
static size_t fill_bins(const struct distribution *distribution, const value_counts *values,
			struct bin *bins)
{
	const uint64_t min = distribution->min, max = distribution->max;
	const bool is_linear = max / 8 < min || max - min < LINEAR_BINS;
	const struct map_slot *at = values->items, *end = at + values->count;
	size_t count = 0;

	for (uint64_t low = min;; low = bins[count - 1].high + 1) {
		const uint64_t width = is_linear ? (max - min) / LINEAR_BINS
				       : low     ? (UINT64_MAX >> (64 - bit_length(low))) - low
						 : 0;
		struct bin *bin = &bins[count++];

		*bin = (struct bin){ low, low + MIN(width, max - low), 0 };
		for (; at < end && at->a <= bin->high; at++)
			bin->count += at->value;
		if (bin->high == max)
			return count;
	}
}

static void add_right_aligned(struct text *text, uint64_t value, uint64_t widest)
{
	SCRATCH_TEXT(digits, text);
	size_t width;

	text_add_grouped(&digits, widest);
	width = digits.bytes.count;
	text_clear(&digits);
	text_add_grouped(&digits, value);
	text_add_spaces(text, width - MIN(width, digits.bytes.count));
	text_add_text(text, &digits);
}

static void add_histogram(struct text *text, const struct distribution *distribution,
			  const value_counts *values)
{
	struct bin bins[MAX_BINS];
	const size_t count = fill_bins(distribution, values, bins);
	uint64_t most = 1;

	for (size_t i = 0; i < count; i++)
		most = MAX(most, bins[i].count);
	for (size_t i = 0; i < count; i++) {
		struct bin bin = bins[i];

		/* Empty bins share a row. */
		while (!bin.count && i + 1 < count && !bins[i + 1].count)
			bin.high = bins[++i].high;
		text_add(text, "  ");
		add_right_aligned(text, bin.low, distribution->max);
		text_add(text, " - ");
		add_right_aligned(text, bin.high, distribution->max);
		text_add(text, "  ");
		add_right_aligned(text, bin.count, most);
		text_add(text, bin.count ? "  " : "");
		for (uint64_t left = (bin.count * BAR_WIDTH + most - 1) / most; left; left--)
			text_add(text, "#");
		text_add(text, "\n");
	}
}

void text_add_distribution(struct text *text, const struct distribution *distribution)
{
	value_counts values = { 0 };

	if (!list_values(distribution, &values)) {
		text->failed = true;
		return;
	}
	text_add(text, "  min ");
	text_add_grouped(text, distribution->min);
	add_percentile(text, distribution, &values, "median", 50);
	add_percentile(text, distribution, &values, "p90", 90);
	add_percentile(text, distribution, &values, "p99", 99);
	text_add(text, "  max ");
	text_add_grouped(text, distribution->max);
	text_add(text, "\n\n");
	add_histogram(text, distribution, &values);
	vec_free(&values);
}

void distribution_free(struct distribution *distribution)
{
	map_free(&distribution->counts);
	map_free(&distribution->labels);
}
