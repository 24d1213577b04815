/* Builds a recording from decoded samples, by writing a temporary perf.data and opening it. */
#include "decoder/lbr/stack.h"
#include "decoder/recording/feed_format.h"
#include "decoder/recording/recording.h"

#include <btplug/feed.h>
#include <btplug/writer.h>
#include <support/record_builder.h>
#include <support/util.h>

#include <limits.h>

/*
 * Each stack mode has two events, of which the second is user-only. The event for single items
 * comes last. An event's id is its index plus 1.
 */
enum {
	ITEM_EVENT = 2 * (BT_STACK_CALL_STACK + 1),
	MAX_RECORD_SIZE = UINT16_MAX - 8, /* leaves room for the writer's padding */
};

struct bt_feed {
	int fd;
	struct bt_writer *writer;
	bool failed;
	struct bt_error error;
	struct largest_record record;
};

static struct record_builder begin(struct bt_feed *feed, uint32_t type)
{
	return record_builder_begin(&feed->record, MAX_RECORD_SIZE, type, 0);
}

static void put_thread(struct record_builder *record, const struct bt_feed_origin *origin)
{
	record_builder_put_pair(record, (uint32_t)origin->pid, (uint32_t)origin->tid);
}

static void send(struct bt_feed *feed, struct record_builder record)
{
	const struct perf_event_header *header = record.header;

	if (feed->failed)
		return;
	if (record.overflowed)
		feed->failed = !bt_fail(&feed->error, "a sample is too large for a record");
	else
		feed->failed = !bt_writer_add_record(feed->writer, header->type, header->misc,
						     feed->record.body,
						     header->size - sizeof(*header), &feed->error);
}

/* Without sample_id_all the sideband has no times, so records keep their order. */
static bool add_event(struct bt_feed *feed, uint64_t number, struct bt_error *error)
{
	static const uint64_t filters[] = { [BT_STACK_ALL] = PERF_SAMPLE_BRANCH_ANY,
					    [BT_STACK_FILTERED] = PERF_SAMPLE_BRANCH_COND,
					    [BT_STACK_CALL_STACK] = PERF_SAMPLE_BRANCH_CALL_STACK,
					    [ITEM_EVENT / 2] = 0 };
	const bool for_items = number == ITEM_EVENT;
	const struct perf_event_attr attr = {
		.type = for_items ? FEED_EVENT_TYPE : PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			       (for_items ? PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW
					  : PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK),
		.exclude_kernel = number & 1,
		.branch_sample_type = filters[number / 2],
	};
	const uint64_t id = number + 1;

	return bt_writer_add_event(feed->writer, &attr, &id, 1,
				   for_items ? "branches" : "branch stacks", error);
}

static void feed_free(struct bt_feed *feed)
{
	bt_writer_free(feed->writer);
	close_descriptor(&feed->fd);
	free(feed);
}

struct bt_feed *bt_feed_new(struct bt_error *error)
{
	struct bt_feed *feed = calloc(1, sizeof(*feed));
	bool ok;

	if (!feed) {
		bt_fail_no_memory(error);
		return NULL;
	}
	feed->fd = temporary_file(error);
	ok = feed->fd >= 0 && (feed->writer = bt_writer_new(feed->fd, error));
	for (uint64_t number = 0; ok && number <= ITEM_EVENT; number++)
		ok = add_event(feed, number, error);
	if (!ok) {
		feed_free(feed);
		return NULL;
	}
	/* A file without any record would look unfinished. */
	send(feed, begin(feed, BT_PERF_RECORD_FINISHED_INIT));
	return feed;
}

void bt_feed_comm(struct bt_feed *feed, const struct bt_feed_origin *origin, const char *comm)
{
	struct record_builder record = begin(feed, PERF_RECORD_COMM);

	put_thread(&record, origin);
	record_builder_put_string(&record, comm, strlen(comm));
	send(feed, record);
}

void bt_feed_fork(struct bt_feed *feed, struct bt_thread child, struct bt_thread parent)
{
	const int32_t ids[] = { child.pid, parent.pid, child.tid, parent.tid };
	struct record_builder record = begin(feed, PERF_RECORD_FORK);

	record_builder_put(&record, ids, sizeof(ids));
	record_builder_put_u64(&record, 0); /* the time */
	send(feed, record);
}

void bt_feed_mapping(struct bt_feed *feed, const struct bt_feed_origin *origin,
		     const struct bt_feed_mapping *mapping)
{
	const struct build_id id = build_id_of(mapping->build_id, mapping->build_id_size);
	struct record_builder record = begin(feed, PERF_RECORD_MMAP2);

	put_thread(&record, origin);
	record_builder_put_u64(&record, mapping->address);
	record_builder_put_u64(&record, mapping->size);
	record_builder_put_u64(&record, mapping->file_offset);
	record_builder_put_build_id(&record, id.bytes, id.size);
	record_builder_put_u64(&record, 0); /* protection and flags */
	record_builder_put_string(&record, mapping->path, strlen(mapping->path));
	send(feed, record);
}

static void put_sample_start(struct record_builder *record, uint64_t event, uint64_t ip,
			     const struct bt_feed_origin *origin)
{
	record_builder_put_u64(record, event + 1);
	record_builder_put_u64(record, ip);
	put_thread(record, origin);
	record_builder_put_u64(record, origin->time);
}

void bt_feed_stack(struct bt_feed *feed, const struct bt_feed_origin *origin,
		   const struct bt_sample *sample, const struct perf_event_attr *event)
{
	struct record_builder record = begin(feed, PERF_RECORD_SAMPLE);

	put_sample_start(&record, 2 * (uint64_t)stack_mode_of(event) + stack_is_user_only(event),
			 sample->has_ip ? sample->ip : 0, origin);
	record_builder_put_u64(&record, (uint32_t)origin->cpu);
	record_builder_put_u64(&record, sample->period);
	record_builder_put_u64(&record, sample->entry_count);
	record_builder_put(&record, sample->entries,
			   sample->entry_count * sizeof(*sample->entries));
	send(feed, record);
}

void bt_feed_item(struct bt_feed *feed, const struct bt_feed_origin *origin,
		  const struct bt_item *item)
{
	const struct fed_item rest = { item->type, item->kind, item->flags };
	const uint32_t size = sizeof(rest);
	struct record_builder record = begin(feed, PERF_RECORD_SAMPLE);

	put_sample_start(&record, ITEM_EVENT, item->from, origin);
	record_builder_put_u64(&record, item->to);
	record_builder_put_u64(&record, (uint32_t)origin->cpu);
	record_builder_put(&record, &size, sizeof(size));
	record_builder_put(&record, &rest, sizeof(rest));
	send(feed, record);
}

struct bt_recording *bt_feed_finish(struct bt_feed *feed, const struct bt_open_options *options,
				    struct bt_error *error)
{
	const char *name = options->name ? options->name : "the samples that perf delivered";
	struct bt_recording *recording = NULL;
	struct mapped_file file;

	if (feed->failed)
		*error = feed->error;
	else if (bt_writer_finish(feed->writer, error) &&
		 file_map_descriptor(&file, feed->fd, name, error))
		recording = recording_adopt(file, name, BT_CONTAINER_FEED, options, error);
	/* The temporary file's events are not the events that were recorded. */
	if (recording)
		recording->summary.event_count = 0;
	feed_free(feed);
	return recording;
}
