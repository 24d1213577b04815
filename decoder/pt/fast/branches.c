/* Follows the branch and timing packets that the hot loop does not take. */
#include "decoder/pt/fast/recent_targets.h"
#include "decoder/pt/fast/state.h"
#include "decoder/pt/packet/quick_packets.h"

/* Which timing packets may have come before a packet. */
enum timing {
	UNTIMED,
	TIMED,
	CYCLE_TIMED, /* a CYC, right before it */
};

static struct block_node *node_of(const struct fast_decoder *fast, uint32_t key)
{
	return node_at(fast->cache->arena, cache_key_ref(key));
}

/*
 * Switches to the code of another address space. A return goes to an address, whatever code is
 * there by then, so the return stack is translated to nodes of the new code.
 */
static bool enter_code(struct fast_decoder *fast, code_key code)
{
	uint64_t sites[ARRAY_SIZE(fast->returns)];
	const unsigned count = fast->return_count;

	for (unsigned i = 1; i <= count; i++) {
		const struct block_node *site = node_of(fast, fast->returns[i]);

		sites[i] = site->start + fast_shift(fast, site);
	}
	fast->code = code;
	if (!relocation_enter(&fast->relocation, cache_generation_texts(fast->cache->generation),
			      code_key_space(code)))
		return false;
	fast->code_number = fast->relocation.layout->number * 2 + code_key_is_32bit(code);
	for (unsigned i = 1; i <= count; i++)
		if (!(fast->returns[i] = target_find(fast, sites[i])))
			return false;
	return true;
}

enum outcome fast_land(struct fast_decoder *fast, uint64_t address)
{
	const code_key code = code_key_of(fast->builder.context.space, fast->next_is_32bit);
	const uint32_t head = (fast->code_number && code == fast->code) || enter_code(fast, code)
				      ? target_find(fast, address)
				      : 0;

	builder_set_flag(&fast->builder, BT_32BIT, fast->next_is_32bit);
	fast->unbound_pips = 0;
	fast->node = head ? node_of(fast, head) : NULL;
	return head ? OUTCOME_OK : OUTCOME_NO_MEMORY;
}

static void forget_oldest_returns(struct fast_decoder *fast)
{
	if (likely(fast->return_count <= RETURN_STACK_SIZE))
		return;
	memmove(fast->returns + 1, fast->returns + 1 + fast->return_count - RETURN_STACK_SIZE,
		RETURN_STACK_SIZE * sizeof(*fast->returns));
	fast->return_count = RETURN_STACK_SIZE;
}

void fast_push_return(struct fast_decoder *fast, uint32_t site)
{
	fast->returns[++fast->return_count] = site;
	forget_oldest_returns(fast);
}

/* Whether a step pushes is hard to predict, so its first sites are copied whether or not. */
static inline void push_sites(struct fast_decoder *fast, const struct tnt_step *step)
{
	uint32_t *sites = &fast->returns[fast->return_count + 1];

	memcpy(sites, step->sites, sizeof(step->sites));
	for (unsigned i = NEAR_SITES; unlikely(i < step->pushes); i++) {
		const struct step_runs *step_runs = step_runs_at(fast->cache->arena, step->runs);

		sites[i] = step_runs->nodes[step_runs_site(step_runs, i)];
	}
	fast->return_count += step->pushes;
	forget_oldest_returns(fast);
}

static bool flush_log(struct fast_decoder *fast)
{
	return step_log_flush(&fast->log, &fast->builder, fast->cache->arena,
			      cache_key_ref(fast->key), fast->has_lost_target);
}

/* Flushes a full log and marks any timing. Returns false if the flush fails. */
static inline bool prepare_step(struct fast_decoder *fast, enum timing timing)
{
	if (unlikely(step_log_is_full(&fast->log, fast->log.work)) && !flush_log(fast))
		return false;
	if (timing == CYCLE_TIMED)
		step_log_take_cycles(&fast->log, fast->log.count, &fast->builder, 0);
	if (timing != UNTIMED)
		step_log_note_time(&fast->log, fast->log.count, &fast->builder);
	return true;
}

/* A step that ends in one of these ways has used a bit or a TIP, so its runs need not be read. */
static bool has_timed_branch(const struct fast_decoder *fast, const struct tnt_step *step)
{
	return step->end <= STEP_TIP_FAR ||
	       step_runs_at(fast->cache->arena, step->runs)->has_timed_branch;
}

