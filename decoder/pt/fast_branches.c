#include "decoder/pt/fast.h"

#include "decoder/pt/stretch.h"

#define INLINE static inline __attribute__((always_inline))

enum {
	LONGEST_QUICK_PACKETS = 11 /* a CYC of two bytes, and a TIP */
};

/* What the loop keeps in registers. Its address is given to no function that is not inlined. */
struct hot {
	struct fast *fast;
	struct stretch *stretch;
	const uint8_t *at;
	uint32_t node; /* as a key */
	const struct memo_slot *slots;
	unsigned shift;
	size_t count;
	uint64_t work;
	uint8_t return_top;
	unsigned return_count;
	bool lost; /* the node is the last run, whose target is unknown */
};

/* What came before a packet. The functions below are compiled for each, as far as it is known. */
enum timing {
	UNTIMED,
	TIMED,
	CYCLE_TIMED, /* a CYC, right before it */
};

enum outcome fast_land(struct fast *fast, uint64_t address)
{
	const code_key code = code_key_of(fast->flow.context.space, fast->next_is_32bit);
	const memo_ref head = graph_head(fast->memo, code, address);

	flow_set_flag(&fast->flow, BT_32BIT, fast->next_is_32bit);
	fast->has_changed_code |= fast->code && fast->code != code;
	fast->code = code;
	fast->node = head ? node_at(fast->memo->arena, head) : NULL;
	return head ? OUTCOME_OK : OUTCOME_NO_MEMORY;
}

INLINE struct node *node_of(const struct hot *hot, uint32_t key)
{
	return node_at(hot->fast->memo->arena, memo_key_ref(key));
}

/* After anything that may have added to the memo. */
INLINE void reload_table(struct hot *hot)
{
	hot->slots = hot->fast->memo->slots;
	hot->shift = hot->fast->memo->shift;
}

INLINE bool digest(struct hot *hot)
{
	struct stretch *stretch = hot->stretch;

	stretch->count = hot->count;
	stretch->insns = hot->work >> WORK_INSNS_SHIFT;
	stretch->runs = (uint16_t)hot->work - hot->count;
	hot->count = hot->work = 0;
	return stretch_digest(stretch, &hot->fast->flow, hot->fast->memo->arena,
			      memo_key_ref(hot->node), hot->lost);
}

INLINE const struct step *find_step(struct hot *hot, unsigned tnt)
{
	const struct memo_slot *slot = &hot->slots[hot->node >> hot->shift ^ tnt];
	const struct step *step;

	if (likely(atomic_load_explicit(&slot->key, memory_order_acquire) == hot->node + tnt))
		return (const struct step *)slot->value;
	step = step_find(hot->fast->memo, hot->node, tnt);
	reload_table(hot);
	return step;
}

/* Whether a step pushes is hard to predict, so its first sites are copied whether or not. */
INLINE void push_sites(struct hot *hot, const struct step *step)
{
	uint32_t *returns = hot->fast->returns;
	const unsigned pushes = step->pushes;

	for (unsigned i = 0; i < NEAR_SITES; i++)
		returns[(uint8_t)(hot->return_top + i)] = step->sites[i];
	for (unsigned i = NEAR_SITES; unlikely(i < pushes); i++) {
		const struct course *course = course_at(hot->fast->memo->arena, step->course);

		returns[(uint8_t)(hot->return_top + i)] = course->nodes[course_site(course, i)];
	}
	hot->return_top = (uint8_t)(hot->return_top + pushes);
	hot->return_count = LESSER(hot->return_count + pushes, RETURN_STACK_SIZE);
}

INLINE void add_mark(struct hot *hot, bool stamps)
{
	struct stretch *stretch = hot->stretch;
	struct flow *flow = &hot->fast->flow;
	struct mark *mark = &stretch->marks[stretch->mark_count++];

	mark->step = hot->count;
	mark->cycles = stamps ? flow->cycles : 0;
	if (stamps)
		flow->cycles = 0;
	if (stretch->needs_times)
		mark->time = clock_time(&flow->clock);
}

