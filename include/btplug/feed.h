/*
 * Builds a recording from samples that were already decoded, for example by perf, so that
 * everything that reads a recording can read them. The builder is called a feed. It keeps the
 * samples in an unnamed temporary file, in the order in which they were given.
 */
#ifndef BTPLUG_FEED_H
#define BTPLUG_FEED_H

#include <btplug/history.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_feed;
struct perf_event_attr;

struct bt_feed_origin {
	int32_t pid;
	int32_t tid;
	int32_t cpu;   /* or BT_NO_ID */
	uint64_t time; /* or BT_NO_TIME */
};

struct bt_feed_mapping {
	uint64_t address;
	uint64_t size;
	uint64_t file_offset;
	const char *path;
	const uint8_t *build_id;
	size_t build_id_size;
};

struct bt_feed *bt_feed_new(struct bt_error *error);

/* These functions add records. A failure is remembered, and bt_feed_finish reports it. */
void bt_feed_comm(struct bt_feed *feed, const struct bt_feed_origin *origin, const char *comm);
/* A new process starts with its parent's mappings. */
void bt_feed_fork(struct bt_feed *feed, struct bt_thread child, struct bt_thread parent);
void bt_feed_mapping(struct bt_feed *feed, const struct bt_feed_origin *origin,
		     const struct bt_feed_mapping *mapping);
void bt_feed_stack(struct bt_feed *feed, const struct bt_feed_origin *origin,
		   const struct bt_sample *sample, const struct perf_event_attr *event);

/* Adds a run or a pause. Only the item's type, kind, flags, from and to are used. */
void bt_feed_item(struct bt_feed *feed, const struct bt_feed_origin *origin,
		  const struct bt_item *item);

/* Opens the samples as a recording, or returns NULL. Frees the feed in either case. */
struct bt_recording *bt_feed_finish(struct bt_feed *feed, const struct bt_open_options *options,
				    struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
