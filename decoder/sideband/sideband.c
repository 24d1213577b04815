#include "decoder/sideband/sideband.h"

#include "decoder/image/archive.h"
#include "decoder/sideband/copied_text.h"

#include <support/util.h>

#include <inttypes.h>

struct sideband_record {
	uint64_t sideband_time;
	size_t order;
	struct perf_origin origin;
	uint64_t offset;
	const uint8_t *body;
	uint16_t size;
	uint16_t misc;
	uint8_t type;
};

bool is_sideband(const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return true;
	default:
		return false;
	}
}

bool sideband_add(struct sideband *sideband, const struct perf_record *record,
		  struct perf_origin origin, uint64_t sideband_time)
{
	return vec_push(&sideband->records,
			(struct sideband_record){ sideband_time, sideband->records.count, origin,
						  record->offset, record->body.at,
						  (uint16_t)record->body.left, record->misc,
						  (uint8_t)record->type });
}

static int by_sideband_time(const void *left, const void *right)
{
	const struct sideband_record *a = left, *b = right;

	return a->sideband_time != b->sideband_time ? COMPARE(a->sideband_time, b->sideband_time)
						    : COMPARE(a->order, b->order);
}

static struct bt_thread read_thread(struct reader *body)
{
	const int32_t pid = read_i32(body);

	return (struct bt_thread){ .pid = pid, .tid = read_i32(body) };
}

static int by_jit_time(const void *left, const void *right)
{
	const struct jit_mapping *a = left, *b = right;

	return a->sideband_time != b->sideband_time ? COMPARE(a->sideband_time, b->sideband_time)
						    : COMPARE(a->mapping.offset, b->mapping.offset);
}

static void read_jitdump(struct sideband *sideband, const struct perf_mmap *mmap,
			 uint64_t sideband_time)
{
	jit_mappings *jit = &sideband->jit;
	struct bt_error problem;

	if (map_get(&sideband->jit_processes, (uint32_t)mmap->pid, 0))
		return;
	if (jit_read_dump(jit, sideband->binaries, mmap, sideband_time, &sideband->jit_clock,
			  sideband->warnings, &problem))
		timeline_check_allocation(
			sideband->timeline,
			map_put(&sideband->jit_processes, (uint32_t)mmap->pid, 0, true));
	else if (bt_error_code_of(&problem) == BT_ERROR_NO_MEMORY)
		timeline_check_allocation(sideband->timeline, false);
	else
		warn(sideband->warnings, "its JIT code is missing: %.200s", problem.message);
	if (jit->count > sideband->next_jit)
		qsort(jit->items + sideband->next_jit, jit->count - sideband->next_jit,
		      sizeof(*jit->items), by_jit_time);
}

static void apply_jit(struct sideband *sideband, uint64_t until)
{
	for (; sideband->next_jit < sideband->jit.count &&
	       sideband->jit.items[sideband->next_jit].sideband_time <= until;
	     sideband->next_jit++) {
		const struct jit_mapping *piece = &sideband->jit.items[sideband->next_jit];

		timeline_map(sideband->timeline, piece->sideband_time, piece->who, piece->mapping);
	}
}

static struct mapping mapping_of(const struct sideband *sideband, struct perf_mmap mmap)
{
	static const char kernel[] = "[kernel.kallsyms]";
	const char *anchor = starts_with(mmap.path, kernel) ? mmap.path + strlen(kernel) : NULL;
	struct mapping mapping = { mmap.address,
				   mmap.address + MIN(mmap.size, UINT64_MAX - mmap.address),
				   mmap.offset, .is_anonymous = finder_names_memory(mmap.path),
				   .may_be_copy = !sideband->reports_copies &&
						  may_hold_copied_text(mmap.path) };

	if (anchor)
		mmap.path = kernel;
	if (!mmap.id.size)
		mmap.id = header_build_id(sideband->header, mmap.path);
	/* perf's --buildid-mmap gives the vDSO no id. A 32-bit process has a different vDSO. */
	if (!mmap.id.size && !strcmp(mmap.path, "[vdso]") && mmap.address > UINT32_MAX &&
	    header_is_of_running_kernel(sideband->header))
		mmap.id = finder_own_vdso_id(&sideband->binaries->finder);
	mapping.binary = mapping.is_anonymous ? jit_names_of(sideband->binaries, mmap.pid) : NULL;
	if (!mapping.binary)
		mapping.binary = binary_store_intern(sideband->binaries, mmap.path, &mmap.id);
	if (mapping.binary && !mapping.binary->mapped.size && !sideband->maps_pages)
		mapping.binary->mapped = (struct file_range){ mmap.offset, mmap.size };
	/* Old perf maps the kernel from address 0, over every process. */
	if (mmap.pid == BT_NO_ID && mapping.start < mmap.offset && mmap.offset < mapping.end)
		mapping.start = mmap.offset;
	if (anchor) {
		sideband->timeline->kernel = mapping;
		sideband->timeline->kernel_anchor = *anchor ? anchor : "_text";
	}
	return mapping;
}

