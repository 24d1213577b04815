#include "capture/common/capture.h"

#include <inttypes.h>
#include <sys/stat.h>

static bool keep(struct atomic_file *file, const char *name, FILE *notes, struct bt_error *error)
{
	struct stat status;

	if (!atomic_file_keep(file, error))
		return false;
	if (stat(file->path, &status) == 0)
		fprintf(notes, "btplug: wrote %s (%.3f MB)\n", name, (double)status.st_size / 1e6);
	return true;
}

bool capture_keep(struct capture *capture, struct bt_error *error)
{
	return keep(&capture->output, capture->name, capture->notes, error);
}

bool capture_save_snapshot(struct capture *capture, capture_writer *fill, const void *context,
			   struct bt_error *error)
{
	struct atomic_file file;
	char name[PATH_MAX];
	struct stat status;
	bool saved;

	do {
		if (snprintf(name, sizeof(name), "%s.%u", capture->name, ++capture->snapshots) >=
		    (int)sizeof(name))
			return bt_fail(error, "the name %s is too long for a snapshot",
				       capture->name);
	} while (lstat(name, &status) == 0);
	saved = atomic_file_init(&file, name, error) &&
		atomic_file_write(&file, fill, context, error) &&
		keep(&file, name, capture->notes, error);
	atomic_file_discard(&file);
	return saved;
}

void capture_tell_failure(const struct capture *capture, struct bt_error *error)
{
	fprintf(capture->notes, "btplug: recording stops: %s\n", error->message);
	bt_fail(error, "%s was not written, because recording had stopped", capture->name);
}

bool capture_save_trigger(struct capture *capture, capture_writer *fill, const void *context,
			  struct bt_error *error)
{
	fprintf(capture->notes, "btplug: call %" PRIu64 " of %s ends the recording\n",
		capture->trigger_count, capture->trigger);
	capture->is_triggered = atomic_file_write(&capture->output, fill, context, error) &&
				capture_keep(capture, error);
	atomic_file_discard(&capture->output);
	return capture->is_triggered;
}

void capture_note_cache_failure(const struct capture *capture, const struct bt_error *why)
{
	fprintf(capture->notes,
		"btplug: %s; the recording needs its binaries to stay as they are (-N skips the cache)\n",
		why->message);
}
