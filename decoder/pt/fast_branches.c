#include "decoder/pt/fast.h"

#define INLINE static inline __attribute__((always_inline))

/* What the loop keeps in registers. Each function is compiled twice: to list, and to count. */
struct hot {
	struct fast *fast;
	struct node *node;
	struct tally tally;
	uint64_t time;
	bool stale_time;
};

enum outcome fast_land(struct fast *fast, uint64_t address)
{
	struct flow *flow = &fast->flow;

	flow_set_flag(&fast->flow, BT_32BIT, fast->next_is_32bit);
	fast->code = code_key_of(flow->context.space, fast->next_is_32bit);
	fast->node = graph_head(&fast->memo->graph, fast->code, address);
	return fast->node ? OUTCOME_OK : OUTCOME_NO_MEMORY;
}

INLINE void flush_tally(struct hot *hot)
{
	struct tally *unlisted = &vec_last(&hot->fast->flow.out->slices)->unlisted;

	unlisted->insns += hot->tally.insns;
	unlisted->branches += hot->tally.branches;
	unlisted->cycles += hot->tally.cycles;
	hot->tally = (struct tally){ 0 };
}

INLINE enum outcome list_runs(struct hot *hot, const struct step *step)
{
	struct flow *flow = &hot->fast->flow;
	struct decoded *out = flow->out;
	struct node *const *runs = hot->fast->memo->lists.items + step->list;
	const uint16_t flags = flow->flags | BT_HAS_START | BT_HAS_FROM | BT_HAS_TO;
	const size_t count = step->runs, total = out->items.count + count;
	struct bt_item *item = out->items.items + out->items.count;

	if (unlikely(total > out->items.capacity || total > MAX_SEGMENT_ITEMS) &&
	    !(item = flow_room(flow, count)))
		return OUTCOME_TOO_LONG;
	if (hot->stale_time)
		hot->time = clock_time(&flow->clock);
	hot->stale_time = false;
	for (size_t i = 0; i < count; i++) {
		const struct node *run = runs[i];
		const struct node *next = i + 1 < count ? runs[i + 1] : step->node;

		item[i] = (struct bt_item){ .start = run->start,
					    .from = run->last,
					    .to = next->start,
					    .time = hot->time,
					    .insns = run->insns,
					    .flags = flags,
					    .type = BT_ITEM_RUN,
					    .kind = run->kind,
					    .size = run->size };
	}
	out->items.count = total;
	return OUTCOME_OK;
}

/* `timed` says that a CYC packet measured the moment of the step's first bit. */
INLINE enum outcome take_step(struct hot *hot, unsigned tnt, bool timed, bool listing,
			      struct step *taken)
{
	struct fast *fast = hot->fast;
	const struct step *step = memo_step(fast->memo, hot->node, tnt);
	struct node *const *sites;

	if (unlikely(!step))
		return OUTCOME_NO_MEMORY;
	*taken = *step;
	hot->node = step->node;
	sites = fast->memo->lists.items + step->list + step->runs;
	for (unsigned i = 0; i < step->pushes; i++)
		fast_push_return(fast, sites[i]);
	if (timed && step->runs_before_first_bit != NO_FIRST_BIT) {
		if (listing)
			flow_stamp(&fast->flow,
				   fast->flow.out->items.count + step->runs_before_first_bit,
				   sites[step->pushes]->insns);
		hot->tally.cycles += fast->flow.cycles;
		fast->flow.cycles = 0;
	}
	if (listing)
		return list_runs(hot, step);
	hot->tally.insns += taken->insns;
	hot->tally.branches += taken->runs;
	return OUTCOME_OK;
}

/* The last step closed a run whose target turns out to be unknown. */
INLINE enum outcome lose_target(struct hot *hot, bool listing, enum outcome outcome)
{
	if (listing) {
		struct bt_item *item = vec_last(&hot->fast->flow.out->items);

		item->to = 0;
		item->flags &= (uint16_t)~BT_HAS_TO;
	} else {
		hot->tally.branches--;
	}
	hot->node = NULL;
	return outcome;
}

