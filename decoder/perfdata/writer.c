/* Writes the file form of perf.data, for <btplug/writer.h>. */
#include <btplug/writer.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	FLUSH_SIZE = 1 << 18,
	RECORD_ALIGN = 8,
	NAME_ALIGN = 64,
};

/* A buffer that remembers running out of memory, so that appends need no checks. */
struct bytes {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed;
};

struct bt_writer {
	int fd;
	uint64_t flushed; /* the file offset of out */
	struct bytes out;
	struct bytes attrs; /* held back until all events are known */
	struct bytes features[BT_PERF_FEATURE_BITS];
	struct bt_perf_file_header header; /* data.offset is 0 until the first record */
	uint32_t event_count;
	uint64_t auxtrace_count;
};

/* Appends data, or zeros if it is NULL. */
static void put(struct bytes *bytes, const void *data, size_t size)
{
	if (size == 0 || bytes->failed)
		return;
	if (size > bytes->capacity - bytes->size) {
		size_t capacity = 2 * bytes->size + size;
		uint8_t *grown = realloc(bytes->data, capacity);

		bytes->failed = !grown;
		if (!grown)
			return;
		bytes->data = grown;
		bytes->capacity = capacity;
	}
	if (data)
		memcpy(bytes->data + bytes->size, data, size);
	else
		memset(bytes->data + bytes->size, 0, size);
	bytes->size += size;
}

static size_t round_up(size_t size, size_t align)
{
	return (size + align - 1) / align * align;
}

static void put_padded(struct bytes *bytes, const void *data, size_t size, size_t padded)
{
	put(bytes, data, size);
	put(bytes, NULL, padded - size);
}

static void put_u32(struct bytes *bytes, size_t value)
{
	put(bytes, &(uint32_t){ (uint32_t)value }, sizeof(uint32_t));
}

static void put_string(struct bytes *bytes, const char *text)
{
	size_t padded = round_up(strlen(text) + 1, NAME_ALIGN);

	put_u32(bytes, padded);
	put_padded(bytes, text, strlen(text), padded);
}

static bool intact(const struct bytes *bytes, struct bt_error *error)
{
	return !bytes->failed || bt_fail_no_memory(error);
}

static bool write_at(int fd, uint64_t offset, const void *data, size_t size, struct bt_error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = pwrite(fd, (const uint8_t *)data + done, size - done,
				       (off_t)(offset + done));

		if (count < 0 && errno == EINTR)
			continue;
		if (count <= 0)
			return bt_fail_os(error, count < 0 ? errno : ENOSPC,
					  "cannot write the recording");
		done += (size_t)count;
	}
	return true;
}

static uint64_t position(const struct bt_writer *writer)
{
	return writer->flushed + writer->out.size;
}

/* Writes out what is buffered, if that is at least threshold bytes. */
static bool flush(struct bt_writer *writer, size_t threshold, struct bt_error *error)
{
	if (!intact(&writer->out, error))
		return false;
	if (writer->out.size < threshold)
		return true;
	if (!write_at(writer->fd, writer->flushed, writer->out.data, writer->out.size, error))
		return false;
	writer->flushed += writer->out.size;
	writer->out.size = 0;
	return true;
}

static struct bytes *use_feature(struct bt_writer *writer, enum bt_perf_feature feature)
{
	writer->header.features[feature / 64] |= UINT64_C(1) << feature % 64;
	return &writer->features[feature];
}

/* Updates the count at the start of a list. */
static bool set_count(struct bytes *list, const void *count, size_t size, struct bt_error *error)
{
	if (!intact(list, error))
		return false;
	memcpy(list->data, count, size);
	return true;
}

static void begin_data(struct bt_writer *writer)
{
	if (writer->header.data.offset)
		return;
	writer->header.attrs = (struct bt_perf_section){ position(writer), writer->attrs.size };
	put(&writer->out, writer->attrs.data, writer->attrs.size);
	writer->header.data.offset = position(writer);
}

