#include "capture/common/records.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <support/record_builder.h>
#include <support/util.h>

_Static_assert(sizeof(((struct file_build_id *)NULL)->bytes) == BT_PERF_BUILD_ID_MAX,
	       "an MMAP2 has room for exactly that");

void record_begin(struct record *record, uint32_t type, uint16_t misc)
{
	record_builder_begin(record, sizeof(*record), type, misc);
}

/* Continues a record. It cannot overflow, because struct record has room for every caller's. */
#define BUILDER_OF(record) (&(struct record_builder){ (void *)(record), sizeof(*(record)), false })

void record_put_u64(struct record *record, uint64_t value)
{
	record_builder_put_u64(BUILDER_OF(record), value);
}

void record_put_pair(struct record *record, uint32_t first, uint32_t second)
{
	record_builder_put_pair(BUILDER_OF(record), first, second);
}

void record_put_name(struct record *record, const char *name)
{
	record_builder_put_string(BUILDER_OF(record), name, strnlen(name, PATH_MAX - 1));
}

/* A different inode on a different device may be the same file, seen through an overlay. */
static bool was_replaced(const struct record_mapping *mapping)
{
	struct stat now;

	return !mapping->is_vouched_for && stat(mapping->name, &now) == 0 &&
	       now.st_dev == mapping->range.device && now.st_ino != mapping->range.inode;
}

void record_put_mapping(struct record *record, const struct record_mapping *mapping,
			const struct file_build_id *id)
{
	char name[PATH_MAX];

	/* The kernel's " (deleted)" suffix keeps readers from using the path's new file. */
	snprintf(name, sizeof(name), "%s%s", mapping->name[0] ? mapping->name : "//anon",
		 was_replaced(mapping) ? " (deleted)" : "");
	record_put_u64(record, mapping->range.start);
	record_put_u64(record, mapping->range.size);
	record_put_u64(record, mapping->range.file_offset);
	if (id && id->size) {
		record_builder_put_build_id(BUILDER_OF(record), id->bytes, id->size);
	} else {
		record_put_pair(record, major(mapping->range.device), minor(mapping->range.device));
		record_put_u64(record, mapping->range.inode);
		record_put_u64(record, 0); /* the inode's generation */
	}
	record_put_pair(record, mapping->range.protection, MAP_PRIVATE);
	record_put_name(record, name);
}

/* Calls elf_end on `elf`, which may be NULL. */
static struct file_build_id build_id_of_elf(Elf *elf)
{
	struct file_build_id id = { 0 };
	const void *bytes = NULL;
	const ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	if (size > 0) {
		id.size = (uint8_t)MIN((size_t)size, sizeof(id.bytes));
		memcpy(id.bytes, bytes, id.size);
	}
	elf_end(elf);
	return id;
}

struct file_build_id record_build_id_of_file(const char *path, uint64_t inode)
{
	struct stat status;
	/* Opening a device can have effects. */
	const bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
	AUTO_CLOSE const int fd = is_file ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

	if (fd < 0 || fstat(fd, &status) != 0 || status.st_ino != inode)
		return (struct file_build_id){ 0 };
	elf_version(EV_CURRENT);
	return build_id_of_elf(elf_begin(fd, ELF_C_READ, NULL));
}

struct file_build_id record_build_id_of_vdso(void)
{
	Elf64_Ehdr *image = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!image)
		return (struct file_build_id){ 0 };
	elf_version(EV_CURRENT);
	return build_id_of_elf(
		elf_memory((char *)image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)));
}

bool record_write(struct bt_writer *writer, const struct perf_event_header *header,
		  struct bt_error *error)
{
	return bt_writer_add_record(writer, header->type, header->misc, header + 1,
				    header->size - sizeof(*header), error);
}

bool record_write_pt_info(struct bt_writer *writer, const uint64_t values[BT_PERF_PT_INFO_COUNT],
			  struct bt_error *error)
{
	const uint32_t one_pmu[] = { 1, (uint32_t)values[BT_PERF_PT_PMU_TYPE] };
	struct {
		struct bt_perf_auxtrace_info info;
		uint64_t values[BT_PERF_PT_INFO_COUNT];
	} body = { .info.type = BT_PERF_AUXTRACE_INTEL_PT };

	memcpy(body.values, values, sizeof(body.values));
	body.values[BT_PERF_PT_TSC_BIT] = PT_CONFIG_TSC;
	body.values[BT_PERF_PT_NORETCOMP_BIT] = PT_CONFIG_NORETCOMP;
	body.values[BT_PERF_PT_MTC_BIT] = PT_CONFIG_MTC;
	body.values[BT_PERF_PT_MTC_FREQ_BITS] = PT_CONFIG_MTC_PERIOD;
	body.values[BT_PERF_PT_CYC_BIT] = PT_CONFIG_CYC;
	return bt_writer_add_record(writer, BT_PERF_RECORD_AUXTRACE_INFO, 0, &body, sizeof(body),
				    error) &&
	       bt_writer_add_feature(writer, BT_PERF_FEATURE_PMU_MAPPINGS, one_pmu, sizeof(one_pmu),
				     error) &&
	       bt_writer_add_string(writer, BT_PERF_FEATURE_PMU_MAPPINGS, "intel_pt", error);
}
