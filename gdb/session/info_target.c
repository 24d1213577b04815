#include "gdb/session/info_target.h"

#include <btplug/counterpart.h>
#include <support/util.h>

#include <limits.h>
#include <stdio.h>

static const char program_heading[] = "Local exec file:\n\t`";

struct section {
	uint64_t start;
	uint64_t end;
	char name[256];
	char path[PATH_MAX]; /* of the program or a library */
};

static void copy_path(char path[PATH_MAX], const char *start, const char *end)
{
	static const char remote[] = "target:";

	start += starts_with(start, remote) ? strlen(remote) : 0;
	snprintf(path, PATH_MAX, "%.*s", (int)(end - start), start);
}

static void copy_program(char path[PATH_MAX], const char *target)
{
	const char *start = strstr(target, program_heading),
		   *end = start ? strstr(start, "', ") : NULL;

	*path = '\0';
	if (end)
		copy_path(path, start + strlen(program_heading), end);
}

void target_add_program(struct text *path, const char *target)
{
	char program[PATH_MAX];

	copy_program(program, target);
	text_add(path, program);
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
	snprintf(section->name, sizeof(section->name), "%.*s", (int)(past_name - name), name);
	if (starts_with(past_name, " in "))
		copy_path(section->path, past_name + strlen(" in "), end);
	else
		copy_program(section->path, target);
	return true;
}

/* Start with a NULL cursor. */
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
		if (!strcmp(section.name, ".text"))
			taken |= bt_recording_offer(recording, section.path);
	return taken;
}

bool target_counterpart(const struct bt_recording *recording, const char *target, uint64_t address,
			struct bt_place *place)
{
	struct section section = { 0 };
	bool found = false;

	for (const char *cursor = NULL; !found && next_section(target, &cursor, &section);)
		found = address >= section.start && address < section.end &&
			bt_counterpart(recording, section.path, section.name,
				       address - section.start, place);
	return found;
}
