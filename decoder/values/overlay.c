#include "decoder/values/overlay.h"

enum {
	MAX_EAGER_FILL = 16 * VALUE_PAGE,
	NO_PAGE = 1, /* an address that no page has */
};

void overlay_init(struct overlay *overlay, const struct value_log *log)
{
	overlay->log = log;
	overlay->first_copy = overlay->epoch_start = 1;
	overlay->read_page.address = NO_PAGE;
	for (size_t i = 0; i < RECENT_PAGES; i++)
		overlay->recent[i].address = NO_PAGE;
	overlay->process = &overlay->spare_page;
	overlay->process = overlay_registers(overlay, 0);
}

void overlay_free(struct overlay *overlay)
{
	vec_each(page, &overlay->pages)
		free(*page);
	vec_free(&overlay->pages);
	vec_free(&overlay->fills);
	map_free(&overlay->by_address);
}

static uint64_t undone_fills(const struct overlay *overlay)
{
	return overlay->process->words[PROCESS_FILLS];
}

static const struct value_region *region_at(const struct value_log *log, uint64_t address)
{
	const size_t rank = vec_rank(&log->regions, address, address);
	const struct value_region *region = rank ? &log->regions.items[rank - 1] : NULL;

	return region && address - region->address < region->size ? region : NULL;
}

/* Gives a page the state that it has now, provided that no later record has changed it. */
static void load_page(const struct overlay *overlay, struct overlay_page *page, uint64_t address)
{
	const struct bt_value_source *source = &overlay->log->source;
	const struct value_region *region = region_at(overlay->log, address);
	enum value_event_kind kind = !region                         ? EVENT_UNMAPPED
				     : region->kind == REGION_SHARED ? EVENT_SHARED
								     : EVENT_BYTES;
	bool is_known = true;

	*page = (struct overlay_page){ .address = address, .fills = undone_fills(overlay) };
	for (uint64_t i = address < REGISTER_PAGES ? page->fills : 0; i--;) {
		const struct fill *fill = &overlay->fills.items[i];

		if (address - fill->address >= fill->size)
			continue;
		is_known &= fill->kind != EVENT_UNKNOWN;
		if (fill->kind != EVENT_UNKNOWN) {
			kind = fill->kind;
			break;
		}
	}
	if (kind == EVENT_BYTES)
		is_known =
			is_known && source->read(source->context, address, page->bytes, VALUE_PAGE);
	else
		is_known &= kind == EVENT_ZEROS;
	page->shared_lines = kind == EVENT_SHARED ? UINT64_MAX : 0;
	for (size_t line = 0; is_known && line < PAGE_LINES; line++)
		page->lines[line].known = UINT64_MAX;
}

static struct overlay_page *find_page(const struct overlay *overlay, uint64_t address)
{
	return (struct overlay_page *)map_get(&overlay->by_address, address, 0);
}

struct overlay_page *overlay_add_page(struct overlay *overlay, uint64_t address)
{
	struct overlay_page *page = find_page(overlay, address);

	if (!page) {
		page = overlay->lacks_memory ? NULL : malloc(sizeof(*page));
		if (!page || !vec_reserve(&overlay->pages, 1) ||
		    !map_put(&overlay->by_address, address, 0, (uintptr_t)page)) {
			free(page);
			overlay->lacks_memory = true;
			return &overlay->spare_page;
		}
		overlay->pages.items[overlay->pages.count++] = page;
		load_page(overlay, page, address);
	}
	overlay->recent[address / VALUE_PAGE % RECENT_PAGES] =
		(struct recent_page){ address, page };
	return page;
}

void overlay_begin_copies(struct overlay *overlay, struct line_copies *copies)
{
	overlay->copies = copies;
	overlay_next_epoch(overlay);
}

void overlay_end_copies(struct overlay *overlay)
{
	overlay->first_copy += overlay->copies->count;
	overlay->copies = NULL;
}

struct line_copy *overlay_copy_line(struct overlay *overlay, struct overlay_page *page, size_t line)
{
	struct line_copies *copies = overlay->copies;
	struct line_copy *copy;

	if (!vec_reserve(copies, 1)) {
		overlay->lacks_memory = true;
		return &overlay->spare_copy;
	}
	page->lines[line].copy = overlay->first_copy + copies->count;
	copy = &copies->items[copies->count++];
	memcpy(copy->bytes, page->bytes + line * LINE_SIZE, LINE_SIZE);
	copy->known = page->lines[line].known;
	copy->written = 0;
	copy->page = page;
	copy->line = (uint8_t)line;
	copy->is_shared = page->shared_lines >> line & 1;
	return copy;
}

