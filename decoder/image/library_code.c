#include <btplug/library_code.h>
#include <support/util.h>

/*
 * Debug information does not mark system headers, so a library is known by where it is installed.
 */
static bool is_in_library(const struct bt_line *line)
{
	static const char *const roots[] = { "/usr/include/", "/usr/local/include/",
					     "/usr/lib/",     "/usr/local/go/",
					     "/rustc/",       "/rust/deps/" };
	static const char *const folders[] = { "/include/c++/",     "/sysroot/usr/include/",
					       "/lib/gcc/",         "/lib/clang/",
					       "/.cargo/registry/", "/lib/rustlib/",
					       "/pkg/mod/" };

	for (size_t i = 0; line->file && i < ARRAY_SIZE(roots); i++)
		if (starts_with(line->file, roots[i]))
			return true;
	for (size_t i = 0; line->file && i < ARRAY_SIZE(folders); i++)
		if (strstr(line->file, folders[i]))
			return true;
	return false;
}

/* `line` is in the innermost frame, before and after. */
static void drop_library_frames(struct bt_source_frames *frames,
				const struct bt_source_frame *within, struct bt_line *line)
{
	for (; frames->count > 1; frames->count--) {
		const struct bt_source_frame *innermost = frames->frames[frames->count - 1];

		/* A compiler gives no line to an instruction that it has merged from several. */
		if (innermost == within || !innermost->call.file ||
		    !is_in_library(line->file ? line : &innermost->declared))
			return;
		*line = innermost->call;
	}
}

const char *bt_charge_library_code(const struct bt_place *place,
				   const struct bt_source_frame *within, struct bt_line *line)
{
	struct bt_source_frames frames;
	size_t count;

	if (line->file && !is_in_library(line))
		return NULL;
	bt_space_source_frames(place->space, place->address, &frames);
	count = frames.count;
	drop_library_frames(&frames, within, line);
	return frames.count < count ? frames.frames[count - 1]->name : NULL;
}

struct bt_line bt_charged_frames(const struct bt_place *place, struct bt_source_frames *frames)
{
	struct bt_line line = bt_space_line(place->space, place->address);

	bt_space_source_frames(place->space, place->address, frames);
	drop_library_frames(frames, NULL, &line);
	return line;
}

struct bt_line bt_charged_call(const struct bt_place *place, const struct bt_source_frame *copy)
{
	struct bt_line line = copy->call;
	struct bt_source_frames frames;

	bt_space_source_frames(place->space, place->address, &frames);
	while (frames.count && frames.frames[--frames.count] != copy)
		;
	drop_library_frames(&frames, NULL, &line);
	return line;
}
