#include "capture/pmu/synthesize.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <support/util.h>

#include "capture/common/records.h"

bool pmu_list_threads(pid_t pid, pmu_threads *threads)
{
	char path[PATH_MAX];
	bool fits = true;
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	folder = opendir(path);
	if (!folder)
		return errno == ENOENT || errno == ESRCH;
	for (const struct dirent *entry; fits && (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			fits = vec_push(threads, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
	return fits;
}

static void finish(struct record_log *log, struct record *record,
		   const struct pmu_sample_id *sample_id)
{
	record_put_pair(record, sample_id->pid, sample_id->tid);
	record_put_u64(record, sample_id->time);
	record_put_u64(record, sample_id->cpu);
	record_put_u64(record, sample_id->id);
	record_log_add(log, &record->header, sample_id->time);
}

static struct file_build_id build_id_of(const struct record_mapping *mapping, uint32_t tid)
{
	struct file_build_id id = { 0 };
	char path[PATH_MAX];

	/* A 32-bit process has a different vDSO from ours. */
	if (!strcmp(mapping->name, "[vdso]") && mapping->range.start > UINT32_MAX)
		return record_build_id_of_vdso();
	if (!mapping->range.inode)
		return id;
	id = record_build_id_of_file(mapping->name, mapping->range.inode);
	if (id.size)
		return id;
	snprintf(path, sizeof(path), "/proc/%u/root%s", tid, mapping->name);
	return record_build_id_of_file(path, mapping->range.inode);
}

static void add_mapping(struct record_log *log, const struct record_mapping *mapping,
			const struct pmu_sample_id *sample_id)
{
	const struct file_build_id id = build_id_of(mapping, sample_id->tid);
	struct record record;

	record_begin(&record, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
	record_put_pair(&record, sample_id->pid, sample_id->tid);
	record_put_mapping(&record, mapping, &id);
	finish(log, &record, sample_id);
}

void synthesize_build_id(struct record_log *log, const struct perf_event_header *record,
			 const struct pmu_sample_id *sample_id)
{
	const struct pmu_mapping_record *given = (const void *)record;
	const struct mapped_range range = { given->start,       given->size,
					    given->file_offset, makedev(given->major, given->minor),
					    given->inode,       given->protection };

	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		record_log_add(log, record, sample_id->time);
	else
		add_mapping(log, &(struct record_mapping){ range, given->name, false }, sample_id);
}

/* Parses a number, and skips the separator after it. */
static uint64_t next_number(char **at, int base)
{
	const uint64_t number = strtoull(*at, at, base);

	*at += **at != '\0';
	return number;
}

/* Parses "START-END rwxp OFFSET MAJOR:MINOR INODE NAME". Returns false unless it is executable. */
static bool parse_mapping(char *line, struct record_mapping *mapping)
{
	unsigned major;

	line[strcspn(line, "\n")] = '\0';
	mapping->range.start = next_number(&line, 16);
	mapping->range.size = next_number(&line, 16) - mapping->range.start;
	if (strlen(line) < strlen("rwxp") || line[2] != 'x')
		return false;
	mapping->range.protection =
		PROT_EXEC | (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0);
	line += strlen("rwxp");
	mapping->range.file_offset = next_number(&line, 16);
	major = (unsigned)next_number(&line, 16);
	mapping->range.device = makedev(major, (unsigned)next_number(&line, 16));
	mapping->range.inode = next_number(&line, 10);
	mapping->name = line + strspn(line, " ");
	return true;
}

static bool synthesize_mappings(struct record_log *log, const struct pmu_sample_id *sample_id)
{
	char path[PATH_MAX], *line = NULL;
	struct record_mapping mapping = { 0 };
	size_t capacity = 0;
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/maps", sample_id->pid, sample_id->tid);
	file = fopen(path, "re");
	if (!file) {
		log->is_out_of_memory |= errno == ENOMEM;
		return false;
	}
	while (getline(&line, &capacity, file) > 0) {
		if (!parse_mapping(line, &mapping))
			continue;
		add_mapping(log, &mapping, sample_id);
		found = true;
	}
	log->is_out_of_memory |= !feof(file) && errno == ENOMEM;
	free(line);
	fclose(file);
	return found;
}

static void synthesize_comm(struct record_log *log, const struct pmu_sample_id *sample_id)
{
	char name[PROC_MAX_LINE];
	struct record record;

	if (!proc_read_line(name, "/proc/%u/task/%u/comm", sample_id->pid, sample_id->tid))
		return;
	record_begin(&record, PERF_RECORD_COMM, 0);
	record_put_pair(&record, sample_id->pid, sample_id->tid);
	record_put_name(&record, name);
	finish(log, &record, sample_id);
}

bool synthesize_process(struct record_log *log, pid_t pid, uint64_t time)
{
	struct pmu_sample_id sample_id = { .pid = (uint32_t)pid, .time = time, .id = 1 };
	pmu_threads threads = { 0 };
	bool mapped = false;

	if (!pmu_list_threads(pid, &threads))
		log->is_out_of_memory |= errno == ENOMEM;
	vec_each(tid, &threads) {
		sample_id.tid = (uint32_t)*tid;
		synthesize_comm(log, &sample_id);
		/* A main thread that has exited shows no mappings. */
		mapped = mapped || synthesize_mappings(log, &sample_id);
	}
	vec_free(&threads);
	return mapped;
}
