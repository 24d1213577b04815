#include "capture/common/image_walk.h"

enum {
	BATCH_PAGES = VALUE_MAX_EXTENT / VALUE_PAGE,
	MAX_WHOLE_FILE = 64 << 20,
	PAGEMAP_SWAPPED_BIT = 62, /* the bit above it means present */
};

static uint64_t lesser(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* A page past the end of its file cannot be read, and fails the whole request. */
static bool put_pages(struct image_walk *walk, uint64_t address, uint64_t size)
{
	if (walk->read(walk->context, address, walk->buffer, size))
		return walk->put(walk->context, address, walk->buffer, size);
	for (uint64_t page = address; page < address + size; page += VALUE_PAGE)
		if (walk->read(walk->context, page, walk->buffer, VALUE_PAGE) &&
		    !walk->put(walk->context, page, walk->buffer, VALUE_PAGE))
			return false;
	return true;
}

/* Reading a page that was never touched would cost a fault, and runtimes reserve gigabytes. */
static void find_touched(struct image_walk *walk, uint64_t address, size_t count, bool *touched)
{
	uint64_t entries[BATCH_PAGES];
	const bool has_entries =
		walk->read_pagemap(walk->context, address / VALUE_PAGE * sizeof(*entries), entries,
				   count * sizeof(*entries));

	for (size_t i = 0; i < count; i++)
		touched[i] = !has_entries || entries[i] >> PAGEMAP_SWAPPED_BIT;
}

bool image_walk_region(struct image_walk *walk, struct value_region region)
{
	const bool is_anonymous = region.kind == REGION_ANONYMOUS;
	const uint64_t end = region.address + region.size;
	uint64_t zeros = 0; /* that precede `address`, and have not been put */

	for (uint64_t address = region.address; address < end;) {
		const size_t count = lesser(BATCH_PAGES, (end - address) / VALUE_PAGE);
		bool touched[BATCH_PAGES];

		find_touched(walk, address, count, touched);
		for (size_t first = 0, next = 1; first < count; first = next++) {
			const bool is_wanted =
				touched[first] || (!is_anonymous && region.size <= MAX_WHOLE_FILE);

			while (next < count && touched[next] == touched[first])
				next++;
			const uint64_t size = (next - first) * VALUE_PAGE;

			if (is_wanted &&
			    ((zeros && !walk->put(walk->context, address - zeros, NULL, zeros)) ||
			     !put_pages(walk, address, size)))
				return false;
			zeros = !is_wanted && is_anonymous ? zeros + size : 0;
			address += size;
		}
	}
	return !zeros || walk->put(walk->context, end - zeros, NULL, zeros);
}

static bool put_bytes(struct image_walk *walk, uint64_t address, uint64_t size)
{
	for (uint64_t done = 0; done < size; done += VALUE_MAX_EXTENT) {
		const size_t part = lesser(size - done, VALUE_MAX_EXTENT);

		if (!walk->read(walk->context, address + done, walk->buffer, part) ||
		    !walk->put(walk->context, address + done, walk->buffer, part))
			return false;
	}
	return true;
}

static bool put_log(struct image_walk *walk, const struct value_root *root)
{
	for (uint64_t i = 0; i < lesser(root->ring.count, root->chunks_begun); i++) {
		const uint64_t chunk = root->ring.address + i * VALUE_CHUNK;
		uint32_t used;

		if (!walk->read(walk->context, chunk, &used, sizeof(used)) ||
		    !put_bytes(walk, chunk, lesser(sizeof(used) + used, VALUE_CHUNK)))
			return false;
	}
	return put_bytes(walk, root->ops.address, root->ops.count * sizeof(struct value_op)) &&
	       put_bytes(walk, root->threads.address,
			 root->threads.count * sizeof(struct value_thread)) &&
	       put_bytes(walk, root->regions.address,
			 root->regions.count * sizeof(struct value_region));
}

bool image_walk_process(struct image_walk *walk, uint64_t root_address)
{
	struct value_root root;

	if (!walk->read(walk->context, root_address, &root, sizeof(root)) ||
	    root.magic != VALUE_ROOT_MAGIC || !(root.flags & ROOT_IS_STOPPED) ||
	    !walk->put(walk->context, root_address, &root, sizeof(root)) || !put_log(walk, &root))
		return false;
	for (uint64_t i = 0; i < root.regions.count; i++) {
		struct value_region region;

		if (!walk->read(walk->context, root.regions.address + i * sizeof(region), &region,
				sizeof(region)) ||
		    (region.address | region.size) % VALUE_PAGE != 0 ||
		    (region.kind < REGION_CODE && !image_walk_region(walk, region)))
			return false;
	}
	return true;
}
