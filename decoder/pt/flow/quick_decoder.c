#include "decoder/pt/flow/quick_decoder.h"

static void add_address(struct item_builder *builder, uint64_t address, bool after_pause)
{
	const struct decoded_segment *out = builder->out;

	if (after_pause || !out->items.count || vec_last(&out->items)->type == BT_ITEM_GAP ||
	    builder_context_expired(builder))
		builder_enter(builder, &address);
	builder_add(
		builder,
		(struct bt_item){ .from = address, .flags = BT_HAS_FROM, .type = BT_ITEM_ADDRESS });
}

void decode_addresses(const struct pt_trace *trace, const struct pt_segment *segment,
		      enum bt_detail detail, struct decoded_segment *out)
{
	struct item_builder builder;
	struct packet packet;

	builder_begin(&builder, trace, segment, out);
	if (segment->header.end == PACKET_PSBEND) {
		/* The time may come after the address. */
		do
			packet = builder_next_packet(&builder);
		while (packet.size && packet.type != PACKET_PSBEND);
		if (segment->header.states_ip)
			add_address(&builder, segment->header.ip, true);
	}
	if (detail == BT_DETAIL_PSB)
		builder.packets.end = builder.packets.at;
	do {
		const uint8_t *at = builder.packets.at;

		while (!builder.packets.context && at < builder.packets.end && is_short_tnt(*at))
			at++;
		builder.packets.at = at;
		packet = builder_next_packet(&builder);
		if (packet.has_ip && (packet.type == PACKET_TIP || packet.type == PACKET_FUP ||
				      packet.type == PACKET_TIP_PGE))
			add_address(&builder, packet.value, packet.type == PACKET_TIP_PGE);
		else if (packet.type == PACKET_OVF || packet.type == PACKET_INVALID)
			builder_gap(&builder,
				    packet.type == PACKET_OVF ? BT_GAP_OVERFLOW : BT_GAP_BAD_PACKET,
				    NULL);
	} while (packet.size && !out->out_of_memory);
	builder.cycles = 0;
	builder_finish(&builder, false);
}
