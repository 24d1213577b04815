#include "decoder/perfdata/script_parser.h"

#include <support/util.h>

#include <ctype.h>

enum {
	IP_WIDTH = 16, /* perf pads an address to this width, and ids to less */
	LEAST_ID_WIDTH = 5,
};

static const char digits[] = "0123456789", hex_digits[] = "0123456789abcdefABCDEF";

static bool skip(char **at, const char *text)
{
	const bool matches = starts_with(*at, text);

	*at += matches ? strlen(text) : 0;
	return matches;
}

static bool take_number(char **at, int base, uint64_t *number)
{
	if (!(base == 10 ? isdigit : isxdigit)((unsigned char)**at))
		return false;
	*number = strtoull(*at, at, base);
	return true;
}

static bool take_id(char **at, int32_t *id)
{
	const bool negative = skip(at, "-");
	uint64_t number;

	if (!take_number(at, 10, &number) || number > INT32_MAX)
		return false;
	*id = negative ? BT_NO_ID : (int32_t)number;
	return true;
}

/*
 * Parses one address of an entry. With the dso field, a path in parentheses follows, which may
 * itself contain slashes, spaces and parentheses.
 */
static bool take_end(char **at, uint64_t *address)
{
	if (!starts_with(*at, "0x") || !take_number(at, 16, address))
		return false;
	for (char *close = *at; **at == '(' && (close = strstr(close, ")/")); close++) {
		const char *next = close + 2;

		if (starts_with(next, "0x") ||
		    (*next && strchr("PM-", *next) && next[1 + (next[1] == 'N')] == '/'))
			*at = close + 1;
	}
	return skip(at, "/");
}

static bool is_word(const char *at, const char *word)
{
	return word && *word && starts_with(at, word) && strchr("/ \t", at[strlen(word)]);
}

/* Parses the type and spec fields. Old perf prints neither, and unknown names are ignored. */
static void take_names(char **at, struct bt_stack_entry *entry)
{
	for (unsigned number = 0; **at == '/' && number < 256; number++) {
		const struct bt_stack_entry named = { .type = number >> 4 & 15,
						      .new_type = number & 15 };

		if (is_word(*at + 1, bt_stack_entry_type(&named))) {
			entry->type = named.type;
			entry->new_type = named.new_type;
			break;
		}
	}
	*at += skip(at, "/") ? strcspn(*at, "/ \t") : 0;
	for (unsigned value = 0; **at == '/' && value <= BT_SPEC_CORRECT_PATH; value++)
		if (is_word(*at + 1, bt_speculation_name(value)))
			entry->speculation = value & 3;
	*at += strcspn(*at, " \t");
}

static bool take_flag(char **at, const char *letter, bool *set)
{
	*set = skip(at, letter);
	return (*set || skip(at, "-")) && skip(at, "/");
}

static bool take_entry(char **at, struct bt_stack_entry *entry)
{
	bool in_transaction, aborted;
	uint64_t cycles;

	*entry = (struct bt_stack_entry){ 0 };
	if (!take_end(at, &entry->from) || !take_end(at, &entry->to))
		return false;
	entry->predicted = skip(at, "P");
	entry->mispredicted = !entry->predicted && skip(at, "M");
	if (!entry->predicted && !entry->mispredicted && !skip(at, "-"))
		return false;
	entry->not_taken = skip(at, "N");
	if (!skip(at, "/") || !take_flag(at, "X", &in_transaction) ||
	    !take_flag(at, "A", &aborted) || !take_number(at, 10, &cycles) || !strchr("/ \t", **at))
		return false;
	entry->in_transaction = in_transaction;
	entry->aborted = aborted;
	entry->cycles = (uint16_t)MIN(cycles, UINT16_MAX);
	take_names(at, entry);
	return true;
}

/* Returns the first word that begins like a branch stack entry, or NULL. */
static char *find_stack(char *text)
{
	for (char *at = text; (at = strstr(at, "0x")); at += 2) {
		const char after = at[2 + strspn(at + 2, hex_digits)];

		if ((at == text || isblank((unsigned char)at[-1])) &&
		    (after == '/' || after == '('))
			return at;
	}
	return NULL;
}

/* Parses entries up to the first word that is not one, since other fields can follow the stack. */
static bool take_stack(char *at, struct script_line *line)
{
	for (struct bt_stack_entry entry; starts_with(at, "0x"); at += strspn(at, " \t")) {
		line->damaged =
			line->entries.count == MAX_SCRIPT_ENTRIES || !take_entry(&at, &entry);
		if (line->damaged)
			break;
		if (!vec_push(&line->entries, entry))
			return false;
	}
	return true;
}

static bool ends_word(const char *at)
{
	return !*at || isblank((unsigned char)*at);
}

static bool take_time(char *at, uint64_t *time)
{
	uint64_t seconds, unit = 1000000000;

	if (!take_number(&at, 10, &seconds) || !skip(&at, ".") || at[strspn(at, digits)] != ':')
		return false;
	for (*time = seconds * unit; *at != ':'; at++)
		*time += (uint64_t)(*at - '0') * (unit /= 10);
	return true;
}

static bool take_ids(char *at, struct perf_origin *origin)
{
	int32_t first, second = BT_NO_ID;
	bool paired;

	if (!take_id(&at, &first) || ((paired = skip(&at, "/")) && !take_id(&at, &second)) ||
	    !ends_word(at))
		return false;
	origin->pid = paired ? first : BT_NO_ID;
	origin->tid = paired ? second : first;
	return true;
}

