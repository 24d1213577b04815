#include "decoder/recording/recording.h"

#include <btplug/counterpart.h>
#include <btplug/modules.h>
#include <support/util.h>

struct wanted {
	const char *path;
	struct build_id id;
	uint64_t file_offset;
};

static bool is_wanted(struct binary *binary, const struct wanted *wanted)
{
	if (binary->id.size)
		return build_id_equal(&binary->id, &wanted->id) && binary_file(binary);
	return !strcmp(base_name(binary->status.recorded_path), base_name(wanted->path)) &&
	       binary_file(binary) && bt_same_build(binary->status.path, wanted->path);
}

static bool find_in(const struct bt_space *space, const struct wanted *wanted,
		    struct bt_place *place)
{
	vec_each(mapping, &space->mappings) {
		const uint64_t inside = wanted->file_offset - mapping->offset;

		if (inside < mapping->end - mapping->start && is_wanted(mapping->binary, wanted)) {
			*place = bt_place_at(space, mapping->start + inside);
			return true;
		}
	}
	return false;
}

static bool find(const struct bt_recording *recording, const struct wanted *wanted,
		 struct bt_place *place)
{
	const struct bt_recording *member;

	for (size_t i = 0; (member = bt_recording_member(recording, i)); i++) {
		vec_each(space, &member->timeline.spaces)
			if (find_in(*space, wanted, place))
				return true;
		if (find_in(&member->timeline.shared, wanted, place))
			return true;
	}
	return false;
}

bool bt_counterpart(const struct bt_recording *recording, const char *path, const char *section,
		    uint64_t offset, struct bt_place *place)
{
	struct bt_error ignored;
	struct elf_file file;
	GElf_Shdr header;
	bool found;

	if (!elf_file_open(&file, path, &ignored))
		return false;
	found = elf_file_section(&file, section, &header) &&
		find(recording, &(struct wanted){ path, file.id, header.sh_offset + offset },
		     place);
	elf_file_close(&file);
	return found;
}