INLINE enum outcome take_step(struct hot *hot, unsigned tnt, enum timing timing,
			      const struct step **taken)
{
	const struct step *step;

	if (unlikely((uint16_t)hot->work >= hot->stretch->room) && !digest(hot))
		return OUTCOME_TOO_LONG;
	*taken = step = find_step(hot, tnt);
	if (unlikely(!step))
		return OUTCOME_NO_MEMORY;
	if (timing != UNTIMED)
		add_mark(hot, timing == CYCLE_TIMED && step->has_moment);
	hot->node = step->node;
	hot->work += step->work;
	hot->stretch->courses[hot->count++] = step->course;
	return OUTCOME_OK;
}

INLINE enum outcome lose_target(struct hot *hot, enum outcome outcome)
{
	hot->lost = true;
	return outcome;
}

/* The node's run is closed, and its target was not known to the step. */
INLINE void hop(struct hot *hot, uint32_t target)
{
	struct stretch *stretch = hot->stretch;

	stretch->hops[stretch->hop_count++] =
		(struct hop){ memo_key_ref(hot->node), memo_key_ref(target) };
	hot->node = target;
}

INLINE enum outcome hop_to_address(struct hot *hot, uint64_t address)
{
	struct memo *memo = hot->fast->memo;
	const code_key code = hot->fast->code;
	struct recent_target *recent = &memo->targets[(uint8_t)(address ^ address >> 8)];

	if (unlikely(recent->address != address || recent->code != code)) {
		const memo_ref head = graph_head(memo, code, address);

		reload_table(hot);
		if (unlikely(!head))
			return lose_target(hot, OUTCOME_NO_MEMORY);
		*recent = (struct recent_target){ address, code, memo_key(head, 0) };
	}
	hop(hot, recent->node);
	return OUTCOME_OK;
}

INLINE enum outcome follow_return(struct hot *hot)
{
	const struct fast *fast = hot->fast;
	uint32_t site;

	if (unlikely(!hot->return_count))
		return lose_target(hot, OUTCOME_NO_RETURN);
	hot->return_count--;
	site = fast->returns[--hot->return_top];
	if (unlikely(fast->has_changed_code) && node_of(hot, site)->code != fast->code)
		return hop_to_address(hot, node_of(hot, site)->start);
	hop(hot, site);
	return OUTCOME_OK;
}

INLINE enum outcome follow_target(struct hot *hot, uint64_t target, enum step_end end)
{
	struct fast *fast = hot->fast;
	struct flow *flow = &fast->flow;
	const bool far = end == STEP_TIP_FAR,
		   pops = (end == STEP_TIP_RETURN) & (hot->return_count > 0);
	enum outcome outcome = hop_to_address(hot, target);

	hot->return_count -= pops;
	hot->return_top = (uint8_t)(hot->return_top - pops);
	if (unlikely(outcome != OUTCOME_OK) ||
	    likely(!flow_outlives_context(flow) &&
		   !(far && fast->next_is_32bit != (fast->code & 1))))
		return outcome;
	if (!digest(hot))
		return OUTCOME_TOO_LONG;
	flow_check_context(flow, target, far);
	stretch_reopen(hot->stretch, flow);
	outcome = fast_land(fast, target);
	reload_table(hot);
	if (outcome == OUTCOME_OK)
		hot->node = memo_key(node_ref(fast->memo, fast->node), 0);
	return outcome;
}

/* OK if the same packet is to be followed further. */
static enum outcome unusual_end(struct fast *fast, const struct step *step, const uint8_t *at)
{
	if (step->end != STEP_LONG)
		return step->end == STEP_BAD_CODE ? OUTCOME_BAD_CODE : OUTCOME_MISMATCH;
	if (step->has_moment || fast->lap_packet != at)
		fast->lap = (struct lap){ 0 };
	fast->lap_packet = at;
	return lap_is_complete(&fast->lap, node_at(fast->memo->arena, memo_key_ref(step->node)))
		       ? OUTCOME_MISMATCH
		       : OUTCOME_OK;
}