INLINE enum outcome follow_return(struct hot *hot, bool listing)
{
	struct fast *fast = hot->fast;
	struct node *site = fast_pop_return(fast);

	if (unlikely(!site))
		return lose_target(hot, listing, OUTCOME_NO_RETURN);
	if (listing)
		vec_last(&fast->flow.out->items)->to = site->start;
	hot->node = likely(site->code == fast->code)
			    ? site
			    : graph_head(&fast->memo->graph, fast->code, site->start);
	return likely(hot->node) ? OUTCOME_OK : OUTCOME_NO_MEMORY;
}

/* The node is an indirect branch, and its run is closed. */
INLINE enum outcome follow_target(struct hot *hot, uint64_t target, bool listing)
{
	struct fast *fast = hot->fast;
	struct flow *flow = &fast->flow;
	struct node *branch = hot->node;
	enum outcome outcome;

	if (listing) {
		vec_last(&flow->out->items)->to = target;
		if (flow->timed)
			flow_stamp(flow, flow->out->items.count - 1, branch->insns);
	} else if (flow->timed) {
		hot->tally.cycles += flow->cycles;
		flow->cycles = 0;
	}
	if (branch->kind == BT_KIND_RET)
		fast_pop_return(fast);
	if (likely(branch->kind <= BT_KIND_RET && flow->context.until == LAST_MOMENT)) {
		if (!branch->taken || branch->taken->start != target)
			branch->taken = graph_head(&fast->memo->graph, fast->code, target);
		hot->node = branch->taken;
		return likely(hot->node) ? OUTCOME_OK : OUTCOME_NO_MEMORY;
	}
	flush_tally(hot);
	flow_check_context(flow, target, branch->kind > BT_KIND_RET);
	outcome = fast_land(fast, target);
	hot->node = fast->node;
	return outcome;
}

/* The processor may hold a TIP back until the TNT packet in progress is full. */
INLINE enum outcome follow_deferred_tip(struct hot *hot, bool listing)
{
	struct flow *flow = &hot->fast->flow;
	const struct packet_stream before = flow->packets;
	const struct packet packet = flow_next_packet(flow);

	hot->fast->defers_tips = hot->stale_time = true;
	if (packet.type != PACKET_TIP || !packet.has_ip) {
		flow->packets = before;
		return lose_target(hot, listing,
				   packet.type == PACKET_END ? OUTCOME_END : OUTCOME_MISMATCH);
	}
	if (listing)
		vec_last(&flow->out->items)->time = clock_time(&flow->clock);
	return follow_target(hot, packet.value, listing);
}

/* A loop of direct branches uses no trace, so it would be followed for ever. */
INLINE enum outcome unusual_end(const struct hot *hot, const struct step *step, size_t *idle_runs)
{
	if (step->end == STEP_BAD_CODE)
		return OUTCOME_BAD_CODE;
	*idle_runs += step->runs;
	return step->end == STEP_LONG &&
			       *idle_runs <=
				       hot->fast->memo->graph.count * TNT_SHORT_BITS + MAX_STEP_RUNS
		       ? OUTCOME_OK
		       : OUTCOME_MISMATCH;
}

INLINE enum outcome follow_tnt(struct hot *hot, unsigned tnt, bool timed, bool listing)
{
	for (size_t idle_runs = 0;;) {
		struct step step;
		enum outcome outcome = take_step(hot, tnt, timed, listing, &step);

		if (unlikely(outcome != OUTCOME_OK) || likely(step.end == STEP_DONE))
			return outcome;
		if (step.end == STEP_RETURN)
			outcome = follow_return(hot, listing);
		else if (step.end == STEP_INDIRECT)
			outcome = follow_deferred_tip(hot, listing);
		else
			outcome = unusual_end(hot, &step, &idle_runs);
		timed &= step.end == STEP_LONG && step.rest == tnt;
		tnt = step.rest;
		if (unlikely(outcome != OUTCOME_OK) || tnt == TNT_EMPTY)
			return outcome;
	}
}

