#include "perfhook/perf_output.h"

#include "plugin/view/name_filter.h"

#include <support/util.h>

/*
 * perf's fields, and the fields of history that have the same content in a row of a branch and in a
 * row of an instruction. NULL means that there is none, and "" that another field includes it.
 */
static const struct field_pair {
	const char *perf;
	const char *of_branch;
	const char *of_insn;
	const char *of_target; /* perf repeats the field for the target, if it prints addr */
} field_pairs[] = {
	{ "comm", "comm", "comm", NULL },  { "pid", "pid", "pid", NULL },
	{ "tid", "tid", "tid", NULL },     { "cpu", "cpu", "cpu", NULL },
	{ "time", "time", "time", NULL },  { "flags", "kind", NULL, NULL },
	{ "ip", "from", "ip", NULL },      { "sym", "from_sym", "sym", "to_sym" },
	{ "symoff", "", "", NULL },        { "dso", "from_dso", "dso", "to_dso" },
	{ "addr", "to", NULL, NULL },      { "srcline", "source", "source", NULL },
	{ "srccode", NULL, "text", NULL }, { "disasm", NULL, "asm", NULL },
	{ "ipc", "ipc", NULL, NULL },
};

/* What all uses of -F ask for. */
struct wishes {
	char signs[ARRAY_SIZE(field_pairs)]; /* '=' for a plain name, '+', '-', or 0 */
	bool has_plain;
	bool has_ip;
	bool has_other;           /* than ip */
	enum format stack_format; /* FORMAT_TABLE unless a branch stack is wanted */
};

static const char *counterpart(const struct field_pair *pair, const struct request *request)
{
	return request->mode == HISTORY_BRANCHES ? pair->of_branch : pair->of_insn;
}

static bool is_word(const char *text, size_t size, const char *word)
{
	return strlen(word) == size && starts_with(text, word);
}

static bool add_wish(struct wishes *wishes, const char *name, size_t size,
		     const struct request *request, struct bt_error *error)
{
	const char sign = (char)(*name == '+' || *name == '-' ? *name : '=');

	name += sign != '=';
	size -= sign != '=';
	if (is_word(name, size, "brstack") || is_word(name, size, "brstacksym")) {
		if (sign != '-')
			wishes->stack_format =
				is_word(name, size, "brstack") ? FORMAT_BRSTACK : FORMAT_BRSTACKSYM;
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(field_pairs); i++) {
		if (is_word(name, size, field_pairs[i].perf) &&
		    counterpart(&field_pairs[i], request)) {
			wishes->signs[i] = sign;
			wishes->has_plain |= sign == '=';
			wishes->has_ip |= sign != '-' && is_word(name, size, "ip");
			wishes->has_other |= !is_word(name, size, "ip");
			return true;
		}
	}
	/* A field that history lacks needs no removing. */
	if (sign == '-')
		return true;
	bt_fail(error, "perf's field '%.*s' is not in these rows; -F takes", (int)size, name);
	for (size_t i = 0; i < ARRAY_SIZE(field_pairs); i++)
		if (counterpart(&field_pairs[i], request))
			bt_fail(error, "%s%s %s", error->message, i ? "," : "",
				field_pairs[i].perf);
	return false;
}

static bool read_wishes(struct wishes *wishes, const char *list, const struct request *request,
			struct bt_error *error)
{
	/* perf's samples of branches and instructions are all of the type "hw". */
	if (starts_with(list, "hw:"))
		list += strlen("hw:");
	for (size_t size; *list; list += size + (list[size] == ',')) {
		size = strcspn(list, ",");
		if (!add_wish(wishes, list, size, request, error))
			return false;
	}
	return true;
}

static void add_field(struct text *fields, const struct wishes *wishes, char sign, const char *name)
{
	if (!sign || !name || !*name || (wishes->has_plain && sign == '-'))
		return;
	text_add(fields, fields->bytes.count ? "," : "");
	text_add_bytes(fields, &sign, !wishes->has_plain);
	text_add(fields, name);
}

