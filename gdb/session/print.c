#include "gdb/session/print.h"

bool print_line(const struct call *call, struct text *line)
{
	AUTO_FREE struct text printable = { 0 };

	text_add_printable(&printable, text_string(line));
	text_add(&printable, "\n");
	text_clear(line);
	return reply_check_text(call->reply, line) && reply_check_text(call->reply, &printable) &&
	       call->host->write(call->host->context, printable.bytes.items, printable.bytes.count);
}

void text_add_branch(struct text *text, const struct bt_space *space, uint64_t from, uint64_t to,
		     enum bt_kind kind)
{
	text_add_address(text, space, from);
	text_add(text, " -> ");
	text_add_address(text, space, to);
	if (bt_kind_name(kind))
		text_printf(text, ", %s", bt_kind_name(kind));
}