struct bt_writer *bt_writer_new(int fd, struct bt_error *error)
{
	struct bt_writer *writer = calloc(1, sizeof(*writer));

	if (!writer) {
		bt_fail_no_memory(error);
		return NULL;
	}
	writer->fd = fd;
	writer->header.magic = BT_PERF_MAGIC;
	writer->header.size = sizeof(writer->header);
	put(&writer->out, NULL, sizeof(writer->header));
	return writer;
}

void bt_writer_free(struct bt_writer *writer)
{
	if (!writer)
		return;
	for (size_t feature = 0; feature < BT_PERF_FEATURE_BITS; feature++)
		free(writer->features[feature].data);
	free(writer->attrs.data);
	free(writer->out.data);
	free(writer);
}

static bool describe_event(struct bt_writer *writer, const struct perf_event_attr *attr,
			   const uint64_t *ids, size_t id_count, const char *name,
			   struct bt_error *error)
{
	struct bytes *list = use_feature(writer, BT_PERF_FEATURE_EVENT_DESC);

	if (writer->event_count++ == 0) {
		put_u32(list, 0);
		put_u32(list, attr->size);
	}
	put(list, attr, attr->size);
	put_u32(list, id_count);
	put_string(list, name);
	put(list, ids, id_count * sizeof(*ids));
	return set_count(list, &writer->event_count, sizeof(writer->event_count), error);
}

bool bt_writer_add_event(struct bt_writer *writer, const struct perf_event_attr *attr,
			 const uint64_t *ids, size_t id_count, const char *name,
			 struct bt_error *error)
{
	struct bt_perf_section id_section = { position(writer), id_count * sizeof(*ids) };
	uint64_t entry_size = attr->size + sizeof(id_section);

	if (writer->header.data.offset)
		return bt_fail(error, "event %s comes after a record", name);
	if (attr->size < PERF_ATTR_SIZE_VER0 || attr->size % RECORD_ALIGN != 0 ||
	    (writer->event_count && entry_size != writer->header.attr_size))
		return bt_fail(error, "event %s has a wrong attribute size, %u", name, attr->size);
	writer->header.attr_size = entry_size;
	put(&writer->out, ids, id_section.size);
	put(&writer->attrs, attr, attr->size);
	put(&writer->attrs, &id_section, sizeof(id_section));
	return intact(&writer->attrs, error) &&
	       describe_event(writer, attr, ids, id_count, name, error);
}

static bool put_header(struct bytes *bytes, uint32_t type, uint16_t misc, size_t body_size,
		       struct bt_error *error)
{
	struct perf_event_header header = { type, misc, (uint16_t)(sizeof(header) + body_size) };

	if (body_size > UINT16_MAX - sizeof(header))
		return bt_fail(error, "a record of %zu bytes is too long for perf.data", body_size);
	put(bytes, &header, sizeof(header));
	return true;
}

bool bt_writer_add_record(struct bt_writer *writer, uint32_t type, uint16_t misc, const void *body,
			  size_t size, struct bt_error *error)
{
	size_t padded = round_up(size, RECORD_ALIGN);

	begin_data(writer);
	if (!put_header(&writer->out, type, misc, padded, error))
		return false;
	put_padded(&writer->out, body, size, padded);
	return flush(writer, FLUSH_SIZE, error);
}

static bool index_auxtrace(struct bt_writer *writer, struct bt_error *error)
{
	struct bytes *list = use_feature(writer, BT_PERF_FEATURE_AUXTRACE);
	struct bt_perf_section entry = {
		position(writer),
		sizeof(struct perf_event_header) + sizeof(struct bt_perf_auxtrace),
	};

	if (writer->auxtrace_count++ == 0)
		put(list, NULL, sizeof(writer->auxtrace_count));
	put(list, &entry, sizeof(entry));
	return set_count(list, &writer->auxtrace_count, sizeof(writer->auxtrace_count), error);
}