INLINE enum outcome follow_tip(struct hot *hot, uint64_t target, enum timing timing)
{
	for (;;) {
		const struct step *step;
		enum outcome outcome = take_step(hot, TNT_EMPTY, timing, &step);

		if (unlikely(outcome != OUTCOME_OK))
			return outcome;
		push_sites(hot, step);
		if (likely(step_takes_tip(step)))
			return follow_target(hot, target, step->end);
		if ((outcome = unusual_end(hot->fast, step, hot->at)) != OUTCOME_OK)
			return outcome;
	}
}

INLINE struct packet read_any_packet(struct hot *hot, enum timing *timing)
{
	struct flow *flow = &hot->fast->flow;
	struct packet packet;

	flow->packets.at = hot->at;
	packet = flow_next_packet(flow);
	hot->at = flow->packets.at;
	*timing = flow->timed ? CYCLE_TIMED : TIMED;
	return packet;
}

/* The processor may hold a TIP back until the TNT packet in progress is full. */
INLINE enum outcome follow_deferred_tip(struct hot *hot)
{
	struct packet_stream *packets = &hot->fast->flow.packets;
	const struct packet_stream before = { hot->at, packets->end, packets->last_ip };
	enum timing timing;
	const struct packet packet = read_any_packet(hot, &timing);
	const struct step *step;
	enum outcome outcome;

	hot->fast->defers_tips = true;
	if (likely(packet.type == PACKET_TIP && packet.has_ip))
		return follow_tip(hot, packet.value, timing);
	*packets = before;
	hot->at = before.at;
	outcome = take_step(hot, TNT_EMPTY, UNTIMED, &step);
	if (outcome != OUTCOME_OK)
		return outcome;
	return lose_target(hot, packet.type == PACKET_END ? OUTCOME_END : OUTCOME_MISMATCH);
}

/* Goes on from a step that has pushed, or stopped early. */
INLINE enum outcome follow_rest(struct hot *hot, const struct step *step, enum timing timing)
{
	for (push_sites(hot, step); step->end != STEP_DONE; push_sites(hot, step)) {
		const unsigned rest = step->rest;
		enum outcome outcome;

		timing = step->end == STEP_LONG && !step->has_moment ? timing : UNTIMED;
		if (likely(step->end == STEP_RETURN))
			outcome = follow_return(hot);
		else if (step->end == STEP_DEFERRED)
			outcome = follow_deferred_tip(hot);
		else
			outcome = unusual_end(hot->fast, step, hot->at);
		if (unlikely(outcome != OUTCOME_OK) || rest == TNT_EMPTY ||
		    unlikely((outcome = take_step(hot, rest, timing, &step)) != OUTCOME_OK))
			return outcome;
	}
	return OUTCOME_OK;
}

INLINE enum outcome follow_tnt(struct hot *hot, unsigned tnt, enum timing timing)
{
	const struct step *step;
	const enum outcome outcome = take_step(hot, tnt, timing, &step);

	if (unlikely(outcome != OUTCOME_OK) || likely(!step->pushes && step->end == STEP_DONE))
		return outcome;
	return follow_rest(hot, step, timing);
}

/* Leaves a TIP that fails in `event`: it may be from beyond missing code, and a way back. */
INLINE enum outcome follow_target_packet(struct hot *hot, uint64_t target, enum timing timing,
					 struct packet *event)
{
	const enum outcome outcome = follow_tip(hot, target, timing);

	if (unlikely(outcome != OUTCOME_OK))
		*event = (struct packet){ PACKET_TIP, 0, true, target };
	return outcome;
}

static bool is_quick_tip(uint8_t byte)
{
	return is_tip(byte) && ip_size(byte);
}

INLINE enum outcome follow_quick_tip(struct hot *hot, enum timing timing, struct packet *event)
{
	struct packet_stream *packets = &hot->fast->flow.packets;
	const uint8_t header = *hot->at;
	uint64_t payload;

	memcpy(&payload, hot->at + 1, sizeof(payload));
	hot->at += 1 + ip_size(header);
	packets->last_ip = ip_expand(header, payload, packets->last_ip);
	return follow_target_packet(hot, packets->last_ip, timing, event);
}

