/* history -q and -qq: a row for each address that a packet states. */
#include "plugin/history/listing.h"

static const uint8_t table_columns[] = { COL_NUMBER, COL_TID, COL_TIME, COL_IP, COL_SYM, COL_END };
static const uint8_t fields[] = { COL_IP, COL_SYM, COL_TID, COL_TIME, COL_NOTE, COL_END };
static const uint8_t extra_fields[] = { COL_DSO, COL_SOURCE, COL_END };

static void list_addresses(struct listing *listing, const struct bt_batch *batch)
{
	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		const struct row_key key = listing_key(listing, item->from, 0, 0, 0);

		if ((item->type != BT_ITEM_ADDRESS && listing_show_marker(listing, item)) ||
		    (listing->filters &&
		     !listing_passes_filters(listing, item->from, item->from)) ||
		    !listing_takes_row(listing, item) || table_repeat(&listing->table, &key))
			continue;
		listing_place(listing, item->from, COL_IP, COL_SYM, COL_DSO);
		listing_source(listing, item->from);
		listing_end_row(listing, &key);
	}
}

const struct lister packet_lister = { table_columns, fields, extra_fields, BT_DETAIL_PACKETS,
				      .list = list_addresses };
const struct lister psb_lister = { table_columns, fields, extra_fields, BT_DETAIL_PSB,
				   .list = list_addresses };