bool bt_writer_add_auxtrace(struct bt_writer *writer, const struct bt_perf_auxtrace *auxtrace,
			    const void *payload, struct bt_error *error)
{
	struct bt_perf_auxtrace body = *auxtrace;

	body.size = round_up(auxtrace->size, RECORD_ALIGN);
	begin_data(writer);
	if (!index_auxtrace(writer, error) ||
	    !bt_writer_add_record(writer, BT_PERF_RECORD_AUXTRACE, 0, &body, sizeof(body), error))
		return false;
	put_padded(&writer->out, payload, auxtrace->size, body.size);
	return flush(writer, FLUSH_SIZE, error);
}

bool bt_writer_add_build_id(struct bt_writer *writer, const char *path, const void *id, size_t size,
			    struct bt_error *error)
{
	struct bytes *list = use_feature(writer, BT_PERF_FEATURE_BUILD_ID);
	struct bt_perf_build_id body = { .pid = -1 };
	size_t padded = round_up(strlen(path) + 1, NAME_ALIGN);

	body.size = (uint8_t)(size < sizeof(body.id) ? size : sizeof(body.id));
	memcpy(body.id, id, body.size);
	if (!put_header(list, 0, PERF_RECORD_MISC_USER | BT_PERF_MISC_BUILD_ID_SIZE,
			sizeof(body) + padded, error))
		return false;
	put(list, &body, sizeof(body));
	put_padded(list, path, strlen(path), padded);
	return intact(list, error);
}

bool bt_writer_add_feature(struct bt_writer *writer, enum bt_perf_feature feature, const void *data,
			   size_t size, struct bt_error *error)
{
	if ((unsigned)feature >= BT_PERF_FEATURE_BITS)
		return bt_fail(error, "perf.data has no feature %u", (unsigned)feature);
	put(use_feature(writer, feature), data, size);
	return intact(&writer->features[feature], error);
}

bool bt_writer_add_string(struct bt_writer *writer, enum bt_perf_feature feature, const char *text,
			  struct bt_error *error)
{
	if (!bt_writer_add_feature(writer, feature, NULL, 0, error))
		return false;
	put_string(&writer->features[feature], text);
	return intact(&writer->features[feature], error);
}

static void put_features(struct bt_writer *writer)
{
	uint64_t *last_word = &writer->header.features[BT_PERF_FIRST_PRIVATE_FEATURE / 64];
	const struct bt_perf_private_features marker = {
		BT_PERF_PRIVATE_MAGIC, *last_word & UINT64_MAX << BT_PERF_FIRST_PRIVATE_FEATURE % 64
	};
	struct bt_perf_section section = { .offset = position(writer) +
						     (marker.bits ? sizeof(marker) : 0) };

	for (unsigned feature = 0; feature < BT_PERF_FEATURE_BITS; feature++)
		if (bt_perf_has_feature(&writer->header, feature))
			section.offset += sizeof(section);
	for (unsigned feature = 0; feature < BT_PERF_FEATURE_BITS; feature++) {
		if (feature == BT_PERF_FIRST_PRIVATE_FEATURE && marker.bits)
			put(&writer->out, &marker, sizeof(marker));
		if (!bt_perf_has_feature(&writer->header, feature))
			continue;
		section.size = writer->features[feature].size;
		put(&writer->out, &section, sizeof(section));
		section.offset += section.size;
	}
	for (unsigned feature = 0; feature < BT_PERF_FEATURE_BITS; feature++)
		put(&writer->out, writer->features[feature].data, writer->features[feature].size);
	*last_word &= ~marker.bits;
}

bool bt_writer_finish(struct bt_writer *writer, struct bt_error *error)
{
	if (writer->event_count == 0)
		return bt_fail(error, "a recording needs at least one event");
	begin_data(writer);
	writer->header.data.size = position(writer) - writer->header.data.offset;
	put_features(writer);
	return flush(writer, 0, error) &&
	       write_at(writer->fd, 0, &writer->header, sizeof(writer->header), error);
}