/* Takes and logs one step. Sets `timing` to what applies to the packet's next step. */
static inline enum outcome take_step(struct fast_decoder *fast, unsigned tnt, enum timing *timing,
				     const struct tnt_step **taken)
{
	struct step_log *log = &fast->log;
	const struct tnt_step *step;

	if (!prepare_step(fast, *timing))
		return OUTCOME_TOO_LONG;
	*taken = step = step_find(fast->cache, fast->key, tnt);
	if (unlikely(!step))
		return OUTCOME_NO_MEMORY;
	*timing = unlikely(!has_timed_branch(fast, step)) &&
				  step_log_return_cycles(log, &fast->builder) &&
				  step->end == STEP_LONG
			  ? CYCLE_TIMED
			  : UNTIMED;
	fast->key = step->node;
	log->work += step->work;
	log->steps[log->count++] = step->runs;
	push_sites(fast, step);
	return OUTCOME_OK;
}

static enum outcome lose_target(struct fast_decoder *fast, enum outcome outcome)
{
	fast->has_lost_target = true;
	return outcome;
}

/* Logs the end of the current run, whose target the step could not know. */
static inline enum outcome follow_edge(struct fast_decoder *fast, uint32_t target)
{
	step_log_add_edge(&fast->log, fast->key, target);
	fast->key = target;
	return OUTCOME_OK;
}

static inline enum outcome follow_edge_to_address(struct fast_decoder *fast, uint64_t address)
{
	const uint32_t target = target_find(fast, address);

	return likely(target) ? follow_edge(fast, target) : lose_target(fast, OUTCOME_NO_MEMORY);
}

static enum outcome follow_return(struct fast_decoder *fast)
{
	return likely(fast->return_count) ? follow_edge(fast, fast->returns[fast->return_count--])
					  : lose_target(fast, OUTCOME_NO_RETURN);
}

static enum outcome follow_into_context(struct fast_decoder *fast, uint64_t target, bool far)
{
	enum outcome outcome;

	if (!flush_log(fast))
		return OUTCOME_TOO_LONG;
	builder_check_context(&fast->builder, target, far);
	step_log_reopen(&fast->log, &fast->builder);
	outcome = fast_land(fast, target);
	if (outcome == OUTCOME_OK)
		fast->key = cache_key(node_ref(fast->cache, fast->node), 0);
	return outcome;
}

static inline enum outcome follow_target(struct fast_decoder *fast, uint64_t target,
					 enum step_end end)
{
	const bool far = end == STEP_TIP_FAR;
	const enum outcome outcome = follow_edge_to_address(fast, target);

	fast->return_count -= (end == STEP_TIP_RETURN) & (fast->return_count > 0);
	if (unlikely(outcome != OUTCOME_OK) ||
	    likely(!builder_context_expired(&fast->builder) &&
		   !(far && fast->next_is_32bit != code_key_is_32bit(fast->code))))
		return outcome;
	return follow_into_context(fast, target, far);
}

/* Returns OUTCOME_OK if the same packet is to be followed further. */
static enum outcome unusual_end(struct fast_decoder *fast, const struct tnt_step *step)
{
	if (step->end != STEP_LONG)
		return step->end == STEP_BAD_CODE ? OUTCOME_BAD_CODE : OUTCOME_MISMATCH;
	if (has_timed_branch(fast, step) || fast->detector_packet != fast->builder.packets.at)
		fast->detector = (struct loop_detector){ 0 };
	fast->detector_packet = fast->builder.packets.at;
	return loop_detected(&fast->detector, node_of(fast, step->node)->start) ? OUTCOME_MISMATCH
										: OUTCOME_OK;
}

static inline enum outcome follow_tip(struct fast_decoder *fast, uint64_t target,
				      enum timing timing)
{
	for (;;) {
		const struct tnt_step *step;
		enum outcome outcome = take_step(fast, TNT_EMPTY, &timing, &step);

		if (unlikely(outcome != OUTCOME_OK))
			return outcome;
		if (likely(step_takes_tip(step)))
			return follow_target(fast, target, step->end);
		if ((outcome = unusual_end(fast, step)) != OUTCOME_OK)
			return outcome;
	}
}

static struct packet read_any_packet(struct item_builder *builder, enum timing *timing)
{
	const struct packet packet = builder_next_packet(builder);

	*timing = builder->timed ? CYCLE_TIMED : TIMED;
	return packet;
}

/* The processor may hold a TIP back until the TNT packet in progress is full. */
static enum outcome follow_deferred_tip(struct fast_decoder *fast)
{
	const struct packet_stream before = fast->builder.packets;
	enum timing timing;
	const struct packet packet = read_any_packet(&fast->builder, &timing);
	const struct tnt_step *step;
	enum outcome outcome;

