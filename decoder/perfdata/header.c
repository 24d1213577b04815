#include "decoder/perfdata/header.h"

#include <support/util.h>

#include <sys/utsname.h>

enum {
	EVENT_UPDATE_NAME = 2
};

void header_add_event(struct perf_header *header, struct reader attr, struct reader ids)
{
	struct perf_event event = { 0 };

	if (attr.left < PERF_ATTR_SIZE_VER0)
		return;
	memcpy(&event.attr, attr.at, MIN(attr.left, sizeof(event.attr)));
	if (!vec_push(&header->events, event))
		header->out_of_memory = true;
	while (ids.left >= 8 && !header->out_of_memory)
		header->out_of_memory =
			!map_put(&header->event_ids, read_u64(&ids), 0, header->events.count);
}

static const char *read_feature_string(struct reader *reader)
{
	struct reader padded = read_part(reader, read_u32(reader));
	const char *text = read_string(&padded);

	return *text ? text : NULL;
}

static void add_event_names(struct perf_header *header, struct reader data)
{
	const uint32_t count = read_u32(&data);
	const uint32_t attr_size = read_u32(&data);

	for (uint32_t i = 0; i < count && i < header->events.count && !data.failed; i++) {
		uint32_t id_count;

		read_bytes(&data, attr_size);
		id_count = read_u32(&data);
		header->events.items[i].name = read_feature_string(&data);
		read_array(&data, id_count, 8);
	}
}

static void add_build_id(struct perf_header *header, uint16_t misc, struct reader body)
{
	const uint8_t *fixed = read_bytes(&body, sizeof(struct bt_perf_build_id));
	struct named_build_id named = { .path = read_string(&body) };
	struct bt_perf_build_id entry;

	if (body.failed)
		return;
	memcpy(&entry, fixed, sizeof(entry));
	named.id = build_id_of(entry.id,
			       misc & BT_PERF_MISC_BUILD_ID_SIZE ? entry.size : sizeof(entry.id));
	if (!vec_push(&header->build_ids, named) ||
	    !map_put(&header->build_id_by_path, hash_text(named.path), 0, header->build_ids.count))
		header->out_of_memory = true;
}

static void add_build_ids(struct perf_header *header, struct reader data)
{
	while (data.left) {
		const uint16_t misc = (read_u32(&data), read_u16(&data));
		const uint64_t size = read_u16(&data);

		add_build_id(header, misc,
			     read_part(&data, size - sizeof(struct perf_event_header)));
	}
}

static void add_cores(struct perf_header *header, struct reader data)
{
	for (uint32_t left = read_u32(&data); left && header->core_count < BT_MAX_CORE_KINDS;
	     left--) {
		const char *pmu = read_feature_string(&data), *cpus = read_feature_string(&data);

		if (!pmu || !cpus)
			return;
		header->cores[header->core_count++] = (struct core_kind){ pmu, cpus };
	}
}

void header_add_feature(struct perf_header *header, uint64_t feature, struct reader data)
{
	switch (feature) {
	case BT_PERF_FEATURE_BUILD_ID:
		add_build_ids(header, data);
		break;
	case BT_PERF_FEATURE_HOSTNAME:
		header->host_name = read_feature_string(&data);
		break;
	case BT_PERF_FEATURE_OSRELEASE:
		header->os_release = read_feature_string(&data);
		break;
	case BT_PERF_FEATURE_ARCH:
		header->arch = read_feature_string(&data);
		break;
	case BT_PERF_FEATURE_CPUDESC:
		header->cpu_description = read_feature_string(&data);
		break;
	case BT_PERF_FEATURE_CPUID:
		header->cpu_id = read_feature_string(&data);
		break;
	case BT_PERF_FEATURE_HYBRID_TOPOLOGY:
		add_cores(header, data);
		break;
	case BT_PERF_FEATURE_EVENT_DESC:
		add_event_names(header, data);
		break;
	default:
		header->out_of_memory |= !process_features_add(&header->recorded, feature, data);
		break;
	}
}

void header_add_record(struct perf_header *header, const struct perf_record *record)
{
	struct reader body = record->body;

	if (record->type == BT_PERF_RECORD_HEADER_ATTR) {
		struct reader size = reader_slice(body, offsetof(struct perf_event_attr, size), 4);
		const struct reader attr = read_part(&body, read_u32(&size));

		header_add_event(header, attr, body);
	} else if (record->type == BT_PERF_RECORD_HEADER_FEATURE) {
		const uint64_t feature = read_u64(&body);

		header_add_feature(header, feature, body);
	} else if (record->type == BT_PERF_RECORD_HEADER_BUILD_ID) {
		add_build_id(header, record->misc, body);
	} else if (record->type == BT_PERF_RECORD_EVENT_UPDATE &&
		   read_u64(&body) == EVENT_UPDATE_NAME) {
		const uint64_t number = map_get(&header->event_ids, read_u64(&body), 0);

		if (number)
			header->events.items[number - 1].name = read_string(&body);
	}
}

void header_free(struct perf_header *header)
{
	process_features_free(&header->recorded);
	vec_free(&header->events);
	vec_free(&header->build_ids);
	map_free(&header->event_ids);
	map_free(&header->build_id_by_path);
}

const struct perf_event *header_event_of(const struct perf_header *header,
					 const struct perf_record *record)
{
	const struct perf_event *first = header->events.items;
	/* The records that perf synthesizes have id 0, and the layout of the first event. */
	const uint64_t id = header->events.count > 1 ? record_event_id(&first->attr, record) : 0;
	const uint64_t number = id ? map_get(&header->event_ids, id, 0) : 1;

	return number ? first + number - 1 : NULL;
}

bool header_is_of_running_kernel(const struct perf_header *header)
{
	struct utsname running;

	return header->host_name && header->os_release && uname(&running) == 0 &&
	       !strcmp(header->host_name, running.nodename) &&
	       !strcmp(header->os_release, running.release);
}

struct build_id header_build_id(const struct perf_header *header, const char *path)
{
	const uint64_t number = map_get(&header->build_id_by_path, hash_text(path), 0);
	const struct named_build_id *named = number ? &header->build_ids.items[number - 1] : NULL;

	return named && !strcmp(named->path, path) ? named->id : (struct build_id){ 0 };
}
