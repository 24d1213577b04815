/* Keeps the newest history of a piped perf.data in bounded memory, for <btplug/tail.h>. */
#include "decoder/pipe/file_to_pipe.h"
#include "decoder/pipe/sideband_compaction.h"

#include <btplug/perfdata.h>
#include <btplug/tail.h>
#include <support/util.h>

enum {
	PIECES_IN_LIMIT = 32,
	LONGEST_ROUND = 4, /* in multiples of a piece's usual size */
	MAX_HEADER_SIZE = 64 << 20,
};

/*
 * The unit in which history is discarded. In each round, perf writes every CPU's sideband and then
 * its trace. A piece ends with a round if possible, so that trace stays with the context switches
 * that say whose it is.
 */
struct piece {
	byte_list records;
	uint64_t stamp;
};

struct bt_tail {
	struct record_framer framer;
	size_t limit;
	uint64_t stamp; /* of the bytes that are being added */

	byte_list header_records;
	struct perf_header header; /* only its events */
	struct retained_sideband retained;
	/*
	 * The last discarded piece's sideband. It is not compacted yet, because a thread's history
	 * can arrive after its EXIT.
	 */
	byte_list recent;
	VEC(struct piece) pieces;

	size_t size; /* of the pieces */
	bool takes_files;
	bool has_rounds;
	bool in_round;
	bool has_forgotten;
	uint64_t changes;
	bool failed;
	struct bt_error failure;
};

static bool fail(struct bt_tail *tail)
{
	tail->failed = true;
	return bt_fail_no_memory(&tail->failure);
}

static bool forget_piece(struct bt_tail *tail)
{
	struct piece *oldest = tail->pieces.items;
	struct reader rest = reader_of(oldest->records.items, oldest->records.count);
	struct perf_record record;

	if (!tail->takes_files &&
	    !retained_sideband_add(&tail->retained, &tail->header, &tail->recent))
		return fail(tail);
	tail->size -= oldest->records.count;
	vec_free(&tail->recent);
	tail->recent = oldest->records;
	tail->recent.count = 0;
	while (record_take(&rest, &record)) {
		const struct reader bytes = record_bytes(&record);

		if (is_retained_kind(&record)) {
			memmove(tail->recent.items + tail->recent.count, bytes.at, bytes.left);
			tail->recent.count += bytes.left;
		}
	}
	memmove(oldest, oldest + 1, --tail->pieces.count * sizeof(*oldest));
	tail->has_forgotten = true;
	tail->changes++;
	return true;
}

static bool piece_is_done(const struct bt_tail *tail, const struct piece *piece)
{
	const size_t size = piece->records.count, enough = tail->limit / PIECES_IN_LIMIT;

	if (tail->has_rounds && tail->in_round)
		return size > LONGEST_ROUND * enough;
	return size > enough || piece->stamp != tail->stamp;
}

static bool keep_history(struct bt_tail *tail, struct reader bytes)
{
	if ((!tail->pieces.count || piece_is_done(tail, vec_last(&tail->pieces))) &&
	    !vec_push(&tail->pieces, (struct piece){ .stamp = tail->stamp }))
		return fail(tail);
	if (!bytes_append(&vec_last(&tail->pieces)->records, bytes.at, bytes.left))
		return fail(tail);
	tail->size += bytes.left;
	tail->in_round = true;
	tail->changes++;
	/* A large trace record is not discarded in favour of the few bytes that follow it. */
	while (tail->size - tail->pieces.items->records.count >= tail->limit &&
	       tail->pieces.count > 1)
		if (!forget_piece(tail))
			return false;
	return true;
}

static bool keep_header(struct bt_tail *tail, const struct perf_record *record,
			struct bt_error *error)
{
	const struct reader bytes = record_bytes(record);

	if (tail->header_records.count > MAX_HEADER_SIZE)
		return bt_fail(error, "its header passes the limit of 64 MiB");
	if (record->type == BT_PERF_RECORD_HEADER_ATTR)
		header_add_record(&tail->header, record);
	tail->changes++;
	return (bytes_append(&tail->header_records, bytes.at, bytes.left) &&
		!tail->header.out_of_memory) ||
	       fail(tail);
}

