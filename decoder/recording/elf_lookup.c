/* Finds an ELF file's section offset in a recording, for <btplug/counterpart.h>. */
#include "decoder/recording/recording.h"

#include <btplug/counterpart.h>
#include <support/util.h>

struct wanted {
	const char *path;
	const struct elf_file *file;
	uint64_t file_offset;
};

static bool is_wanted(struct binary *binary, const struct wanted *wanted)
{
	if (binary->id.size)
		return build_id_equal(&binary->id, &wanted->file->id) && binary_file(binary);
	return !strcmp(base_name(binary->status.recorded_path), base_name(wanted->path)) &&
	       binary_file(binary) && elf_file_same_build(binary_file(binary), wanted->file);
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
	struct elf_file file;
	GElf_Shdr header;
	bool found;

	if (!binary_store_try_open(recording->binaries, &file, path))
		return false;
	found = elf_file_section(&file, section, &header) &&
		find(recording, &(struct wanted){ path, &file, header.sh_offset + offset }, place);
	elf_file_close(&file);
	return found;
}