	fast->defers_tips = true;
	if (likely(packet.type == PACKET_TIP && packet.has_ip))
		return follow_tip(fast, packet.value, timing);
	fast->builder.packets = before;
	timing = UNTIMED;
	outcome = take_step(fast, TNT_EMPTY, &timing, &step);
	if (outcome != OUTCOME_OK)
		return outcome;
	return lose_target(fast, packet.type == PACKET_END ? OUTCOME_END : OUTCOME_MISMATCH);
}

static enum outcome follow_short_tnt(struct fast_decoder *fast, unsigned tnt, enum timing timing)
{
	enum outcome outcome = OUTCOME_OK;

	while (tnt && outcome == OUTCOME_OK) {
		const struct tnt_step *step;

		if (unlikely((outcome = take_step(fast, tnt, &timing, &step)) != OUTCOME_OK) ||
		    likely(step->end == STEP_DONE))
			break;
		tnt = step->rest;
		outcome = step->end == STEP_RETURN     ? follow_return(fast)
			  : step->end == STEP_DEFERRED ? follow_deferred_tip(fast)
						       : unusual_end(fast, step);
	}
	return outcome;
}

/* Follows a TNT packet, but leaves its last six bits or fewer to the hot loop. */
static inline enum outcome follow_tnt(struct fast_decoder *fast, uint64_t bits, enum timing timing)
{
	for (; unlikely(tnt_count(bits) > TNT_SHORT_BITS); timing = UNTIMED) {
		const enum outcome outcome =
			follow_short_tnt(fast, (unsigned)tnt_take(&bits, TNT_SHORT_BITS), timing);

		if (outcome != OUTCOME_OK)
			return outcome;
	}
	if (!prepare_step(fast, timing))
		return OUTCOME_TOO_LONG;
	fast->key += (uint32_t)bits;
	return OUTCOME_WAITS;
}

/*
 * A TIP that cannot be followed is returned as an event, since decoding may resume at its address.
 */
static enum outcome follow_target_packet(struct fast_decoder *fast, enum timing timing,
					 struct packet *event)
{
	const uint64_t target = fast->builder.packets.last_ip;
	const enum outcome outcome = follow_tip(fast, target, timing);

	if (unlikely(outcome != OUTCOME_OK))
		*event = (struct packet){ .type = PACKET_TIP, .has_ip = true, .value = target };
	return outcome;
}

static enum outcome follow_packets(struct fast_decoder *fast, struct packet *event)
{
	enum outcome outcome = OUTCOME_OK;

	while (outcome == OUTCOME_OK) {
		enum timing timing;
		const struct packet packet = read_any_packet(&fast->builder, &timing);

		if (packet.type == PACKET_TNT && packet.value == TNT_EMPTY)
			continue;
		if (packet.type == PACKET_TNT) {
			fast->unbound_pips = 0;
			outcome = follow_tnt(fast, packet.value, timing);
		} else if (packet.type == PACKET_TIP && packet.has_ip) {
			fast->unbound_pips = 0;
			outcome = follow_target_packet(fast, timing, event);
		} else {
			*event = packet;
			break;
		}
	}
	return outcome;
}

static void begin(struct fast_decoder *fast)
{
	fast->follows_branches = true;
	fast->has_lost_target = false;
	fast->key = cache_key(node_ref(fast->cache, fast->node), 0);
	/* A segment has at least its PSB and PSBEND. */
	fast->last_quick = fast->builder.packets.end - QUICK_BYTES;
	step_log_begin(&fast->log, &fast->builder, fast->options.output, fast->relocation.shifts);
}

static enum outcome end(struct fast_decoder *fast, enum outcome outcome)
{
	/* After an allocation failure, the last mark may refer to a step that was never made. */
	if (outcome != OUTCOME_NO_MEMORY && !flush_log(fast))
		outcome = OUTCOME_TOO_LONG;
	fast->follows_branches = false;
	fast->node = fast->has_lost_target || outcome == OUTCOME_TOO_LONG
			     ? NULL
			     : node_of(fast, fast->key);
	return outcome;
}

enum outcome fast_follow_branches(struct fast_decoder *fast, struct packet *event)
{
	const unsigned tnt = cache_key_tag(fast->key);
	enum outcome outcome = OUTCOME_OK;

	event->type = PACKET_PAD;
	fast->key -= tnt;
	if (!fast->follows_branches)
		begin(fast);
	else if (tnt == TNT_EMPTY)
		outcome = follow_target_packet(fast, UNTIMED, event);
	else if (tnt)
		outcome = follow_short_tnt(fast, tnt, UNTIMED);
	if (likely(outcome == OUTCOME_OK))
		outcome = follow_packets(fast, event);
	return likely(outcome == OUTCOME_WAITS) ? outcome : end(fast, outcome);
}