static bool take(void *context, const struct perf_record *record, struct bt_error *error)
{
	struct bt_tail *tail = context;

	switch (record->type) {
	case BT_PERF_RECORD_HEADER_ATTR:
	case BT_PERF_RECORD_HEADER_FEATURE:
	case BT_PERF_RECORD_HEADER_BUILD_ID:
	case BT_PERF_RECORD_EVENT_UPDATE:
	case BT_PERF_RECORD_ID_INDEX:
	case BT_PERF_RECORD_AUXTRACE_INFO:
		return keep_header(tail, record, error);
	case BT_PERF_RECORD_FINISHED_ROUND:
		tail->has_rounds = true;
		tail->in_round = false;
		return true;
	default:
		if (record->type >= BT_PERF_RECORD_HEADER_ATTR &&
		    record->type != BT_PERF_RECORD_AUXTRACE)
			return true;
		return tail->header.events.count ? keep_history(tail, record_bytes(record))
						 : bt_fail(error, "its header describes no event");
	}
}

struct bt_tail *bt_tail_new(size_t limit)
{
	struct bt_tail *tail = calloc(1, sizeof(*tail));

	if (tail)
		*tail = (struct bt_tail){ { take, tail, .inflater = INFLATER_INIT },
					  .limit = limit };
	return tail;
}

void bt_tail_free(struct bt_tail *tail)
{
	if (!tail)
		return;
	record_framer_free(&tail->framer);
	vec_free(&tail->header_records);
	header_free(&tail->header);
	vec_free(&tail->retained.records);
	vec_free(&tail->recent);
	vec_each(piece, &tail->pieces)
		vec_free(&piece->records);
	vec_free(&tail->pieces);
	free(tail);
}

static bool report_result(struct bt_tail *tail, bool ok, struct bt_error *error)
{
	tail->failed = !ok;
	if (!ok)
		*error = tail->failure;
	return ok;
}

bool bt_tail_add(struct bt_tail *tail, const void *bytes, size_t size, uint64_t stamp,
		 struct bt_error *error)
{
	tail->stamp = stamp;
	return report_result(tail,
			     !tail->failed &&
				     record_framer_add(&tail->framer, bytes, size, &tail->failure),
			     error);
}

/* Each file has all mappings and names, so they replace the retained sideband. */
static bool take_from_file(struct bt_tail *tail, struct reader records)
{
	bool ok = true;

	for (struct perf_record record; ok && record_take(&records, &record);) {
		const struct reader bytes = record_bytes(&record);

		ok = is_retained_kind(&record) && !is_switch(&record)
			     ? bytes_append(&tail->retained.records, bytes.at, bytes.left) ||
				       fail(tail)
			     : take(tail, &record, &tail->failure);
	}
	return ok && (!records.left || bt_fail(&tail->failure, "a record is damaged"));
}

static bool add_file(struct bt_tail *tail, struct reader file)
{
	byte_list header = { 0 };
	struct reader data;
	bool ok = file_to_pipe(file, &header, &data, &tail->failure);

	if (ok) {
		header_free(&tail->header);
		tail->header_records.count = tail->retained.records.count = 0;
		tail->takes_files = tail->has_rounds = true;
		tail->in_round = false;
		ok = take_from_file(tail, reader_of(header.items, header.count)) &&
		     take_from_file(tail, data);
	}
	vec_free(&header);
	return ok;
}

bool bt_tail_add_file(struct bt_tail *tail, int fd, uint64_t stamp, struct bt_error *error)
{
	struct mapped_file file = { 0 };
	bool ok;

	tail->stamp = stamp;
	ok = !tail->failed && file_map_descriptor(&file, fd, "the file", &tail->failure) &&
	     add_file(tail, file_reader(&file));
	file_unmap(&file);
	return report_result(tail, ok, error);
}

void bt_tail_forget(struct bt_tail *tail, uint64_t stamp)
{
	while (tail->pieces.count && tail->pieces.items->stamp < stamp && forget_piece(tail))
		continue;
}

struct bt_tail_state bt_tail_state(const struct bt_tail *tail)
{
	return (struct bt_tail_state){
		.has_header = tail->header.events.count,
		.is_whole = !tail->has_forgotten,
		.ends_in_record = tail->framer.raw.count || tail->framer.inflated.count,
		.first_stamp = tail->pieces.count ? tail->pieces.items->stamp : 0,
		.size = tail->size,
		.changes = tail->changes,
	};
}

static bool write_list(int fd, const byte_list *list, struct bt_error *error)
{
	return temporary_write(fd, list->items, list->count, error);
}

bool bt_tail_write(const struct bt_tail *tail, int fd, struct bt_error *error)
{
	static const uint64_t magic[] = { BT_PERF_MAGIC, BT_STREAM_HEADER_SIZE };
	bool ok = temporary_write(fd, magic, sizeof(magic), error) &&
		  write_list(fd, &tail->header_records, error) &&
		  write_list(fd, &tail->retained.records, error) &&
		  write_list(fd, &tail->recent, error);

	vec_each(piece, &tail->pieces)
		ok = ok && write_list(fd, &piece->records, error);
	return ok;
}
