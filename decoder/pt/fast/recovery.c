#include "decoder/pt/fast/recovery.h"

static enum outcome fup_while_lost(struct segment_decoder *decoder, const struct packet *fup)
{
	enum outcome outcome;

	if (fup->is_bound)
		return fast_reach_bound_fup(decoder, fup);
	if (decoder->overflowed && fup->has_ip)
		return fast_resume(decoder, fup->value);
	/* After an abort in missing code, the handler runs outside the transaction. */
	if (!fast_has_code_at(decoder, fup))
		return decoder->aborting ? fast_note_transaction(decoder, 0) : OUTCOME_OK;
	/* Where an interrupt struck is certain, and may be the crash that a user is after. */
	outcome = fast_resume(decoder, fup->value);
	return outcome == OUTCOME_OK && decoder->fast.node ? fast_interrupt(decoder, fup->value)
							   : outcome;
}

static enum outcome guess_at_tip(struct segment_decoder *decoder, const struct packet *tip)
{
	const struct decoded_segment *out = decoder->fast.builder.out;

	if (!decoder->trusts_tips || decoder->fast.defers_tips || !fast_has_code_at(decoder, tip))
		return OUTCOME_OK;
	decoder->guessing = true;
	decoder->before_guess =
		(struct output_size){ out->items.count, out->slices.count, out->stamps.count };
	return fast_resume(decoder, tip->value);
}

enum outcome fast_packet_while_lost(struct segment_decoder *decoder, const struct packet *packet)
{
	decoder->fast.builder.cycles = 0;
	switch (packet->type) {
	case PACKET_TIP_PGD: /* after an OVF this is erratum APL11, and tracing is off just the same
			      */
		decoder->lost = false;
		return OUTCOME_OK;
	case PACKET_TIP_PGE:
		return packet->has_ip ? fast_resume(decoder, packet->value) : OUTCOME_OK;
	case PACKET_FUP:
		return fup_while_lost(decoder, packet);
	case PACKET_TIP:
		return guess_at_tip(decoder, packet);
	case PACKET_OVF:
		return OUTCOME_OVERFLOW;
	case PACKET_MODE_EXEC:
	case PACKET_MODE_TSX:
	case PACKET_PTW:
		return fast_note_status(decoder, packet) == OUTCOME_NO_MEMORY ? OUTCOME_NO_MEMORY
									      : OUTCOME_OK;
	case PACKET_END:
	case PACKET_INVALID:
		return OUTCOME_END;
	default:
		return OUTCOME_OK;
	}
}

void fast_add_proven_part(struct fast_decoder *fast)
{
	const struct block_node *node = fast->node;

	if (node && node->system_call) {
		fast->node = node_at(fast->cache->arena, node->system_call);
		builder_add(&fast->builder, fast_whole_run(fast));
	} else if (node && node->insns_before)
		builder_add(&fast->builder,
			    fast_part_of_run(fast, (struct block){ .last = node_block(node) },
					     BT_KIND_END));
	fast->node = NULL;
}

enum bt_reason fast_reason_for(const struct segment_decoder *decoder, enum outcome outcome)
{
	const struct block_node *node = decoder->fast.node;

	switch (outcome) {
	case OUTCOME_BAD_CODE:
		return space_code(code_key_space(node->code), node->last).left ? BT_GAP_MISMATCH
									       : BT_GAP_NO_CODE;
	case OUTCOME_NO_RETURN:
		return decoder->has_lost_returns ? BT_GAP_NO_CODE : BT_GAP_MISMATCH;
	case OUTCOME_BAD_PACKET:
		return BT_GAP_BAD_PACKET;
	case OUTCOME_OVERFLOW:
		return BT_GAP_OVERFLOW;
	case OUTCOME_TOO_LONG:
		return BT_GAP_TOO_LONG;
	default:
		return BT_GAP_MISMATCH;
	}
}

bool fast_make_gap(struct segment_decoder *decoder, enum outcome outcome)
{
	struct fast_decoder *fast = &decoder->fast;
	struct decoded_segment *out = fast->builder.out;
	const enum bt_reason reason = fast_reason_for(decoder, outcome);
	const uint64_t where = fast->node ? fast->node->last + fast_shift(fast, fast->node)
					  : decoder->missing_code;
	const bool placed =
		reason == BT_GAP_NO_CODE || (reason == BT_GAP_MISMATCH && fast->node && where);

	fast->options.lenient |= reason == BT_GAP_NO_CODE || reason == BT_GAP_TOO_LONG;
	if (!fast->options.lenient)
		return false;
	if (reason == BT_GAP_MISMATCH && decoder->guessing) {
		out->items.count = decoder->before_guess.items;
		out->slices.count = decoder->before_guess.slices;
		out->stamps.count = decoder->before_guess.stamps;
		fast->node = NULL;
	} else {
		fast_add_proven_part(fast);
		builder_gap(&fast->builder, reason, placed ? &where : NULL);
	}
	if (reason == BT_GAP_TOO_LONG)
		fast->builder.packets.at = fast->builder.packets.end;
	if (reason == BT_GAP_NO_CODE)
		decoder->missing_code = where;
	if (reason == BT_GAP_OVERFLOW)
		builder_set_flag(&fast->builder, BT_IN_TRANSACTION, false);
	decoder->trusts_tips =
		reason == BT_GAP_NO_CODE || (decoder->guessing && reason != BT_GAP_OVERFLOW);
	decoder->system_call = NULL;
	decoder->overflowed = reason == BT_GAP_OVERFLOW;
	decoder->lost = true;
	decoder->guessing = false;
	decoder->aborting &= decoder->packet.type == PACKET_FUP && !decoder->overflowed;
	decoder->has_lost_returns = decoder->missing_code || reason == BT_GAP_NO_CODE;
	fast->return_count = 0;
	return true;
}
