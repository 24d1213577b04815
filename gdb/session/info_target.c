#include "gdb/session/info_target.h"

#include <btplug/counterpart.h>
#include <support/util.h>

static const char program_heading[] = "Local exec file:\n\t`";

struct section {
	uint64_t start;
	uint64_t end;
	struct text name;
	struct text path; /* of the program or a library */
};

static void add_path(struct text *path, const char *start, const char *end)
{
	static const char remote[] = "target:";

	start += starts_with(start, remote) ? strlen(remote) : 0;
	text_add_bytes(path, start, (size_t)(end - start));
}

void target_add_program(struct text *path, const char *target)
{
	const char *start = strstr(target, program_heading),
		   *end = start ? strstr(start, "', ") : NULL;

	if (end)
		add_path(path, start + strlen(program_heading), end);
}

/* Parses "\tSTART - END is NAME", which for a library is followed by " in PATH". */
static bool read_section(const char *target, const char *line, struct section *section)
{
	const char *end = strchrnul(line, '\n'), *name, *past_name;
	char *rest;

	section->start = strtoull(line, &rest, 16);
	if (!starts_with(line, "\t0x") || !starts_with(rest, " - "))
		return false;
	section->end = strtoull(rest + strlen(" - "), &rest, 16);
	if (!starts_with(rest, " is "))
		return false;
	name = rest + strlen(" is ");
	past_name = name + strcspn(name, " \n");
	text_clear(&section->name);
	text_clear(&section->path);
	text_add_bytes(&section->name, name, (size_t)(past_name - name));
	if (starts_with(past_name, " in "))
		add_path(&section->path, past_name + strlen(" in "), end);
	else
		target_add_program(&section->path, target);
	return true;
}

/* Start with a NULL cursor and a zeroed section, and free the section's texts afterwards. */
static bool next_section(const char *target, const char **cursor, struct section *section)
{
	if (!*cursor)
		*cursor = strstr(target, program_heading);
	while (*cursor && (*cursor = strchr(*cursor, '\n')))
		if (read_section(target, ++*cursor, section))
			return true;
	return false;
}

bool target_offer_files(struct bt_recording *recording, const char *target)
{
	struct section section = { 0 };
	bool taken = false;

	for (const char *cursor = NULL; next_section(target, &cursor, &section);)
		if (!strcmp(text_string(&section.name), ".text"))
			taken |= bt_recording_offer(recording, text_string(&section.path));
	text_free(&section.name);
	text_free(&section.path);
	return taken;
}

bool target_counterpart(const struct bt_recording *recording, const char *target, uint64_t address,
			struct bt_place *place)
{
	struct section section = { 0 };
	bool found = false;

	for (const char *cursor = NULL; !found && next_section(target, &cursor, &section);)
		found = address >= section.start && address < section.end &&
			bt_counterpart(recording, text_string(&section.path),
				       text_string(&section.name), address - section.start, place);
	text_free(&section.name);
	text_free(&section.path);
	return found;
}
