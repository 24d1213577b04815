#include "capture/pmu/save.h"

#include <cpuid.h>
#include <stdio.h>
#include <sys/utsname.h>

#include <support/util.h>

#include "capture/common/records.h"

enum {
	SWITCHES_OF_TRACED_THREADS = 2, /* perf's name for PERF_RECORD_SWITCH */
};

static bool write_events(const struct pmu_source *source, struct bt_writer *writer,
			 struct bt_error *error)
{
	for (uint64_t id = 1; id <= source->event_count; id++) {
		struct pmu_event event = source->events[id - 1];

		/* An older perf refuses a file with a flag that it does not know. */
		event.attr.inherit_thread = 0;
		if (!bt_writer_add_event(writer, &event.attr, &id, 1, event.name, error))
			return false;
	}
	return true;
}

/* Decoders need the CPU model to know which errata to work around. */
static bool write_cpu_id(struct bt_writer *writer, struct bt_error *error)
{
	unsigned vendor[3], signature, unused, family, model;
	char text[64];

	__cpuid(0, unused, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, signature, unused, unused, unused);
	family = signature >> 8 & 0xf;
	model = (signature >> 4 & 0xf) | (family >= 6 ? signature >> 12 & 0xf0 : 0);
	family += family == 0xf ? signature >> 20 & 0xff : 0;
	snprintf(text, sizeof(text), "%.12s,%u,%u,%u", (const char *)vendor, family, model,
		 signature & 0xf);
	return bt_writer_add_string(writer, BT_PERF_FEATURE_CPUID, text, error);
}

static bool write_system(struct bt_writer *writer, struct bt_error *error)
{
	struct utsname system = { 0 };

	uname(&system);
	return bt_writer_add_string(writer, BT_PERF_FEATURE_HOSTNAME, system.nodename, error) &&
	       bt_writer_add_string(writer, BT_PERF_FEATURE_OSRELEASE, system.release, error) &&
	       bt_writer_add_string(writer, BT_PERF_FEATURE_ARCH, "x86_64", error);
}

static bool write_cores(const struct pmu_source *source, struct bt_writer *writer,
			struct bt_error *error)
{
	const enum bt_perf_feature feature = BT_PERF_FEATURE_HYBRID_TOPOLOGY;
	const uint32_t count = (uint32_t)source->core_count;
	bool written =
		!count || bt_writer_add_feature(writer, feature, &count, sizeof(count), error);

	for (size_t i = 0; written && i < count; i++)
		written = bt_writer_add_string(writer, feature, source->cores[i].name, error) &&
			  bt_writer_add_string(writer, feature, source->cores[i].cpus, error);
	return written;
}

static bool write_pt_info(const struct pmu_save *save, struct bt_writer *writer,
			  struct bt_error *error)
{
	const struct pmu_source *source = &save->events->source;
	const struct ring_clock *clock = &save->snapshots[0].clock;
	const uint64_t values[BT_PERF_PT_INFO_COUNT] = {
		[BT_PERF_PT_PMU_TYPE] = source->events[0].attr.type,
		[BT_PERF_PT_TIME_SHIFT] = clock->shift,
		[BT_PERF_PT_TIME_MULT] = clock->multiplier,
		[BT_PERF_PT_TIME_ZERO] = clock->zero,
		[BT_PERF_PT_CAP_USER_TIME_ZERO] = 1,
		[BT_PERF_PT_HAVE_SCHED_SWITCH] = SWITCHES_OF_TRACED_THREADS,
		[BT_PERF_PT_SNAPSHOT_MODE] = save->events->shape.overwrites,
		[BT_PERF_PT_PER_CPU_MMAPS] = 1,
		[BT_PERF_PT_TSC_CTC_N] = source->tsc_per_ctc[0],
		[BT_PERF_PT_TSC_CTC_D] = source->tsc_per_ctc[1],
		[BT_PERF_PT_MAX_NONTURBO_RATIO] = source->nominal_ratio,
	};

	return record_write_pt_info(writer, values, error);
}

/* Returns the index of the switch-in record of the thread that was running at `time`. */
static size_t switch_in_before(const struct record_log *log, uint64_t time)
{
	size_t index = vec_rank(&log->entries, time, time);

	while (index && !record_log_is_switch_in(log, --index))
		continue;
	return index;
}

static bool write_trace(const struct pmu_save *save, uint32_t index, struct bt_writer *writer,
			struct bt_error *error)
{
	const struct pmu_cpu *cpu = &save->events->cpus.items[index];
	const struct aux_snapshot *snapshot = &save->snapshots[index];
	const struct bt_perf_auxtrace record = {
		.size = snapshot->end - snapshot->begin,
		.offset = snapshot->position + snapshot->begin,
		.reference = snapshot->tsc,
		.idx = index,
		.tid = (uint32_t)save->pid,
		.cpu = (uint32_t)cpu->number,
	};

	return !record.size ||
	       (record_log_write(&cpu->log, switch_in_before(&cpu->log, snapshot->time),
				 save->until, writer, error) &&
		bt_writer_add_auxtrace(writer, &record, snapshot->copy + snapshot->begin, error));
}

static bool write_samples(const struct pmu_save *save, const struct record_log *log,
			  struct bt_writer *writer, struct bt_error *error)
{
	const size_t tail = record_log_tail(log, save->sample_bytes);
	const size_t mapped =
		vec_rank(&log->entries, time, MAX(save->sideband->complete_since, save->since));

	return record_log_write(log, MAX(tail, mapped), save->until, writer, error);
}

static bool write_history(const struct pmu_save *save, struct bt_writer *writer,
			  struct bt_error *error)
{
	bool written = save->snapshots ? write_pt_info(save, writer, error)
				       : bt_writer_add_feature(writer, BT_PERF_FEATURE_BRANCH_STACK,
							       NULL, 0, error);

	written = written && record_log_write(save->sideband, 0, save->until, writer, error);
	for (uint32_t i = 0; written && i < save->events->cpus.count; i++)
		written = save->snapshots ? write_trace(save, i, writer, error)
					  : write_samples(save, &save->events->cpus.items[i].log,
							  writer, error);
	return written;
}

bool pmu_save(const struct pmu_save *save, int fd, struct bt_error *error)
{
	const struct pmu_source *source = &save->events->source;
	struct bt_writer *writer = bt_writer_new(fd, error);
	const bool written = writer && write_events(source, writer, error) &&
			     write_history(save, writer, error) && write_system(writer, error) &&
			     write_cpu_id(writer, error) && write_cores(source, writer, error) &&
			     bt_writer_finish(writer, error);

	bt_writer_free(writer);
	return written;
}
