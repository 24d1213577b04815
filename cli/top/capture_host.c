#include "cli/top/capture_host.h"

#include "cli/terminal/pager.h"

static bool keep_results(void *context, const char *bytes, size_t size)
{
	struct capture_host *captured = context;

	text_add_bytes(&captured->results, bytes, size);
	return !captured->results.failed;
}

static void keep_note(void *context, const char *line)
{
	struct capture_host *captured = context;

	text_printf(&captured->notes, "%s\n", line + strlen(TELL_PREFIX));
}

static void keep_row(void *context, const struct bt_function *function)
{
	struct capture_host *captured = context;

	captured->results.failed |= !vec_push(&captured->rows, *function);
}

static bool pass_progress(void *context, uint64_t done, uint64_t total)
{
	const struct progress_callback *callback = &((struct capture_host *)context)->callback;

	return callback->progress(callback->context, done, total);
}

void capture_host_init(struct capture_host *captured, struct progress_callback callback)
{
	*captured = (struct capture_host){
		.host = { keep_results, keep_note, pass_progress, captured, SHELL_PREFIX,
			  .has_colour = true, .take_row = keep_row },
		.callback = callback,
	};
}

void capture_host_clear(struct capture_host *captured)
{
	text_clear(&captured->results);
	text_clear(&captured->notes);
	captured->rows.count = 0;
}

void capture_host_free(struct capture_host *captured)
{
	text_free(&captured->results);
	text_free(&captured->notes);
	vec_free(&captured->rows);
}
