#include "plugin/diff/changes.h"

#include "plugin/rankings/columns.h"

#include <support/util.h>

enum {
	STANDARD_ERRORS = 2 /* for a confidence of 95% */
};

static bool read_side(struct basis *basis, const struct comparison *comparison, enum bt_side side)
{
	const struct bt_diff_totals *counts = bt_diff_totals(comparison->diff, side);
	struct job *job = job_of_run(comparison, side);
	struct bt_totals totals;

	basis->has_cycles &= counts->cycles > 0;
	basis->has_prediction &= job->summary->has_prediction;
	basis->totals[side] =
		(struct bt_diff_cost){ .insns = counts->insns, .cycles = counts->cycles };
	if (job->summary->source != BT_SOURCE_LBR)
		return true;
	if (job_count(job, &totals) != BT_WALK_WHOLE) {
		comparison->job->stopped |= job->stopped;
		return false;
	}
	basis->is_sampled = true;
	basis->samples[side] = totals.samples;
	return true;
}

bool basis_read(struct basis *basis, const struct comparison *comparison)
{
	const struct job *job = comparison->job;

	*basis = (struct basis){ true, true, .measure = job->request->measure };
	if (!read_side(basis, comparison, BT_OLD) || !read_side(basis, comparison, BT_NEW))
		return false;
	if (basis->measure == MEASURE_DEFAULT)
		basis->measure = basis->has_cycles ? MEASURE_CYCLES : MEASURE_INSNS;
	if ((basis->measure != MEASURE_CYCLES || basis->has_cycles) &&
	    (basis->measure != MEASURE_MISPREDICTS || basis->has_prediction))
		return true;
	host_tell(job->host, "--sort needs %s in both recordings",
		  basis->measure == MEASURE_CYCLES ? "cycles" : "prediction");
	return false;
}

static uint64_t scaled(uint64_t value, uint64_t old_total, uint64_t new_total)
{
	return old_total ? (uint64_t)((double)value * (double)new_total / (double)old_total + 0.5)
			 : value;
}

/* How many samples a recording has says nothing of the program, so only shares can be compared. */
struct bt_diff_cost comparable_cost(const struct basis *basis, struct bt_diff_cost cost)
{
	const struct bt_diff_cost *old = &basis->totals[BT_OLD], *new = &basis->totals[BT_NEW];

	if (!basis->is_sampled)
		return cost;
	cost.count = scaled(cost.count, old->insns, new->insns);
	cost.insns = scaled(cost.insns, old->insns, new->insns);
	cost.mispredicts = scaled(cost.mispredicts, old->insns, new->insns);
	cost.cycles = scaled(cost.cycles, old->cycles, new->cycles);
	return cost;
}

uint64_t measure_of(const struct bt_diff_cost *cost, enum measure measure)
{
	return measure == MEASURE_CYCLES        ? cost->cycles
	       : measure == MEASURE_COUNT       ? cost->count
	       : measure == MEASURE_MISPREDICTS ? cost->mispredicts
						: cost->insns;
}

/*
 * A test of two proportions. The runs in one branch stack are not independent of each other, so a
 * whole sample counts as one trial.
 */
static bool is_noise(const struct basis *basis, const struct bt_diff_row *row)
{
	const enum measure measure =
		basis->measure == MEASURE_CYCLES ? MEASURE_CYCLES : MEASURE_INSNS;
	double shares[BT_SIDE_COUNT], variance = 0, difference;

	for (int side = 0; side < BT_SIDE_COUNT; side++)
		shares[side] = (double)measure_of(&row->costs[side], measure) /
			       (double)MAX(measure_of(&basis->totals[side], measure), 1);
	for (int side = 0; side < BT_SIDE_COUNT; side++) {
		const double mean = (shares[BT_OLD] + shares[BT_NEW]) / 2;

		if (basis->samples[side])
			variance += mean * (1 - mean) / (double)basis->samples[side];
	}
	difference = shares[BT_NEW] - shares[BT_OLD];
	return difference * difference <= STANDARD_ERRORS * STANDARD_ERRORS * variance;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/* Among changes of one size, growth comes first, and then a callee before its wrappers. */
static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	if (a->size != b->size)
		return COMPARE(b->size, a->size);
	if ((a->new.insns > a->old.insns) != (b->new.insns > b->old.insns))
		return a->new.insns > a->old.insns ? -1 : 1;
	return a->new.insns != b->new.insns ? COMPARE(a->new.insns, b->new.insns)
					    : COMPARE(a->row, b->row);
}

static bool has_changed(const struct basis *basis, const struct change *change)
{
	const struct bt_diff_cost *old = &change->old, *new = &change->new;

	return old->insns != new->insns || old->count != new->count ||
	       (basis->has_cycles && old->cycles != new->cycles) ||
	       (basis->has_prediction && old->mispredicts != new->mispredicts);
}

bool changes_list(change_list *changes, const struct basis *basis, const struct bt_diff_rows *rows)
{
	vec_each(row, rows) {
		struct change change = { row, comparable_cost(basis, row->costs[BT_OLD]),
					 row->costs[BT_NEW],
					 .is_noise = basis->is_sampled && is_noise(basis, row) };

		change.size = distance(measure_of(&change.old, basis->measure),
				       measure_of(&change.new, basis->measure));
		if (has_changed(basis, &change) && !vec_push(changes, change))
			return false;
	}
	vec_sort(changes, largest_first);
	return true;
}

/* A change of instructions is split into what the change of count explains, and the rest. */
const char *change_text(const struct change *change, bool is_of_line)
{
	const struct bt_diff_cost *old = &change->old, *new = &change->new;
	uint64_t expected;

	if (change->is_noise)
		return "noise";
	if (!old->insns != !new->insns)
		return new->insns ? "new" : "gone";
	if (old->is_inlined != new->is_inlined)
		return new->is_inlined ? "inlined" : "not inlined";
	if (old->is_inlined || !old->count || !new->count)
		return NULL;
	expected = scaled(old->insns, old->count, new->count);
	if (distance(expected, old->insns) < distance(expected, new->insns))
		return new->insns > expected ? "dearer" : "cheaper";
	if (old->count == new->count)
		return NULL;
	if (is_of_line)
		return new->count > old->count ? "more often" : "less often";
	return new->count > old->count ? "more calls" : "fewer calls";
}

const char *row_name(struct text *scratch, const struct bt_diff_row *row)
{
	const char *binary = row->place.binary;

	if (row->name)
		return row->name;
	text_clear(scratch);
	if (row->has_entry)
		symbol_value(scratch, &row->place, true);
	else
		text_printf(scratch, binary && *binary == '[' ? "%s" : "[%s]",
			    binary ? base_name(binary) : "unknown");
	return text_string(scratch);
}

void text_add_difference(struct text *text, uint64_t old, uint64_t new, bool for_people)
{
	if (new != old && (for_people || new < old))
		text_add(text, new < old ? "-" : "+");
	(for_people ? text_add_grouped : text_add_decimal)(text, distance(old, new));
}

void text_add_growth(struct text *text, uint64_t old, uint64_t new, const char *unit)
{
	const struct value growth = percent_value(distance(old, new), old);

	text_add_grouped(text, old);
	text_add(text, " to ");
	text_add_grouped(text, new);
	text_printf(text, " %s", unit);
	if (growth.type == VALUE_UNKNOWN)
		return;
	text_add(text, new < old ? " (-" : " (+");
	text_add_value(text, &growth, true);
	text_add(text, "%)");
}
