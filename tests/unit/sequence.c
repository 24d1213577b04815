#include "tests/unit/sequence.h"

#include "tests/fixture/must.h"

static char *describe_all(const item_list *items)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	MUST(out);
	for (size_t i = 0; i < items->count; i++)
		fprintf(out, "%s%s", i ? "; " : "", item_describe(&items->items[i]).text);
	fclose(out);
	return text;
}

void expect_history(struct pt_builder *pt, struct sequence sequence, const char *expected,
		    const char *file, unsigned line)
{
	const struct raw_input input = {
		pt->bytes.items, pt->bytes.count, { sequence.code }, sequence.cpu
	};
	struct raw_trace trace;
	item_list items = { 0 };
	char by_libipt[128];

	snprintf(by_libipt, sizeof(by_libipt), "%s (libipt_only)", file);
	raw_trace_open(&trace, &input);
	for (int slow = 0; slow <= !sequence.fast_only; slow++) {
		const struct bt_walk walk = { .detail = sequence.detail,
					      .libipt_only = slow,
					      .ptwrites = sequence.ptwrites };
		const enum bt_walk_end end = raw_trace_walk(&trace, walk, &items);
		char *text = describe_all(&items);

		unit_expect_text(end == BT_WALK_WHOLE ? text : trace.error.message, expected,
				 slow ? by_libipt : file, line);
		free(text);
	}
	vec_free(&items);
	raw_trace_close(&trace);
	ptb_free(pt);
}

struct pt_builder psb_at(uint64_t ip)
{
	struct pt_builder pt = { 0 };

	ptb_psb_at(&pt, ip);
	return pt;
}

void leave_loop(struct pt_builder *pt)
{
	ptb_tnt(pt, "TN");
	ptb_bare(pt, ppt_tip_pgd);
}