INLINE enum outcome follow_tip(struct hot *hot, uint64_t target, bool listing)
{
	for (size_t idle_runs = 0;;) {
		struct step step;
		enum outcome outcome = take_step(hot, TNT_EMPTY, false, listing, &step);

		if (likely(outcome == OUTCOME_OK && step.end == STEP_INDIRECT))
			return follow_target(hot, target, listing);
		if (outcome != OUTCOME_OK ||
		    (outcome = unusual_end(hot, &step, &idle_runs)) != OUTCOME_OK)
			return outcome;
	}
}

/* The commonest packets are read here, and the rest by the flow. */
INLINE struct packet next_packet(struct hot *hot)
{
	struct flow *flow = &hot->fast->flow;
	struct packet_stream *packets = &flow->packets;

	if (likely(packets->end - packets->at > 8)) {
		const uint8_t byte = *packets->at;

		flow->timed = false;
		if (likely(is_short_tnt(byte))) {
			packets->at++;
			return (struct packet){ PACKET_TNT, 1, false, byte >> 1 };
		}
		if (is_tip(byte) && ip_size(byte)) {
			uint64_t payload;

			memcpy(&payload, packets->at + 1, sizeof(payload));
			packets->at += 1 + ip_size(byte);
			packets->last_ip = ip_expand(byte, payload, packets->last_ip);
			return (struct packet){ PACKET_TIP, 0, true, packets->last_ip };
		}
	}
	hot->stale_time = true;
	return flow_next_packet(flow);
}

/* A count lists a slice until it has a whole run, and one with cycles if the trace has any. */
static bool has_edge(const struct flow *flow)
{
	const struct decoded *out = flow->out;

	if (flow->trace->has_cycles)
		return out->stamps.count && vec_last(&out->stamps)->item < out->items.count &&
		       vec_last(&out->stamps)->item >= vec_last(&out->slices)->first;
	return !out->stamps.count && out->items.count > vec_last(&out->slices)->first + 1;
}

/* Leaves PACKET_PAD in `event` if it stops only because the listing is long enough. */
INLINE enum outcome follow(struct fast *fast, struct packet *event, bool listing)
{
	struct hot hot = { .fast = fast, .node = fast->node, .stale_time = true };
	enum outcome outcome = OUTCOME_OK;

	*event = (struct packet){ .type = PACKET_PAD };
	while (likely(outcome == OUTCOME_OK) &&
	       !(listing && fast->options.counting && has_edge(&fast->flow))) {
		struct packet packet = next_packet(&hot);

		if (likely(packet.type == PACKET_TNT)) {
			for (bool timed = fast->flow.timed;
			     packet.value != TNT_EMPTY && outcome == OUTCOME_OK; timed = false) {
				uint64_t tnt = packet.value;

				if (likely(tnt < 2U << TNT_SHORT_BITS))
					packet.value = TNT_EMPTY;
				else
					tnt = tnt_take(&packet.value, TNT_SHORT_BITS);
				outcome = follow_tnt(&hot, (unsigned)tnt, timed, listing);
			}
		} else if (packet.type == PACKET_TIP && packet.has_ip) {
			outcome = follow_tip(&hot, packet.value, listing);
			/* The packet may have come from beyond the missing code, and is a way back.
			 */
			if (unlikely(outcome != OUTCOME_OK))
				*event = packet;
		} else {
			*event = packet;
			break;
		}
	}
	flush_tally(&hot);
	fast->node = hot.node;
	return outcome;
}

enum outcome fast_follow_branches(struct fast *fast, struct packet *event)
{
	const enum outcome outcome = follow(fast, event, true);

	return outcome == OUTCOME_OK && event->type == PACKET_PAD ? follow(fast, event, false)
								  : outcome;
}
