#include "plugin/rankings/copy_text.h"

#include "plugin/view/place_text.h"

static void add_symbol(struct text *text, const struct bt_function *function, size_t width)
{
	SCRATCH_TEXT(name, text);

	symbol_value(&name, &function->entry, true);
	text_add_short_name(text, text_string(&name), width);
}

void text_add_copied_name(struct text *text, const struct bt_copies *copies,
			  const struct bt_function *function)
{
	size_t count;
	const struct bt_copy *first = copies ? bt_copies_list(copies, &count) : NULL;

	if (first && first->inlined)
		text_add(text, first->inlined->name);
	else
		add_symbol(text, function, SIZE_MAX);
}

void text_add_copy(struct text *text, const struct bt_copy *copy, size_t name_width)
{
	text_add(text, copy->inlined ? "inlined in " : "");
	add_symbol(text, &copy->container, name_width);
	if (copy->inlined && copy->inlined->call.file) {
		text_add(text, " at ");
		text_add_line(text, &copy->inlined->call);
	}
}

struct value copy_value(struct text *scratch, const struct bt_copy *copy, bool for_people)
{
	return copy && copy->inlined ? function_value(scratch, &copy->container.entry, for_people)
				     : NO_VALUE;
}
