#include "capture/pmu/source.h"

#include <linux/capability.h>
#include <stdio.h>
#include <sys/resource.h>

#include <support/util.h>

#include "capture/common/records.h"

enum {
	SAMPLES_PER_SECOND = 2000,
	BRS_EVENT = 0xc4, /* retired taken branches */
	BRS_PERIOD = 1000003,
	/* An MTC packet comes every 2^period ticks of a crystal clock of 24 to 38 MHz. */
	FINE_MTC_PERIOD = 3,
	MEDIUM_MTC_PERIOD = 6,
	COARSE_MTC_PERIOD = 9,
};

static const struct {
	const char *name;
	const char *pmu;
	const char *marker; /* a file in the PMU's sysfs folder that exists and does not hold 0 */
} kinds[PMU_KINDS] = {
	[PMU_PT_CYCLES] = { "Intel PT with cycle counts", "intel_pt", "caps/psb_cyc" },
	[PMU_PT] = { "Intel PT", "intel_pt", "type" },
	/* Zen 3 has caps/branches too, but accepts only this event, a fixed period and no types. */
	[PMU_BRS] = { "AMD branch sampling", "cpu", "events/branch-brs" },
	[PMU_LBR] = { "LBR samples", "cpu", "caps/branches" },
	[PMU_HYBRID_LBR] = { "LBR samples", "cpu_core", "caps/branches" },
};

static const char *sysfs(void)
{
	const char *path = getenv("SYSFS_PATH");

	return path ? path : "/sys";
}

static bool read_pmu_file(char line[PROC_MAX_LINE], const char *pmu, const char *file)
{
	return proc_read_line(line, "%s/bus/event_source/devices/%s/%s", sysfs(), pmu, file);
}

static uint64_t read_number(const char *pmu, const char *file, int base)
{
	char line[PROC_MAX_LINE];

	read_pmu_file(line, pmu, file);
	return strtoull(line, NULL, base);
}

long pmu_setting(const char *name, long fallback)
{
	char line[PROC_MAX_LINE];

	return proc_read_line(line, "/proc/sys/kernel/perf_event_%s", name) ? strtol(line, NULL, 10)
									    : fallback;
}

bool pmu_has_capability(unsigned number)
{
	char line[PROC_MAX_LINE];

	return proc_read_field(line, "/proc/self/status", "CapEff") &&
	       strtoull(line, NULL, 16) >> number & 1;
}

