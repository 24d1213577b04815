#include "decoder/pt/decode.h"

static void add_address(struct flow *flow, uint64_t address, bool after_pause)
{
	const struct decoded *out = flow->out;

	if (after_pause || !out->items.count || vec_last(&out->items)->type == BT_ITEM_GAP ||
	    flow_outlives_context(flow))
		flow_enter(flow, &address);
	flow_add(flow, (struct bt_item){
			       .from = address, .flags = BT_HAS_FROM, .type = BT_ITEM_ADDRESS });
}

void decode_addresses(const struct pt_trace *trace, const struct pt_segment *segment,
		      enum bt_detail detail, struct decoded *out)
{
	struct flow flow;
	struct packet packet;

	flow_begin(&flow, trace, segment, out);
	if (segment->header.end == PACKET_PSBEND) {
		/* The time may come after the address. */
		while (flow_next_packet(&flow).type != PACKET_PSBEND)
			continue;
		if (segment->header.states_ip)
			add_address(&flow, segment->header.ip, true);
	}
	if (detail == BT_DETAIL_PSB)
		flow.packets.end = flow.packets.at;
	do {
		const uint8_t *at = flow.packets.at;

		while (at < flow.packets.end && is_short_tnt(*at))
			at++;
		flow.packets.at = at;
		packet = flow_next_packet(&flow);
		if (packet.has_ip && (packet.type == PACKET_TIP || packet.type == PACKET_FUP ||
				      packet.type == PACKET_TIP_PGE))
			add_address(&flow, packet.value, packet.type == PACKET_TIP_PGE);
		else if (packet.type == PACKET_OVF || packet.type == PACKET_INVALID)
			flow_gap(&flow,
				 packet.type == PACKET_OVF ? BT_GAP_OVERFLOW : BT_GAP_BAD_PACKET,
				 NULL);
	} while (packet.size && !out->out_of_memory);
	flow.cycles = 0;
	flow_finish(&flow, false);
}
