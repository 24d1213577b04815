#include "decoder/sideband/jit.h"

#include "decoder/image/symbols/jitdump.h"

#include <support/util.h>

#include <inttypes.h>
#include <stdio.h>

bool is_jitdump(const struct perf_mmap *mmap)
{
	const char *name = base_name(mmap->path);

	return starts_with(name, "jit-") &&
	       !strcmp(name + 4 + strspn(name + 4, "0123456789"), ".dump");
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct jit_mapping *)left)->mapping.start,
		       ((const struct jit_mapping *)right)->mapping.start);
}

/* Drops code that shares an address with other code, because without times either may have run. */
static void drop_overlaps(jit_mappings *mappings, size_t first)
{
	struct jit_mapping *all = mappings->items;
	const size_t count = mappings->count;
	uint64_t reach = 0;

	if (count - first > 1)
		qsort(all + first, count - first, sizeof(*all), by_address);
	mappings->count = first;
	for (size_t i = first; i < count; i++) {
		const struct jit_mapping piece = all[i];

		if (piece.mapping.start >= reach &&
		    (i + 1 == count || all[i + 1].mapping.start >= piece.mapping.end))
			all[mappings->count++] = piece;
		reach = MAX(reach, piece.mapping.end);
	}
}

bool jit_read_dump(jit_mappings *mappings, struct binary_store *binaries,
		   const struct perf_mmap *mmap, uint64_t sideband_time,
		   const struct jit_clock *clock, struct warnings *warnings,
		   struct bt_error *problem)
{
	const char *path = finder_locate(&binaries->finder, mmap->path);
	struct binary *binary = path ? binary_store_open(binaries, path, false, problem) : NULL;
	const size_t first = mappings->count;
	struct jitdump dump;
	struct jit_code code;
	bool ok, timed;

	if (!binary)
		return path ? false : bt_fail(problem, "%s: not found", mmap->path);
	binary->names =
		(struct symbol_map){ .format = SYMBOL_MAP_JITDUMP, .path = binary->status.path };
	ok = jitdump_open(&dump, file_reader(&binary->file.file)) ||
	     bt_fail(problem, "%s: is not a jitdump", path);
	timed = dump.counts_ticks ? clock->tsc != NULL : clock->is_monotonic;
	while (ok && jitdump_next(&dump, &code)) {
		const uint64_t time = !timed              ? 0
				      : dump.counts_ticks ? tsc_to_time(clock->tsc, code.time)
							  : code.time;

		ok = vec_push(mappings,
			      (struct jit_mapping){ MAX(time, sideband_time),
						    { .pid = mmap->pid, .tid = mmap->tid },
						    { code.address, code.address + code.size,
						      code.offset, .binary = binary } }) ||
		     bt_fail_no_memory(problem);
	}
	ok = ok && (!dump.out_of_memory || bt_fail_no_memory(problem));
	if (ok && dump.rest.failed)
		warn(warnings,
		     "%.100s is cut short or damaged at offset %#" PRIx64
		     "; JIT code made after that is missing, or shown as the older code at its address",
		     base_name(path), dump.last_record);
	jitdump_close(&dump);
	if (!timed)
		drop_overlaps(mappings, first);
	return ok;
}

struct binary *jit_names_of(struct binary_store *binaries, int32_t pid)
{
	struct binary *binary;
	const char *found;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	found = finder_locate(&binaries->finder, path);
	binary = found ? binary_store_intern(binaries, path, &(struct build_id){ 0 }) : NULL;
	if (found && !binary)
		binaries->out_of_memory = true;
	if (binary) {
		binary->names = (struct symbol_map){ .format = SYMBOL_MAP_PERF_MAP, .path = found };
		binary_has_no_file(binary, "it has names only; a jitdump has the code too");
	}
	return binary;
}