static uint64_t cpu_count(void)
{
	return (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

uint64_t pmu_lockable_per_cpu(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || pmu_has_capability(CAP_IPC_LOCK) ||
	    pmu_setting("paranoid", 0) < 0)
		return UINT64_MAX;
	return ((uint64_t)pmu_setting("mlock_kb", 0) << 10) + limit.rlim_cur / cpu_count();
}

uint64_t pmu_memory_per_cpu(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 8 /
	       cpu_count();
}

bool pmu_is_present(enum pmu_kind kind)
{
	char line[PROC_MAX_LINE];

	return read_pmu_file(line, kinds[kind].pmu, kinds[kind].marker) && *line != '0';
}

const char *pmu_name(enum pmu_kind kind)
{
	return kinds[kind].name;
}

int pmu_next_cpu(const char *list, int after)
{
	for (char *end; *list; list = end + (*end != '\0')) {
		const long first = strtol(list, &end, 10);
		const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		if (end != list && last > after && last < INT16_MAX)
			return (int)MAX(first, after + 1);
	}
	return -1;
}

static struct perf_event_attr *add_event(struct pmu_source *source, const char *pmu,
					 const char *terms, const char cpus[PROC_MAX_LINE])
{
	struct pmu_event *event = &source->events[source->event_count++];

	snprintf(event->name, sizeof(event->name), "%s/%s/u", pmu, terms);
	memcpy(event->cpus, cpus, sizeof(event->cpus));
	event->attr = (struct perf_event_attr){
		.type = (uint32_t)read_number(pmu, "type", 10),
		.size = PERF_ATTR_SIZE_VER5,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
		.disabled = 1,
		.inherit = 1,
		.inherit_thread = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.exclude_guest = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
	};
	return &event->attr;
}

/*
 * The kernel can switch threads without a new TSC packet, and then only MTC and CYC date the
 * switch. But MTC packets go on during system calls, at 13 MB/s with perf's period, and would
 * soon fill a ring that overwrites. With CYC, the times between MTC packets stay precise.
 */
static uint64_t mtc_config(bool overwrites, bool has_cycles)
{
	const uint64_t periods = read_number("intel_pt", "caps/mtc_periods", 16) & 0xffff;
	const unsigned wanted = !overwrites  ? FINE_MTC_PERIOD
				: has_cycles ? COARSE_MTC_PERIOD
					     : MEDIUM_MTC_PERIOD;
	const uint64_t no_longer = periods & ((UINT64_C(2) << wanted) - 1);
	int period;

	if (!read_number("intel_pt", "caps/mtc", 16) || !periods)
		return 0;
	period = no_longer ? 63 - __builtin_clzll(no_longer) : __builtin_ctzll(periods);
	return PT_CONFIG_MTC | (uint64_t)period << PT_CONFIG_MTC_SHIFT;
}

static void add_pt(struct pmu_source *source, const char *cpus, bool overwrites)
{
	const bool cycles = source->kind == PMU_PT_CYCLES;
	struct perf_event_attr *attr = add_event(source, "intel_pt", cycles ? "cyc" : "", cpus);
	char ratio[PROC_MAX_LINE], *colon;

	attr->config =
		PT_CONFIG_TSC | mtc_config(overwrites, cycles) | (cycles ? PT_CONFIG_CYC : 0);
	attr->sample_period = 1;
	attr->context_switch = 1;
	source->nominal_ratio = read_number("intel_pt", "max_nonturbo_ratio", 10);
	read_pmu_file(ratio, "intel_pt", "tsc_art_ratio");
	source->tsc_per_ctc[0] = strtoull(ratio, &colon, 10);
	source->tsc_per_ctc[1] = *colon ? strtoull(colon + 1, NULL, 10) : 0;
}

static struct perf_event_attr *add_sampler(struct pmu_source *source, const char *pmu,
					   const char *terms, const char *cpus)
{
	struct perf_event_attr *attr = add_event(source, pmu, terms, cpus);

	attr->sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
	return attr;
}

static void add_brs(struct pmu_source *source, const char *cpus)
{
	struct perf_event_attr *attr = add_sampler(source, "cpu", "branch-brs", cpus);

	attr->config = BRS_EVENT;
	attr->sample_period = BRS_PERIOD;
}

static void add_lbr(struct pmu_source *source, const char *pmu, const char *cpus)
{
	struct perf_event_attr *attr = add_sampler(source, pmu, "cycles", cpus);
	const long most = pmu_setting("max_sample_rate", SAMPLES_PER_SECOND);

	attr->config = PERF_COUNT_HW_CPU_CYCLES;
	if (source->kind == PMU_HYBRID_LBR)
		attr->config |= (uint64_t)attr->type << PERF_PMU_TYPE_SHIFT;
	attr->type = PERF_TYPE_HARDWARE;
	attr->freq = 1;
	attr->sample_freq = (uint64_t)MIN(most, SAMPLES_PER_SECOND);
	attr->branch_sample_type |= PERF_SAMPLE_BRANCH_TYPE_SAVE;
}

static void find_cores(struct pmu_source *source)
{
	static const char *const names[PMU_MAX_CORE_KINDS] = { "cpu_core", "cpu_atom",
							       "cpu_lowpower" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct pmu_core *core = &source->cores[source->core_count];

		core->name = names[i];
		source->core_count += read_pmu_file(core->cpus, names[i], "cpus");
	}
}

static void read_online_cpus(char list[PROC_MAX_LINE])
{
	proc_read_line(list, "%s/devices/system/cpu/online", sysfs());
}

static bool has_cpu(const struct pmu_source *source, struct bt_error *error)
{
	return pmu_next_cpu(source->events[0].cpus, -1) >= 0 ||
	       bt_fail(error, "%s lists no CPU for %s", sysfs(), source->name);
}

bool pmu_describe(enum pmu_kind kind, bool overwrites, struct pmu_source *source,
		  struct bt_error *error)
{
	char online[PROC_MAX_LINE] = "";

	*source = (struct pmu_source){ .kind = kind, .name = pmu_name(kind) };
	read_online_cpus(online);
	find_cores(source);
	if (pmu_is_pt(kind))
		add_pt(source, online, overwrites);
	else if (kind == PMU_BRS)
		add_brs(source, online);
	else if (kind == PMU_LBR)
		add_lbr(source, "cpu", online);
	for (size_t i = 0; kind == PMU_HYBRID_LBR && i < source->core_count; i++)
		add_lbr(source, source->cores[i].name, source->cores[i].cpus);
	return has_cpu(source, error);
}

bool pmu_describe_dummy(const char *name, struct pmu_source *source, struct bt_error *error)
{
	char online[PROC_MAX_LINE] = "";
	struct perf_event_attr *attr;

	*source = (struct pmu_source){ .kind = PMU_KINDS, .name = name };
	read_online_cpus(online);
	attr = add_event(source, "software", "dummy", online);
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_DUMMY;
	return has_cpu(source, error);
}

struct perf_event_attr pmu_without_sideband(struct perf_event_attr attr)
{
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.context_switch = 0;
	return attr;
}
