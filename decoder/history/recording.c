#include "decoder/history/recording.h"

#include <support/util.h>

#include <stdio.h>

enum {
	PAGE_SIZE = 4096
};

static bool map_elf(struct timeline *timeline, struct binary *binary,
		    const struct bt_code_file *code)
{
	uint64_t lowest = UINT64_MAX, bias;

	vec_each(segment, &binary->file.segments)
		lowest = LESSER(lowest, segment->address);
	/* A base from /proc/PID/maps is that of the segment's page. */
	if (code->address % PAGE_SIZE == 0)
		lowest -= lowest % PAGE_SIZE;
	bias = code->has_address ? code->address - lowest : 0;
	vec_each(segment, &binary->file.segments) {
		const struct mapping mapping = { segment->address + bias,
						 segment->address + bias + segment->size,
						 segment->offset, binary };

		if (segment->executable && mapping.start < mapping.end &&
		    !space_map(&timeline->shared, mapping))
			return false;
	}
	return true;
}

static bool add_code(struct bt_recording *recording, const struct bt_code_file *code,
		     struct bt_error *error)
{
	struct binary *binary =
		binary_store_open(&recording->binaries, code->path, code->is_elf, error);
	struct mapping whole;

	if (!binary)
		return false;
	whole = (struct mapping){ code->address, code->address + binary->file.file.size, 0,
				  binary };
	if (code->is_elf ? !elf_file_has_code(&binary->file) : whole.start >= whole.end)
		return bt_fail(error, "%s: holds no code", code->path);
	if (code->is_elf ? map_elf(&recording->timeline, binary, code)
			 : space_map(&recording->timeline.shared, whole))
		return true;
	return bt_fail(error, "out of memory");
}

/* perf writes "GenuineIntel,6,85,4", with hyphens and a hexadecimal model for its event tables. */
static struct bt_cpu_model recorded_cpu(const char *id)
{
	static const char vendor[] = "GenuineIntel";
	unsigned long numbers[3] = { 0 };
	char *rest;
	bool hexadecimal;

	if (!id || !starts_with(id, vendor))
		return (struct bt_cpu_model){ 0 };
	rest = (char *)id + strlen(vendor);
	hexadecimal = *rest == '-';
	for (size_t i = 0; i < COUNT_OF(numbers) && *rest; i++)
		numbers[i] = strtoul(rest + 1, &rest, i && hexadecimal ? 16 : 10);
	return (struct bt_cpu_model){ (uint16_t)numbers[0], (uint8_t)numbers[1],
				      (uint8_t)numbers[2] };
}

static bool read_raw(struct bt_recording *recording, struct bt_error *error)
{
	const struct mapped_file *file = &recording->file;

	if (file->size >= 8 && !memcmp(file->data, "PERFILE2", 8))
		return bt_fail(error, "%s: is a perf.data, not bare packets; leave out --pt",
			       recording->summary.path);
	if (!psb_find(file->data, file->data + file->size))
		return bt_fail(error, "%s: is not an Intel PT trace: it has no PSB packet",
			       recording->summary.path);
	recording->summary.container = BT_CONTAINER_RAW;
	return trace_set_raw(&recording->trace, file_reader(file)) ||
	       bt_fail(error, "out of memory");
}

static void summarise_trace(struct bt_summary *summary, const struct pt_trace *trace)
{
	summary->source = BT_SOURCE_PT;
	summary->has_time = trace->clock.converts;
	summary->has_cycles = trace->has_cycles;
	summary->has_prediction = summary->has_speculation = summary->has_transactions = false;
	summary->per_cpu = trace->per_cpu;
	summary->snapshot = trace->snapshot;
	summary->many_threads = trace->per_cpu || trace->streams.count > 1;
	summary->stream_count = (uint32_t)trace->streams.count;
	summary->trace_bytes = trace->bytes;
}

static bool read_recording(struct bt_recording *recording, const struct bt_open_options *options,
			   struct bt_error *error)
{
	struct bt_summary *summary = &recording->summary;
	struct pt_trace *trace = &recording->trace;
	struct stat status;

	if (!recording->file.size)
		return bt_fail(error, "%s: is empty", summary->path);
	if (options->symfs && (stat(options->symfs, &status) || !S_ISDIR(status.st_mode)))
		return bt_fail(error, "%s: is not a folder, as --symfs needs", options->symfs);
	if (options->raw_pt ? !read_raw(recording, error)
			    : !container_open(&recording->container, file_reader(&recording->file),
					      summary->path, &recording->warnings, error) ||
				      !recording_scan(recording, error))
		return false;
	for (size_t i = 0; i < options->code_count; i++)
		if (!add_code(recording, &options->code[i], error))
			return false;
	vec_each(stream, &trace->streams)
		timeline_mention(&recording->timeline,
				 (struct bt_thread){ .pid = stream->tid, .tid = stream->tid });
	if (recording->timeline.failure)
		return bt_fail(error, "%s: %s", summary->path, recording->timeline.failure);
	summary->cpu = options->cpu.family ? options->cpu
					   : recorded_cpu(recording->container.header.cpu_id);
	trace_set_cpu(trace, summary->cpu);
	trace->timeline = &recording->timeline;
	if (trace->streams.count)
		summarise_trace(summary, trace);
	summary->thread_count = (uint32_t)recording->timeline.threads.count;
	summary->warnings = recording->warnings.texts;
	summary->warning_count = recording->warnings.count;
	return true;
}

struct bt_recording *recording_adopt(struct mapped_file file, const char *name,
				     const struct bt_open_options *options, struct bt_error *error)
{
	struct bt_recording *recording = calloc(1, sizeof(*recording));
	const char *symfs;

	if (!recording) {
		file_unmap(&file);
		bt_fail(error, "out of memory");
		return NULL;
	}
	recording->file = file;
	recording->summary.path = arena_printf(&recording->arena, "%s", name);
	symfs = options->symfs ? arena_printf(&recording->arena, "%s", options->symfs) : NULL;
	binary_store_init(&recording->binaries, symfs);
	if (recording->summary.path ? read_recording(recording, options, error)
				    : bt_fail(error, "out of memory"))
		return recording;
	bt_recording_close(recording);
	return NULL;
}

struct bt_recording *bt_recording_open(const char *path, const struct bt_open_options *options,
				       struct bt_error *error)
{
	static const struct bt_open_options defaults;
	struct mapped_file file;

	if (!options)
		options = &defaults;
	if (!file_map_input(&file, path, options->raw_pt ? NULL : "PERFILE2", error))
		return NULL;
	return recording_adopt(file, strcmp(path, "-") ? path : "standard input", options, error);
}

void bt_recording_close(struct bt_recording *recording)
{
	if (!recording)
		return;
	vec_free(&recording->samples);
	trace_free(&recording->trace);
	timeline_free(&recording->timeline);
	binary_store_free(&recording->binaries);
	container_close(&recording->container);
	file_unmap(&recording->file);
	arena_free(&recording->arena);
	free(recording);
}

const char *bt_recording_stale_file(const struct bt_recording *recording)
{
	if (file_was_overwritten(&recording->file, recording->summary.path))
		return recording->summary.path;
	return binary_store_stale_file(&recording->binaries);
}

const struct bt_summary *bt_recording_summary(const struct bt_recording *recording)
{
	return &recording->summary;
}

bool bt_recording_binary(const struct bt_recording *recording, size_t index,
			 struct bt_binary_status *status)
{
	if (index >= recording->binaries.all.count)
		return false;
	*status = recording->binaries.all.items[index]->status;
	return true;
}
