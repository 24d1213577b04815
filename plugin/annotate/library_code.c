#include "plugin/annotate/library_code.h"

#include <support/util.h>

/* Debug information does not mark system headers, so a library is known by where it is installed.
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

const char *charge_library_code(const struct bt_place *place, const struct bt_source_frame *within,
				struct bt_line *line)
{
	struct bt_source_frames frames;
	const char *name = NULL;

	if (!is_in_library(line))
		return NULL;
	bt_space_source_frames(place->space, place->address, &frames);
	for (size_t at = frames.count; at-- > 1 && frames.frames[at] != within &&
				       is_in_library(line) && frames.frames[at]->call.file;) {
		name = frames.frames[frames.count - 1]->name;
		*line = frames.frames[at]->call;
	}
	return name;
}