/* As in perf, the order of the fields is fixed. */
static void add_fields(struct text *fields, const struct wishes *wishes,
		       const struct request *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(field_pairs); i++) {
		const bool is_target = !strcmp(field_pairs[i].perf, "addr");
		const bool has_target = wishes->has_plain
						? wishes->signs[i] && wishes->signs[i] != '-'
						: wishes->signs[i] != '-';

		add_field(fields, wishes, wishes->signs[i], counterpart(&field_pairs[i], request));
		if (!is_target || !has_target || request->mode != HISTORY_BRANCHES)
			continue;
		for (size_t k = 0; k < i; k++)
			add_field(fields, wishes, wishes->signs[k], field_pairs[k].of_target);
	}
}

static bool apply_fields(const struct perf_options *options, const struct view *view,
			 struct request *request, struct text *fields, struct bt_error *error)
{
	struct wishes wishes = { 0 };

	if (!view->has_brstack || request->fields || request->format >= FORMAT_BRSTACK ||
	    request->mode > HISTORY_LINES)
		return bt_fail(
			error,
			"perf's -F applies only to the branches, instructions and lines of history; choose the fields in --dlarg, with --fields");
	for (size_t i = 0; i < options->field_list_count; i++)
		if (!read_wishes(&wishes, options->field_lists[i], request, error))
			return false;
	if (wishes.stack_format) {
		const bool is_alone = !wishes.has_other && request->mode == HISTORY_BRANCHES &&
				      request->format == FORMAT_TABLE;

		request->format = wishes.stack_format;
		request->fields = wishes.has_ip ? "ip" : NULL;
		return is_alone ||
		       bt_fail(error,
			       "-F brstack and brstacksym print only the stacks and ip; give no other field, format or kind of row with them");
	}
	add_fields(fields, &wishes, request);
	request->fields = fields->bytes.count ? text_string(fields) : NULL;
	return !fields->failed || bt_fail_no_memory(error);
}

static bool apply_insn_trace(const struct perf_options *options, const struct view *view,
			     bool hook_decodes, struct request *request, struct bt_error *error)
{
	if (!view->has_brstack || (request->mode && request->mode != HISTORY_INSNS))
		return bt_fail(
			error,
			"--insn-trace means history --insns, and --dlarg asks for other rows");
	request->mode = HISTORY_INSNS;
	if (!hook_decodes && options->unknown)
		return bt_fail(
			error,
			"--insn-trace needs the hook to decode, but %s leaves that to perf; select in --dlarg instead",
			options->unknown);
	return hook_decodes || bt_fail(error, "--insn-trace needs a recording in a file");
}

static bool apply_filter(const char *option, char *list, const struct view *view, name_list *names,
			 struct bt_error *error)
{
	if (!list)
		return true;
	if (!(view->options & OPTIONS_ROW_FILTER))
		return bt_fail(error, "%s has no rows for perf's %s to choose", view->name, option);
	if (names->count)
		return bt_fail(error, "give %s either to perf or in --dlarg", option);
	bt_fail(error, "perf's %s has an empty name", option);
	return take_names(&(struct option_use){ .member = names, .value = list, .error = error });
}

bool perf_output_apply(const struct perf_options *options, const struct view *view,
		       bool hook_decodes, struct request *request, struct text *fields,
		       struct bt_error *error)
{
	if (options->has_too_many_field_lists)
		return bt_fail(error, "-F can be given at most %d times", MAX_FIELD_LISTS);
	if (options->graph_function)
		return bt_fail(
			error,
			"perf's --graph-function does not apply; give --under FUNC in --dlarg, as in --dlarg 'history --calls --under %s'",
			options->graph_function);
	if (options->traces_insns && !apply_insn_trace(options, view, hook_decodes, request, error))
		return false;
	if (options->field_list_count && !apply_fields(options, view, request, fields, error))
		return false;
	/* When perf decodes, it has already left out the samples that these two do not name. */
	return !hook_decodes ||
	       (apply_filter("--symbols", options->symbols, view, &request->symbols, error) &&
		apply_filter("--dsos", options->dsos, view, &request->dsos, error));
}
