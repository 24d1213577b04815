/* Images of processes, and those that a recording stores. */
#include "decoder/index/index.h"
#include "decoder/recording/recording.h"

#include <support/util.h>
#include <support/value_image.h>

#include <zlib.h>
#include <zstd.h>

enum {
	CACHED_EXTENTS = 16
};

struct extent {
	struct value_extent header;
	const uint8_t *data;
};

struct image {
	VEC(struct extent) extents; /* by address */
	ZSTD_DCtx *context;
	struct cached_extent {
		const struct extent *extent;
		uint8_t bytes[VALUE_MAX_EXTENT];
	} cache[CACHED_EXTENTS];
	size_t evictions;
};

static bool damaged(const char *how, struct bt_error *error)
{
	return bt_fail(error, "the stored values are damaged (%s)", how);
}

/* Returns NULL if the extent is damaged. */
static const uint8_t *decompress(struct image *image, const struct extent *extent)
{
	struct cached_extent *entry;

	for (entry = image->cache; entry < image->cache + CACHED_EXTENTS; entry++)
		if (entry->extent == extent)
			return entry->bytes;
	entry = &image->cache[image->evictions++ % CACHED_EXTENTS];
	entry->extent = NULL;
	if (ZSTD_decompressDCtx(image->context, entry->bytes, sizeof(entry->bytes), extent->data,
				extent->header.data_size) != extent->header.size)
		return NULL;
	entry->extent = extent;
	return entry->bytes;
}

static bool read_image(void *context, uint64_t address, void *bytes, size_t size)
{
	struct image *image = context;

	for (size_t done = 0, part; done < size; done += part) {
		const size_t rank = vec_rank(&image->extents, header.address, address + done);
		const struct extent *extent = rank ? &image->extents.items[rank - 1] : NULL;
		const uint64_t offset = extent ? address + done - extent->header.address : 0;
		const uint8_t *data;

		if (!extent || offset >= extent->header.size)
			return false;
		part = MIN(size - done, extent->header.size - offset);
		data = extent->header.encoding == ENCODING_ZSTD ? decompress(image, extent)
								: extent->data;
		if (!data)
			return false;
		if (extent->header.encoding == ENCODING_ZEROS)
			memset((uint8_t *)bytes + done, 0, part);
		else
			memcpy((uint8_t *)bytes + done, data + offset, part);
	}
	return true;
}

static void close_image(void *context)
{
	struct image *image = context;

	ZSTD_freeDCtx(image->context);
	vec_free(&image->extents);
	free(image);
}

static void read_struct(struct reader *reader, void *to, size_t size)
{
	const uint8_t *bytes = read_bytes(reader, size);

	if (bytes)
		memcpy(to, bytes, size);
	else
		memset(to, 0, size);
}

static bool is_valid_extent(const struct value_extent *header)
{
	if (header->encoding == ENCODING_ZEROS)
		return header->data_size == 0;
	return header->size <= VALUE_MAX_EXTENT &&
	       (header->encoding == ENCODING_ZSTD ||
		(header->encoding == ENCODING_RAW && header->data_size == header->size));
}

static int compare_extents(const void *a, const void *b)
{
	return COMPARE(((const struct extent *)a)->header.address,
		       ((const struct extent *)b)->header.address);
}

static bool list_extents(struct image *image, struct reader extents, struct bt_error *error)
{
	while (extents.left) {
		struct extent extent;

		read_struct(&extents, &extent.header, sizeof(extent.header));
		extent.data = read_bytes(&extents, extent.header.data_size);
		if (extents.failed || !is_valid_extent(&extent.header))
			return damaged("an extent is not valid", error);
		if (extent.header.size && !vec_push(&image->extents, extent))
			return bt_fail_no_memory(error);
	}
	vec_sort(&image->extents, compare_extents);
	return true;
}

/* Takes the next image's header and extents. Returns false if they are not there. */
static bool next_image(struct reader *images, struct value_image *header, struct reader *extents)
{
	read_struct(images, header, sizeof(*header));
	*extents = read_part(images, header->size);
	return !images->failed && header->magic == VALUE_IMAGE_MAGIC;
}

static bool open_extents(const struct value_image *header, struct reader extents,
			 struct bt_value_source *source, struct bt_error *error)
{
	struct image *image;

	if (header->version != VALUE_FORMAT_VERSION)
		return bt_fail(
			error,
			"the stored values are in format %u, and this btplug reads format %d",
			header->version, VALUE_FORMAT_VERSION);
	image = calloc(1, sizeof(*image));
	if (!image)
		return bt_fail_no_memory(error);
	*source = (struct bt_value_source){ header->root, read_image, close_image, image };
	image->context = ZSTD_createDCtx();
	if (image->context ? list_extents(image, extents, error) : bt_fail_no_memory(error))
		return true;
	close_image(image);
	return false;
}

bool value_image_open(const void *image, size_t size, struct bt_value_source *source,
		      struct bt_error *error)
{
	struct reader reader = reader_of(image, size), extents;
	struct value_image header;

	return next_image(&reader, &header, &extents)
		       ? open_extents(&header, extents, source, error)
		       : damaged("the header is not valid", error);
}

static uint32_t checksum(const void *bytes, size_t size)
{
	return (uint32_t)crc32_z(0, bytes, size);
}

static uint32_t header_checksum(const struct value_image *header)
{
	return checksum(header, offsetof(struct value_image, header_checksum));
}

void value_image_seal(struct value_image *header, const void *extents)
{
	header->extents_checksum = checksum(extents, header->size);
	header->header_checksum = header_checksum(header);
}

enum image_lookup {
	IMAGE_FOUND,
	IMAGE_ABSENT,
	IMAGE_UNREACHABLE, /* a damaged header comes first */
};

static enum image_lookup find_image(const struct bt_recording *recording, int32_t pid,
				    struct value_image *header, struct reader *extents)
{
	for (struct reader images = recording->container.values; images.left;) {
		if (!next_image(&images, header, extents) ||
		    header->header_checksum != header_checksum(header))
			return IMAGE_UNREACHABLE;
		if (pid == BT_NO_ID || header->pid == (uint32_t)pid)
			return IMAGE_FOUND;
	}
	return IMAGE_ABSENT;
}

bool bt_values_are_stored(const struct bt_recording *recording, int32_t pid)
{
	struct value_image header;
	struct reader extents;

	return find_image(recording, pid, &header, &extents) != IMAGE_ABSENT;
}

struct bt_values *bt_values_load(struct bt_index *index, int32_t pid, struct bt_error *error)
{
	struct bt_value_source source;
	struct value_image header;
	struct reader extents;
	const enum image_lookup lookup = find_image(index->recording, pid, &header, &extents);

	if (lookup == IMAGE_ABSENT)
		bt_fail(error, "%s has no values for process %d", index->recording->summary.path,
			pid);
	else if (lookup == IMAGE_UNREACHABLE ||
		 header.extents_checksum != checksum(extents.at, extents.left))
		damaged("a checksum is wrong", error);
	else if (open_extents(&header, extents, &source, error))
		return bt_values_new(index, &source, error);
	return NULL;
}