void overlay_write(struct overlay *overlay, uint64_t address, uint64_t size, const uint8_t *bytes,
		   bool is_write)
{
	for (uint64_t done = 0, part; done < size && address + done < REGISTER_PAGES;
	     done += part) {
		struct overlay_page *page = overlay_page(overlay, address + done);
		const size_t offset = (address + done) % VALUE_PAGE, line = offset / LINE_SIZE;
		uint64_t mask;

		part = MIN(size - done, LINE_SIZE - offset % LINE_SIZE);
		mask = line_mask(offset % LINE_SIZE, part);
		overlay_touch(overlay, page, line)->written |= is_write ? mask : 0;
		page->lines[line].known = (page->lines[line].known & ~mask) | (bytes ? mask : 0);
		if (bytes)
			memcpy(page->bytes + offset, bytes + done, part);
	}
}

static void fill_page(struct overlay *overlay, struct overlay_page *page,
		      enum value_event_kind kind, bool is_write)
{
	for (size_t line = 0; line < PAGE_LINES; line++) {
		overlay_touch(overlay, page, line)->written |= is_write ? UINT64_MAX : 0;
		page->lines[line].known = kind == EVENT_ZEROS ? UINT64_MAX : 0;
	}
	memset(page->bytes, 0, VALUE_PAGE);
	if (kind != EVENT_UNKNOWN)
		page->shared_lines = kind == EVENT_SHARED ? UINT64_MAX : 0;
}

/* A page that was added after this fill was first undone has the fill in it already. */
static void fill_lazily(struct overlay *overlay, struct fill fill, bool is_write)
{
	const uint64_t number = undone_fills(overlay);
	const bool by_address = fill.size / VALUE_PAGE < overlay->pages.count;

	if (number == overlay->fills.count && !vec_push(&overlay->fills, fill)) {
		overlay->lacks_memory = true;
		return;
	}
	for (size_t i = 0; i < (by_address ? fill.size / VALUE_PAGE : overlay->pages.count); i++) {
		struct overlay_page *page =
			by_address ? find_page(overlay, fill.address + i * VALUE_PAGE)
				   : overlay->pages.items[i];

		if (page && page->address - fill.address < fill.size && page->fills <= number)
			fill_page(overlay, page, fill.kind, is_write);
	}
	overlay_touch(overlay, overlay->process, 0);
	overlay->process->words[PROCESS_FILLS]++;
}

void overlay_fill(struct overlay *overlay, struct fill fill, bool is_write)
{
	const uint64_t start = MIN(fill.address, REGISTER_PAGES);
	const uint64_t end = start + MIN(fill.size, REGISTER_PAGES - start);
	const uint64_t head = MIN(end - start, -start % VALUE_PAGE);
	const uint64_t tail = (end - start - head) % VALUE_PAGE;

	overlay_write(overlay, start, head, NULL, is_write);
	overlay_write(overlay, end - tail, tail, NULL, is_write);
	fill.address = start + head;
	fill.size = end - tail - fill.address;
	if (fill.size > MAX_EAGER_FILL) {
		fill_lazily(overlay, fill, is_write);
		return;
	}
	for (uint64_t done = 0; done < fill.size; done += VALUE_PAGE)
		fill_page(overlay, overlay_page(overlay, fill.address + done), fill.kind, is_write);
}

void overlay_swap(struct line_copy *copies, size_t count)
{
	for (struct line_copy *copy = copies; count--; copy++) {
		struct overlay_page *page = copy->page;
		uint8_t *line = page->bytes + (size_t)copy->line * LINE_SIZE;
		const uint64_t bit = UINT64_C(1) << copy->line;
		const struct line_copy other = *copy;

		memcpy(copy->bytes, line, LINE_SIZE);
		copy->known = page->lines[copy->line].known;
		copy->is_shared = page->shared_lines & bit;
		memcpy(line, other.bytes, LINE_SIZE);
		page->lines[copy->line].known = other.known;
		page->shared_lines = (page->shared_lines & ~bit) | (other.is_shared ? bit : 0);
	}
}

/* Reading adds no page, because a page may be added only at the oldest moment visited so far. */
static const struct overlay_page *page_to_read(struct overlay *overlay, uint64_t address)
{
	const struct overlay_page *page = find_page(overlay, address);

	if (page && page->fills <= undone_fills(overlay))
		return page;
	if (overlay->read_page.address != address ||
	    overlay->read_page.fills != undone_fills(overlay))
		load_page(overlay, &overlay->read_page, address);
	return &overlay->read_page;
}

size_t overlay_read(struct overlay *overlay, uint64_t address, size_t size, uint8_t *bytes,
		    bool *known)
{
	const struct overlay_page *page = NULL;
	size_t leading = 0;

	for (size_t i = 0; i < size; i++) {
		const size_t offset = (address + i) % VALUE_PAGE, line = offset / LINE_SIZE;
		bool is_known;

		if (i == 0 || offset == 0)
			page = address < REGISTER_PAGES && address + i < REGISTER_PAGES
				       ? page_to_read(overlay, address + i - offset)
				       : NULL;
		is_known = page && !(page->shared_lines >> line & 1) &&
			   page->lines[line].known >> offset % LINE_SIZE & 1;
		bytes[i] = is_known ? page->bytes[offset] : 0;
		if (known)
			known[i] = is_known;
		leading += is_known && leading == i;
	}
	return leading;
}
