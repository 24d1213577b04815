/*
 * Buffers a view's results, and writes them to the host in chunks that are small enough to stay in
 * the processor's cache.
 */
#ifndef PLUGIN_TEXT_OUTPUT_H
#define PLUGIN_TEXT_OUTPUT_H

#include "plugin/text/host.h"
#include "plugin/text/text.h"

enum {
	OUTPUT_CHUNK_SIZE = 128 << 10,
	OUTPUT_DIRECT_SIZE = 64 << 10, /* from this size on, a copy costs more than a write */
};

struct output {
	const struct host *host;
	struct text text; /* add whole lines, then call output_pace */
	bool closed;      /* the host refused a write, so nothing more is written */
};

static inline bool output_is_open(const struct output *output)
{
	return !output->closed && !output->text.failed;
}

/* Returns `text` as a string. If `text` is incomplete for lack of memory, the output fails too. */
static inline const char *output_string(struct output *output, struct text *text)
{
	const char *string = text_string(text);

	output->text.failed |= text->failed;
	return string;
}

static inline void output_flush(struct output *output)
{
	if (output_is_open(output) && output->text.bytes.count)
		output->closed = !output->host->write(
			output->host->context, output->text.bytes.items, output->text.bytes.count);
	text_clear(&output->text);
}

/* Flushes the buffer if it holds a full chunk. */
static inline void output_pace(struct output *output)
{
	if (output->text.bytes.count >= OUTPUT_CHUNK_SIZE)
		output_flush(output);
}

/* Adds whole lines. */
static inline void output_write(struct output *output, const char *bytes, size_t size)
{
	if (size < OUTPUT_DIRECT_SIZE) {
		text_add_bytes(&output->text, bytes, size);
		output_pace(output);
		return;
	}
	output_flush(output);
	if (output_is_open(output))
		output->closed = !output->host->write(output->host->context, bytes, size);
}

#endif
