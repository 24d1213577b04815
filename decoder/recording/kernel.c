/*
 * Finds the kernel's code and names. A copy of /proc/kcore has the code as it ran. vmlinux has the
 * code as it was built, so the trace does not match where the kernel patched itself. kallsyms gives
 * names, whether or not the code is available.
 */
#include "decoder/recording/recording.h"

#include <support/util.h>

#include <fcntl.h>
#include <limits.h>

struct kernel {
	struct bt_recording *recording;
	struct mapping image; /* as recorded */
	const char *anchor;   /* the symbol whose address is image.offset */
};

static bool runs_here(const struct build_id *id)
{
	AUTO_CLOSE const int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	uint8_t notes[4096];
	const ssize_t size = read(fd, notes, sizeof(notes));

	return id->size && size > 0 && memmem(notes, (size_t)size, id->bytes, id->size);
}

/* Returns a path that was just allocated. If it is NULL, the open ends with an error. */
static const char *allocated(const struct bt_recording *recording, const char *path)
{
	if (!path)
		recording->binaries->out_of_memory = true;
	return path;
}

/* Returns the path of a file that perf record --kcore saved, or NULL if there is none. */
static const char *saved_file(struct bt_recording *recording, const char *name)
{
	const char *path = allocated(recording, arena_printf(&recording->arena, "%s/kcore_dir/%s",
							     recording->summary.path, name));

	return path && recording->summary.container == BT_CONTAINER_DIRECTORY &&
			       is_regular_file(path)
		       ? path
		       : NULL;
}

static struct symbol_map find_names(const struct kernel *kernel, const char *given)
{
	struct bt_recording *recording = kernel->recording;
	const struct build_id *id = &kernel->image.binary->id;
	struct symbol_map names = { SYMBOL_MAP_KALLSYMS,
				    given ? allocated(recording,
						      arena_printf(&recording->arena, "%s", given))
					  : saved_file(recording, "kallsyms"),
				    kernel->anchor, kernel->image.offset };

	if (!names.path)
		names.path = finder_cached(&recording->binaries->finder, id, "kallsyms");
	if (!names.path && runs_here(id))
		names.path = "/proc/kallsyms";
	return names.path ? names : (struct symbol_map){ .format = SYMBOL_MAP_NONE };
}

static bool anchor_in(const struct elf_file *file, const char *anchor, uint64_t *address,
		      bool *out_of_memory)
{
	GElf_Shdr header;
	Elf_Scn *table = elf_file_section(file, ".symtab", &header);
	Elf_Data *data = elf_section_data(table, out_of_memory);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (name && !strcmp(name, anchor)) {
			*address = symbol.st_value;
			return true;
		}
	}
	return false;
}

static bool map_vmlinux(const struct kernel *kernel, const char *path, struct bt_error *error)
{
	struct binary *binary = binary_store_open(kernel->recording->binaries, path, true, error);
	const struct build_id *id = &kernel->image.binary->id;
	bool out_of_memory = false;
	uint64_t linked;

	if (!binary)
		return false;
	if (id->size && !build_id_equal(id, &binary->file.id))
		return bt_fail(error, "%s has build id %s, not the recorded %s", path,
			       build_id_text(&binary->file.id).hex, build_id_text(id).hex);
	if (!anchor_in(&binary->file, kernel->anchor, &linked, &out_of_memory))
		return out_of_memory ? bt_fail_no_memory(error)
				     : bt_fail(error, "%s: is not a vmlinux: it has no symbol %s",
					       path, kernel->anchor);
	return space_map_elf(&kernel->recording->timeline.shared, binary,
			     kernel->image.offset - linked) ||
	       bt_fail_no_memory(error);
}

static bool map_kcore(const struct kernel *kernel, const char *path, struct symbol_map names,
		      struct bt_error *error)
{
	struct binary *binary = binary_store_open(kernel->recording->binaries, path, true, error);

	if (!binary)
		return false;
	binary->names = names;
	return space_map_elf(&kernel->recording->timeline.shared, binary, 0) ||
	       bt_fail_no_memory(error);
}

static const char *find_vmlinux(const struct kernel *kernel)
{
	const struct binary *recorded = kernel->image.binary;
	struct bt_error ignored;
	struct elf_file file;
	const char *path = recorded->id.size ? finder_open(&kernel->recording->binaries->finder,
							   recorded->status.recorded_path,
							   &recorded->id, NULL, &file, &ignored)
					     : NULL;

	if (path)
		elf_file_close(&file);
	return path;
}

static bool sees_kernel(const struct perf_header *header)
{
	vec_each(event, &header->events)
		if (!event->attr.exclude_kernel)
			return true;
	return false;
}

bool recording_find_kernel(struct bt_recording *recording, const struct bt_open_options *options,
			   struct bt_error *error)
{
	const struct kernel kernel = { recording, recording->timeline.kernel,
				       recording->timeline.kernel_anchor };
	const char *kcore = saved_file(recording, "kcore"), *vmlinux = options->vmlinux;
	struct symbol_map names;

	if (options->kallsyms && !is_regular_file(options->kallsyms))
		return bt_fail(error, "%s: is not a file, as --kallsyms needs", options->kallsyms);
	if (!kernel.image.binary)
		return true;
	names = find_names(&kernel, options->kallsyms);
	if (!vmlinux && !kcore && recording->summary.source != BT_SOURCE_NONE &&
	    sees_kernel(&recording->container.header))
		vmlinux = find_vmlinux(&kernel);
	/* Modules on disk are not relocated, so only kcore has their code. */
	vec_each(mapping, &recording->timeline.shared.mappings) {
		mapping->binary->names = names;
		binary_has_no_file(mapping->binary,
				   "kernel code needs perf record --kcore, or --vmlinux");
	}
	return vmlinux ? map_vmlinux(&kernel, vmlinux, error)
		       : !kcore || map_kcore(&kernel, kcore, names, error);
}
