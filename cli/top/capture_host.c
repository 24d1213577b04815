#include "cli/top/capture_host.h"

#include "cli/terminal/pager.h"

static bool keep_results(void *context, const char *bytes, size_t size)
{
	struct transcript *transcript = context;

	text_add_bytes(&transcript->results, bytes, size);
	return !transcript->results.failed;
}

static void keep_note(void *context, const char *line)
{
	struct transcript *transcript = context;

	text_printf(&transcript->notes, "%s\n", line + strlen(TELL_PREFIX));
}

static bool pass_progress(void *context, uint64_t done, uint64_t total)
{
	const struct watcher *watcher = &((struct transcript *)context)->watcher;

	return watcher->progress(watcher->context, done, total);
}

void transcript_init(struct transcript *transcript, struct watcher watcher)
{
	*transcript = (struct transcript){
		.host = { keep_results, keep_note, pass_progress, transcript, SHELL_PREFIX,
			  .has_colour = true },
		.watcher = watcher,
	};
}

void transcript_clear(struct transcript *transcript)
{
	text_clear(&transcript->results);
	text_clear(&transcript->notes);
}

void transcript_free(struct transcript *transcript)
{
	text_free(&transcript->results);
	text_free(&transcript->notes);
}
