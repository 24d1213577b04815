#include "decoder/values/log.h"

#include <support/util.h>

enum {
	MAX_CHUNKS = 1 << 24,
	MAX_RECORD_OPS = 4096,
	READ_STEP = 1 << 20,
};

static bool read_source(const struct value_log *log, uint64_t address, void *bytes, size_t size)
{
	return log->source.read(log->source.context, address, bytes, size);
}

static bool damaged(const char *part, struct bt_error *error)
{
	return bt_fail(error, "the values are damaged (in the log's %s)", part);
}

/*
 * Reads an array of the root into new memory. That grows as the reads succeed, and no valid item is
 * all zeros, so a damaged count cannot allocate much.
 */
static void *read_table(const struct value_log *log, struct value_array array, size_t item_size,
			struct bt_error *error)
{
	static const struct value_thread zeros;
	VEC(uint8_t) bytes = { 0 };
	bool ok = vec_reserve(&bytes, 1) || bt_fail_no_memory(error);

	for (uint64_t left = array.count, count; ok && left; left -= count) {
		count = MIN(left, READ_STEP / item_size);
		ok = (vec_reserve(&bytes, count * item_size) || bt_fail_no_memory(error)) &&
		     ((read_source(log, array.address + bytes.count, bytes.items + bytes.count,
				   count * item_size) &&
		       memcmp(bytes.items + bytes.count, &zeros, item_size) != 0) ||
		      damaged("tables", error));
		bytes.count += count * item_size;
	}
	if (!ok)
		vec_free(&bytes);
	return bytes.items;
}

#define read_vec(log, array, vec, error)                                                           \
	(((vec)->items = read_table(log, array, sizeof(*(vec)->items), error)) &&                  \
	 ((vec)->count = (array).count, (vec)->capacity = (array).count + 1))

static bool is_valid_op(const struct value_op *op)
{
	const bool has_sum = op->base <= WORD_ZERO && op->index <= WORD_ZERO;
	const bool has_size = op->size > 0 && op->size <= MAX_OP_SIZE;
	const bool has_target =
		has_size &&
		(op->target >= (WORD_RIP + 1) * 8 || op->target + op->size <= WORD_ZERO * 8) &&
		op->target + op->size <= WORD_COUNT * 8;

	switch (op->kind) {
	case OP_CONTINUE | OP_FIRST:
	case OP_INSN | OP_FIRST:
	case OP_INSN:
		return !op->data_size;
	case OP_REGISTER:
		return has_target && op->data_size <= op->size;
	case OP_REGISTER_SUM:
		return has_target && has_sum && op->size == 8 && !op->data_size;
	case OP_INDEXED_REGISTER:
		return has_size && op->data_size == op->size + sizeof(uint16_t);
	case OP_STORE:
		return has_size && op->data_size == op->size + VALUE_ADDRESS_BYTES;
	case OP_STORE_AT_SUM:
		return has_size && has_sum && op->data_size == op->size;
	default:
		return false;
	}
}

static bool check_ops(const struct value_log *log, struct bt_error *error)
{
	size_t record_ops = 0,
	       record_size = MAX_RECORD_DATA + 1; /* until the first record begins */

	vec_each(op, &log->ops) {
		record_size = (op->kind & OP_FIRST ? 0 : record_size) + op->data_size;
		record_ops = op->kind & OP_FIRST ? 0 : record_ops + 1;
		if (!is_valid_op(op) || record_ops > MAX_RECORD_OPS ||
		    record_size > MAX_RECORD_DATA)
			return damaged("operations", error);
	}
	return true;
}

static bool check_regions(const struct value_log *log, struct bt_error *error)
{
	uint64_t end = 0;

	vec_each(region, &log->regions)
		if (region->address < end || (region->address | region->size) % VALUE_PAGE != 0 ||
		    region->kind > REGION_SHARED ||
		    __builtin_add_overflow(region->address, region->size, &end))
			return damaged("regions", error);
	return true;
}

static bool read_root(struct value_log *log, struct bt_error *error)
{
	struct value_root *root = &log->root;

	if (!read_source(log, log->source.root, root, sizeof(*root)) ||
	    root->magic != VALUE_ROOT_MAGIC)
		return damaged("root", error);
	if (root->version != VALUE_FORMAT_VERSION)
		return bt_fail(error,
			       "the values are in format %u, and this btplug reads format %d",
			       root->version, VALUE_FORMAT_VERSION);
	if (!(root->flags & ROOT_IS_STOPPED))
		return bt_fail(error, "values cannot be read while the program is running");
	if (!root->ring.count || root->ring.count > MAX_CHUNKS ||
	    root->threads.count > VALUE_MAX_THREADS)
		return damaged("root", error);
	log->chunk_count = (uint32_t)MIN(root->ring.count, root->chunks_begun);
	return true;
}

bool value_log_open(struct value_log *log, const struct bt_value_source *source,
		    struct bt_error *error)
{
	log->source = *source;
	return read_root(log, error) && read_vec(log, log->root.ops, &log->ops, error) &&
	       read_vec(log, log->root.threads, &log->threads, error) &&
	       read_vec(log, log->root.regions, &log->regions, error) && check_ops(log, error) &&
	       check_regions(log, error);
}

void value_log_close(struct value_log *log)
{
	if (log->source.close)
		log->source.close(log->source.context);
	vec_free(&log->ops);
	vec_free(&log->threads);
	vec_free(&log->regions);
}

bool value_log_is_current(const struct value_log *log)
{
	struct value_root root;

	return read_source(log, log->source.root, &root, sizeof(root)) &&
	       memcmp(&root, &log->root, sizeof(root)) == 0;
}

const uint8_t *value_log_chunk(struct value_log *log, uint32_t number, uint32_t *size)
{
	const struct value_root *root = &log->root;
	const uint64_t address = root->ring.address +
				 (root->chunks_begun - 1 - number) % root->ring.count * VALUE_CHUNK;
	uint8_t *records = log->buffer + MAX_RECORD_DATA;

	return read_source(log, address, size, sizeof(*size)) && (*size || number == 0) &&
			       *size <= VALUE_CHUNK - sizeof(*size) &&
			       read_source(log, address + sizeof(*size), records, *size)
		       ? records
		       : NULL;
}