/* Takes a CYC of one or two bytes, if it times a short TNT or a TIP. */
INLINE bool take_quick_cyc(struct hot *hot)
{
	const unsigned first = hot->at[0], is_long = first >> 2 & 1, second = hot->at[1] & -is_long;
	const uint8_t next = hot->at[1 + is_long];

	if (!is_cyc((uint8_t)first) || second & 1 || !(is_short_tnt(next) || is_quick_tip(next)))
		return false;
	flow_add_cycles(&hot->fast->flow, first >> 3 | second << 4);
	hot->at += 1 + is_long;
	return true;
}

/* Follows the commonest packets, for as long as they come. */
INLINE enum outcome follow_quick_packets(struct hot *hot, struct packet *event)
{
	/* A segment has at least its PSB. */
	const uint8_t *const last = hot->fast->flow.packets.end - LONGEST_QUICK_PACKETS;
	enum outcome outcome = OUTCOME_OK;

	while (likely(outcome == OUTCOME_OK && hot->at <= last)) {
		if (likely(is_short_tnt(*hot->at)))
			outcome = follow_tnt(hot, *hot->at++ >> 1, UNTIMED);
		else if (is_quick_tip(*hot->at))
			outcome = follow_quick_tip(hot, UNTIMED, event);
		else if (!take_quick_cyc(hot))
			break;
		else if (likely(is_short_tnt(*hot->at)))
			outcome = follow_tnt(hot, *hot->at++ >> 1, CYCLE_TIMED);
		else
			outcome = follow_quick_tip(hot, CYCLE_TIMED, event);
	}
	return outcome;
}

INLINE enum outcome follow_any_tnt(struct hot *hot, uint64_t bits, enum timing timing)
{
	enum outcome outcome = OUTCOME_OK;

	for (; bits != TNT_EMPTY && outcome == OUTCOME_OK; timing = UNTIMED)
		outcome = follow_tnt(
			hot, (unsigned)tnt_take(&bits, LESSER(tnt_count(bits), TNT_SHORT_BITS)),
			timing);
	return outcome;
}

INLINE enum outcome follow(struct hot *hot, struct packet *event)
{
	enum outcome outcome = OUTCOME_OK;

	while (outcome == OUTCOME_OK) {
		enum timing timing;
		const struct packet packet = read_any_packet(hot, &timing);

		if (packet.type == PACKET_TNT && packet.value == TNT_EMPTY)
			continue;
		if (packet.type == PACKET_TNT) {
			outcome = follow_any_tnt(hot, packet.value, timing);
		} else if (packet.type == PACKET_TIP && packet.has_ip) {
			outcome = follow_target_packet(hot, packet.value, timing, event);
		} else {
			*event = packet;
			break;
		}
		if (outcome == OUTCOME_OK)
			outcome = follow_quick_packets(hot, event);
	}
	return outcome;
}

enum outcome fast_follow_branches(struct fast *fast, struct packet *event)
{
	struct stretch stretch;
	struct hot hot = { .fast = fast,
			   .stretch = &stretch,
			   .at = fast->flow.packets.at,
			   .node = memo_key(node_ref(fast->memo, fast->node), 0),
			   .return_top = fast->return_top,
			   .return_count = fast->return_count };
	enum outcome outcome;

	*event = (struct packet){ .type = PACKET_PAD };
	reload_table(&hot);
	stretch_begin(&stretch, &fast->flow, fast->options.counting);
	outcome = follow(&hot, event);
	if (!digest(&hot))
		outcome = OUTCOME_TOO_LONG;
	fast->flow.packets.at = hot.at;
	fast->return_top = hot.return_top;
	fast->return_count = hot.return_count;
	fast->node = hot.lost || outcome == OUTCOME_TOO_LONG ? NULL : node_of(&hot, hot.node);
	return outcome;
}
