/* Opens and closes recordings: detects the kind of input, and runs the steps that read it. */
#include "decoder/recording/recording.h"

#include "decoder/recording/hybrid_cores.h"

#include <support/util.h>

#include <limits.h>
#include <stdio.h>

enum {
	PAGE_SIZE = 4096
};

static bool map_elf(struct timeline *timeline, struct binary *binary,
		    const struct bt_code_file *code)
{
	uint64_t lowest = UINT64_MAX;

	vec_each(segment, &binary->file.segments)
		lowest = MIN(lowest, segment->address);
	/* A base address from /proc/PID/maps is the start of the segment's page. */
	if (code->address % PAGE_SIZE == 0)
		lowest -= lowest % PAGE_SIZE;
	return space_map_elf(&timeline->shared, binary,
			     code->has_address ? code->address - lowest : 0);
}

static bool add_code(struct bt_recording *recording, const struct bt_code_file *code,
		     struct bt_error *error)
{
	struct binary *binary =
		binary_store_open(recording->binaries, code->path, code->is_elf, error);
	struct mapping whole;

	if (!binary)
		return false;
	whole = (struct mapping){ code->address, code->address + binary->file.file.size, 0,
				  .binary = binary };
	if (code->is_elf ? !elf_file_has_code(&binary->file) : whole.start >= whole.end)
		return bt_fail(error, "%s: holds no code", code->path);
	if (code->is_elf ? map_elf(&recording->timeline, binary, code)
			 : space_map(&recording->timeline.shared, whole))
		return true;
	return bt_fail_no_memory(error);
}

/*
 * Parses perf's "GenuineIntel,6,85,4", or the form with hyphens and a hexadecimal model that its
 * event tables use.
 */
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
	for (size_t i = 0; i < ARRAY_SIZE(numbers) && *rest; i++)
		numbers[i] = strtoul(rest + 1, &rest, i && hexadecimal ? 16 : 10);
	return (struct bt_cpu_model){ (uint16_t)numbers[0], (uint8_t)numbers[1],
				      (uint8_t)numbers[2] };
}

static bool is_perf_data(const uint8_t *bytes, size_t size)
{
	struct reader start = reader_of(bytes, size);

	return read_u64(&start) == BT_PERF_MAGIC;
}

static bool read_container(struct bt_recording *recording, struct bt_error *error)
{
	struct perf_container *container = &recording->container;
	struct bt_summary *summary = &recording->summary;

	if (!container_open(container, file_reader(&recording->file), summary->path,
			    &recording->warnings, error))
		return false;
	if (summary->container == BT_CONTAINER_DIRECTORY &&
	    !container_add_parts(container, summary->path, &recording->warnings, error))
		return false;
	if (container->pipe_form)
		summary->container = BT_CONTAINER_PIPE;
	return recording_scan(recording, error);
}

static bool read_raw(struct bt_recording *recording, struct bt_error *error)
{
	const struct mapped_file *file = &recording->file;

	if (is_perf_data(file->data, file->size))
		return bt_fail(error, "%s: is a perf.data, not bare packets; leave out --pt",
			       recording->summary.path);
	if (!psb_find(file->data, file->data + file->size))
		return bt_fail(error, "%s: is not an Intel PT trace: it has no PSB packet",
			       recording->summary.path);
	return trace_set_raw(&recording->trace, file_reader(file)) || bt_fail_no_memory(error);
}

static void summarise_trace(struct bt_summary *summary, const struct pt_trace *trace)
{
	summary->source = BT_SOURCE_PT;
	summary->has_time = trace->clock.converts;
	summary->has_cycles = trace->has_cycles;
	summary->lacks_branches = trace->lacks_branches;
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
	if (!(summary->container == BT_CONTAINER_RAW ? read_raw : read_container)(recording, error))
		return false;

	vec_each(stream, &trace->streams)
		timeline_mention(&recording->timeline,
				 (struct bt_thread){ .pid = stream->tid, .tid = stream->tid });
	if (!timeline_finish(&recording->timeline, error))
		return bt_fail_as(error, bt_error_code_of(error), "%s: %s", summary->path,
				  error->message);
	if (recording->timeline.generations.copied)
		warn(&recording->warnings,
		     "anonymous memory replaced text of %.100s, and is assumed to hold a copy of it, as after a move to huge pages",
		     base_name(recording->timeline.generations.copied->status.recorded_path));
	recording->timeline.shared.initial_stacks =
		recording->container.header.recorded.initial_stacks;
	summary->cpu = options->cpu.family ? options->cpu
					   : recorded_cpu(recording->container.header.cpu_id);
	trace_set_cpu(trace, summary->cpu);
	trace->timeline = &recording->timeline;
	if (trace->streams.count)
		summarise_trace(summary, trace);
	if (!recording_find_kernel(recording, options, error))
		return false;
	for (size_t i = 0; i < options->code_count; i++)
		if (!add_code(recording, &options->code[i], error))
			return false;
	cores_summarise(recording);
	summary->thread_count = (uint32_t)recording->timeline.threads.count;
	summary->warnings = recording->warnings.texts;
	summary->warning_count = recording->warnings.count;
	return bt_recording_check(recording, error);
}

