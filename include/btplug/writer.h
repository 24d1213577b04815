/*
 * Writes a perf.data in its file form. Add the events, then the records, then call
 * bt_writer_finish; until then the file has no valid header. Features can be added at any time
 * before finishing. Output is buffered, so a full disk may be reported by a later call. After any
 * failure, the writer can only be freed.
 */
#ifndef BTPLUG_WRITER_H
#define BTPLUG_WRITER_H

#include <linux/perf_event.h>
#include <stddef.h>

#include <btplug/error.h>
#include <btplug/perfdata.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_writer;

/* `fd` is an empty, seekable file. The caller closes it after freeing the writer. */
struct bt_writer *bt_writer_new(int fd, struct bt_error *error);

/* Accepts NULL. */
void bt_writer_free(struct bt_writer *writer);

/* Writes attr->size bytes of attr. All events have the same size, and precede all records. */
bool bt_writer_add_event(struct bt_writer *writer, const struct perf_event_attr *attr,
			 const uint64_t *ids, size_t id_count, const char *name,
			 struct bt_error *error);

/* body is all that follows the record's header. It is padded with zeros to 8 bytes. */
bool bt_writer_add_record(struct bt_writer *writer, uint32_t type, uint16_t misc, const void *body,
			  size_t size, struct bt_error *error);

/*
 * Writes an AUXTRACE record with auxtrace->size bytes of payload, and indexes it. As in perf,
 * the payload is padded with zeros to 8 bytes, and the size written includes them.
 */
bool bt_writer_add_auxtrace(struct bt_writer *writer, const struct bt_perf_auxtrace *auxtrace,
			    const void *payload, struct bt_error *error);

/* Adds a user-space file's build id. As in perf, it is cut to BT_PERF_BUILD_ID_MAX bytes. */
bool bt_writer_add_build_id(struct bt_writer *writer, const char *path, const void *id, size_t size,
			    struct bt_error *error);

/*
 * These append raw bytes, or a string in perf's form, to a feature. Appending no bytes just sets
 * the feature's bit. The writer itself fills in BUILD_ID, EVENT_DESC and AUXTRACE.
 */
bool bt_writer_add_feature(struct bt_writer *writer, enum bt_perf_feature feature, const void *data,
			   size_t size, struct bt_error *error);
bool bt_writer_add_string(struct bt_writer *writer, enum bt_perf_feature feature, const char *text,
			  struct bt_error *error);

/* Writes the features and the header, and flushes. */
bool bt_writer_finish(struct bt_writer *writer, struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
