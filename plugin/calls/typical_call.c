#include "plugin/calls/typical_call.h"

#include "plugin/calls/distribution.h"
#include "plugin/calls/numbered_calls.h"

#include <support/util.h>

#include <inttypes.h>

struct search {
	const struct request *request;
	enum field measure;
	struct call_pair *pair;
	struct numbered_calls all;
	struct distribution costs;          /* each labelled with an index of `examples` plus 1 */
	VEC(struct numbered_call) examples; /* the first call to end with each cost */
};

static bool add_other(struct search *search, const struct numbered_call *call)
{
	const uint64_t cost = work_measure(&call->work, search->measure);

	if (distribution_label_of(&search->costs, cost))
		return distribution_add(&search->costs, cost);
	return vec_push(&search->examples, *call) &&
	       distribution_add_labelled(&search->costs, cost, search->examples.count);
}

static bool leave(void *context, const struct bt_copy_call *left)
{
	struct search *search = context;
	const struct numbered_call call = { left->number, left->work, left->has_ended };

	if (call.number == search->request->explain)
		search->pair->explained = call;
	else if (call.number == search->request->against)
		search->pair->typical = call;
	else if (call.has_ended && !search->request->against)
		return add_other(search, &call);
	return true;
}

static bool choose_typical(const struct search *search, struct bt_error *error)
{
	const struct request *request = search->request;
	const uint64_t last = MAX(request->explain, request->against);
	uint64_t median;

	if (search->all.count < last)
		return bt_fail(error,
			       "there is no call %" PRIu64 " of %s; the history has %" PRIu64, last,
			       request->argument, search->all.count);
	if (request->against)
		return true;
	if (!search->costs.count)
		return bt_fail(error,
			       "%s has no other finished call to compare call %" PRIu64 " with",
			       request->argument, request->explain);
	if (!distribution_median(&search->costs, &median))
		return bt_fail_no_memory(error);
	search->pair->typical =
		search->examples.items[distribution_label_of(&search->costs, median) - 1];
	search->pair->other_count = search->costs.count;
	return true;
}

enum status find_call_pair(struct job *job, enum field measure, struct call_pair *pair)
{
	struct search search = { job->request, measure, .pair = pair };
	struct bt_error error;
	enum status status;

	*pair = (struct call_pair){ 0 };
	search.all = (struct numbered_calls){ leave, .context = &search };
	status = numbered_calls_walk(job, &search.all);
	if (status == STATUS_OK && !job->stopped && !choose_typical(&search, &error))
		status = status_after_failure(job, &error);
	distribution_free(&search.costs);
	vec_free(&search.examples);
	return status;
}