struct bt_recording *recording_adopt(struct mapped_file file, const char *name,
				     enum bt_container container,
				     const struct bt_open_options *options, struct bt_error *error)
{
	struct bt_recording *recording = calloc(1, sizeof(*recording));

	if (!recording) {
		file_unmap(&file);
		bt_fail_no_memory(error);
		return NULL;
	}
	recording->file = file;
	recording->summary.container = container;
	recording->summary.path = arena_printf(&recording->arena, "%s", name);
	recording->binaries = options->sibling ? binary_store_hold(options->sibling->binaries)
					       : binary_store_new(options->symfs);
	if (recording->summary.path && recording->binaries
		    ? read_recording(recording, options, error)
		    : bt_fail_no_memory(error))
		return recording;
	bt_recording_close(recording);
	return NULL;
}

static bool may_be_recording(const uint8_t *bytes, size_t size)
{
	return is_perf_data(bytes, size) || may_be_script(bytes, size);
}

struct bt_recording *bt_recording_open(const char *path, const struct bt_open_options *options,
				       struct bt_error *error)
{
	static const struct bt_open_options defaults;
	const char *name = options && options->name ? options->name
			   : strcmp(path, "-")      ? path
						    : "standard input";
	struct bt_recording *recording;
	struct mapped_file file;
	char main_file[PATH_MAX];

	if (!options)
		options = &defaults;
	/* perf record --threads and --kcore make a folder. */
	snprintf(main_file, sizeof(main_file), "%s/data", path);
	if (!options->raw_pt && !access(main_file, F_OK))
		return file_map(&file, main_file, error)
			       ? recording_adopt(file, name, BT_CONTAINER_DIRECTORY, options, error)
			       : NULL;
	if (!file_map_input(&file, path, options->raw_pt ? NULL : may_be_recording, error))
		return NULL;
	if (options->raw_pt || !file.size || is_perf_data(file.data, file.size) ||
	    !may_be_script(file.data, file.size))
		return recording_adopt(file, name,
				       options->raw_pt ? BT_CONTAINER_RAW : BT_CONTAINER_FILE,
				       options, error);
	recording = recording_from_script(file_reader(&file), name, options, error);
	file_unmap(&file);
	return recording;
}

static void release(struct bt_recording *recording)
{
	vec_free(&recording->samples);
	trace_free(&recording->trace);
	timeline_free(&recording->timeline);
	binary_store_release(recording->binaries);
	container_close(&recording->container);
	file_unmap(&recording->file);
	arena_free(&recording->arena);
	free(recording);
}

void bt_recording_close(struct bt_recording *recording)
{
	if (!recording)
		return;
	vec_each(member, &recording->members)
		release(*member);
	vec_free(&recording->members);
	free(recording->threads);
	release(recording);
}

const char *bt_recording_stale_file(const struct bt_recording *recording)
{
	const struct bt_recording *member;

	for (size_t i = 0; (member = bt_recording_member(recording, i)); i++)
		if (file_was_overwritten(&member->file, member->summary.path))
			return member->summary.path;
	return binary_store_stale_file(recording->binaries);
}

bool bt_recording_check(const struct bt_recording *recording, struct bt_error *error)
{
	return binary_store_check(recording->binaries, error);
}

const struct bt_summary *bt_recording_summary(const struct bt_recording *recording)
{
	return &recording->summary;
}

bool bt_recording_offer(struct bt_recording *recording, const char *path)
{
	return binary_store_offer(recording->binaries, path);
}

bool bt_recording_binary(const struct bt_recording *recording, size_t index,
			 struct bt_binary_status *status)
{
	if (index >= recording->binaries->all.count)
		return false;
	*status = recording->binaries->all.items[index]->status;
	return true;
}
