#include "capture/software/spool_output.h"

#include <support/map.h>

#include "capture/common/build_id_cache.h"
#include "capture/software/spool_to_perf.h"

static bool cache_binaries(const struct spool *spool, struct bt_error *error)
{
	struct map seen = { 0 };
	bool ok = true;

	/* Only the last mapping of a name can be of the file that has the name now. */
	for (size_t i = spool->entry_count; ok && i--;) {
		const struct spool_entry *entry = spool->entries[i];

		if (entry->kind != SPOOL_MAP || !entry->map.id.size ||
		    map_get(&seen, hash_text(entry->name), 0))
			continue;
		ok = (map_put(&seen, hash_text(entry->name), 0, 1) || bt_fail_no_memory(error)) &&
		     build_id_cache_add(entry->name, &entry->map.id, error);
	}
	map_free(&seen);
	return ok;
}

bool spool_output_write(const void *context, int fd, struct bt_error *error)
{
	const struct spool_output *output = context;
	struct bt_error why;

	if (output->spool->header->write_error)
		return bt_fail_os(error, output->spool->header->write_error, "cannot write %s",
				  output->capture->output.path);
	if (!spool_to_perf(output->spool, NULL, fd, error))
		return false;
	if (!output->capture->skips_cache && !cache_binaries(output->spool, &why))
		capture_note_cache_failure(output->capture, &why);
	return true;
}