/* perf's order is comm, pid/tid, [cpu], time:, period, event:, ip, and then names. */
static void take_columns(char *text, struct script_columns *columns)
{
	char *const first = text + strspn(text, " \t");
	char *ids = NULL;
	bool past_ids = false;

	for (char *word = first, *end = text; *word; word = end + strspn(end, " \t")) {
		const char *before = end, *event = columns->event;
		char *at = word;
		int32_t cpu;

		end = word + strcspn(word, " \t");
		/* The event is the last column before the ip. A comm can end in a colon too. */
		columns->event = NULL;
		if (skip(&at, "[") && take_id(&at, &cpu) && skip(&at, "]") && at == end) {
			columns->origin.cpu = cpu;
			past_ids = true;
		} else if (take_time(word, &columns->origin.time)) {
			past_ids = true;
		} else if (end[-1] == ':') {
			columns->event = word;
			columns->event_length = (size_t)(end - 1 - word);
			past_ids = true;
		} else if (word + strspn(word, hex_digits) == end && end - before >= IP_WIDTH &&
			   (word != first || !*end || !ids)) {
			/* A comm is padded like an address, but is followed by an id. */
			if (word == first &&
			    take_ids(end + strspn(end, " \t"), &(struct perf_origin){ 0 }))
				continue;
			columns->event = event;
			columns->has_ip = take_number(&at, 16, &columns->ip);
			break;
		} else if (!past_ids && take_ids(word, &columns->origin)) {
			ids = word;
		}
	}
	while (ids && ids > first && isblank((unsigned char)ids[-1]))
		*--ids = '\0';
	columns->comm = ids && ids > first ? first : NULL;
}

static struct build_id take_build_id(char *at)
{
	uint8_t bytes[BT_PERF_BUILD_ID_MAX];
	size_t size = 0;

	for (; size < sizeof(bytes) && strspn(at, hex_digits) >= 2; at += 2)
		bytes[size++] = (uint8_t)strtoul((char[]){ at[0], at[1], '\0' }, NULL, 16);
	return build_id_of(bytes, size);
}

/*
 * Parses what follows PERF_RECORD_MMAP, such as "2 7/7: [0x400000(0x1000) @ 0 00:27 1492220
 * 4326074]: r-xp /path". A "<build id>" may take the place of the device and inode.
 */
static void take_mmap(char *at, struct script_line *line)
{
	struct perf_mmap *mmap = &line->mmap;
	const char *protection = "";

	*mmap = (struct perf_mmap){ 0 };
	skip(&at, "2");
	line->damaged = !skip(&at, " ") || !take_id(&at, &mmap->pid) || !skip(&at, "/") ||
			!take_id(&at, &mmap->tid) || !skip(&at, ": [") ||
			!take_number(&at, 16, &mmap->address) || !skip(&at, "(") ||
			!take_number(&at, 16, &mmap->size) || !skip(&at, ") @ ") ||
			!take_number(&at, 16, &mmap->offset);
	if (skip(&at, " <"))
		mmap->id = take_build_id(at);
	at = strstr(at, "]: ");
	line->damaged |= !at || !skip(&at, "]: ") || !(protection = strsep(&at, " ")) || !at;
	mmap->path = at;
	if (line->damaged || !strchr(protection, 'x'))
		return;
	line->type = SCRIPT_MMAP;
	/* Mail and editors pad lines, and no binary's name ends in a blank. */
	for (size_t end = strlen(at); end && isblank((unsigned char)at[end - 1]);)
		at[--end] = '\0';
}

static void take_record(char *at, struct script_line *line)
{
	if (skip(&at, "MMAP"))
		take_mmap(at, line);
	else if (skip(&at, "FORK(") && take_id(&at, &line->child.pid) && skip(&at, ":") &&
		 take_id(&at, &line->child.tid) && skip(&at, "):(") &&
		 take_id(&at, &line->parent.pid) && skip(&at, ":") &&
		 take_id(&at, &line->parent.tid))
		line->type = SCRIPT_FORK;
}

/* perf pads an id or a period on its left, and puts a blank after it. A count stands bare. */
static bool take_count(char *text, uint64_t *count)
{
	const size_t length = strspn(text, digits);

	return (!text[length] ||
		(length < LEAST_ID_WIDTH && !text[length + strspn(text + length, " \t")])) &&
	       take_number(&text, 10, count);
}

bool script_parse_line(char *text, struct script_line *line)
{
	char *const first = text + strspn(text, " \t");
	char *record = strstr(text, "PERF_RECORD_"), *stack = record ? NULL : find_stack(text);

	*line = (struct script_line){ .columns.origin = { BT_NO_ID, BT_NO_ID, BT_NO_ID,
							  BT_NO_TIME },
				      .entries = line->entries };
	line->entries.count = 0;
	if (!*first || *first == '#')
		return true;
	if (take_count(text, &line->count)) {
		line->type = SCRIPT_COUNT;
		return true;
	}
	if (record) {
		take_record(record + strlen("PERF_RECORD_"), line);
		return true;
	}
	if (stack && !take_stack(stack, line))
		return false;
	if (stack)
		*stack = '\0';
	line->type = stack ? SCRIPT_STACK : *text == '\t' ? SCRIPT_FRAME : SCRIPT_HEADING;
	take_columns(text, &line->columns);
	return true;
}