/*
 * Warns if a path had several inodes. perf keeps one build id for each path, so some of the code
 * would be read from the wrong file.
 */
static void notice_replacement(struct sideband *sideband, struct binary *binary,
			       const struct perf_mmap *mmap)
{
	if (!mmap->inode || !finder_names_file(mmap->path) || strstr(mmap->path, " (deleted)"))
		return;
	if (binary->inode && binary->inode != mmap->inode)
		warn(sideband->warnings,
		     "several files had the path %.100s, and all are read as one; perf record --buildid-mmap tells them apart",
		     mmap->path);
	binary->inode = mmap->inode;
}

static bool apply_mmap(const struct sideband_record *record, struct sideband *sideband)
{
	const struct perf_record whole = { .type = record->type,
					   .misc = record->misc,
					   .body = reader_of(record->body, record->size) };
	struct perf_mmap mmap;
	struct mapping mapping;

	if (!mmap_parse(&whole, &mmap))
		return false;
	if (is_jitdump(&mmap)) {
		read_jitdump(sideband, &mmap, record->sideband_time);
		return true;
	}
	mapping = mapping_of(sideband, mmap);
	/*
	 * A JIT compiler makes memory executable after writing to it. That must not hide its code.
	 */
	if (mapping.is_anonymous && map_get(&sideband->jit_processes, (uint32_t)mmap.pid, 0))
		return true;
	if (mapping.binary)
		notice_replacement(sideband, mapping.binary, &mmap);
	if (!mapping.binary || (mmap.pid != BT_NO_ID && !mapping.may_be_copy &&
				!archive_resolve(&mapping, mmap.inode)))
		timeline_check_allocation(sideband->timeline, false);
	else if (mapping.start < mapping.end)
		timeline_map(sideband->timeline, record->sideband_time,
			     (struct bt_thread){ .pid = mmap.pid, .tid = mmap.tid }, mapping);
	return true;
}

static bool apply_fork(const struct sideband_record *record, struct timeline *timeline)
{
	struct reader body = reader_of(record->body, record->size);
	struct bt_thread child = { 0 }, parent = { 0 };

	child.pid = read_i32(&body);
	parent.pid = read_i32(&body);
	child.tid = read_i32(&body);
	parent.tid = read_i32(&body);
	if (body.failed)
		return false;
	/* perf synthesizes such a FORK for a thread that already ran. Its mappings follow. */
	if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
		timeline_mention(timeline, child);
	else
		timeline_fork(timeline, record->sideband_time, child, parent);
	return true;
}

static bool apply_comm(const struct sideband_record *record, struct timeline *timeline)
{
	struct reader body = reader_of(record->body, record->size);
	const struct bt_thread who = read_thread(&body);
	const char *comm = read_string(&body);

	if (body.failed)
		return false;
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		timeline_exec(timeline, record->sideband_time, who);
	timeline_name(timeline, record->sideband_time, who, comm);
	return true;
}

static bool apply_switch(const struct sideband_record *record, struct timeline *timeline)
{
	struct reader body = reader_of(record->body, record->size);
	struct bt_thread next = { .pid = record->origin.pid, .tid = record->origin.tid };
	const bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (record->type == PERF_RECORD_ITRACE_START ||
	    (out && record->type == PERF_RECORD_SWITCH_CPU_WIDE)) {
		/* A CPU's first switch out is the only record of the thread that ran before it. */
		if (out)
			timeline_switch(timeline, record->sideband_time, record->origin.cpu, next);
		next = read_thread(&body);
	} else if (out) {
		next = (struct bt_thread){ .pid = BT_NO_ID, .tid = BT_NO_ID };
	}
	if (body.failed)
		return false;
	timeline_mention(timeline, next);
	timeline_switch(timeline, record->sideband_time, record->origin.cpu, next);
	return true;
}

void sideband_apply(struct sideband *sideband)
{
	struct timeline *timeline = sideband->timeline;
	vec_sort(&sideband->records, by_sideband_time);
	vec_each(record, &sideband->records) {
		bool whole;

		apply_jit(sideband, record->sideband_time);
		if (timeline->out_of_memory)
			return;
		if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
			whole = apply_mmap(record, sideband);
		else if (record->type == PERF_RECORD_FORK)
			whole = apply_fork(record, timeline);
		else if (record->type == PERF_RECORD_COMM)
			whole = apply_comm(record, timeline);
		else
			whole = apply_switch(record, timeline);
		if (!whole)
			warn(sideband->warnings,
			     "the sideband record at offset %#" PRIx64 " is damaged, and left out",
			     record->offset);
	}
	apply_jit(sideband, LAST_SIDEBAND_TIME);
}

void sideband_free(struct sideband *sideband)
{
	vec_free(&sideband->records);
	vec_free(&sideband->jit);
	map_free(&sideband->jit_processes);
}
