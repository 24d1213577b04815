/*
 * The state at the current moment, as an overlay of pages on the end state. The registers of each
 * thread are a page too, at an address that no program has.
 *
 * Undoing goes in epochs. The first change to a line of 64 bytes in an epoch appends a copy of the
 * line to a list. Swapping such copies with their lines moves across the epoch in either direction,
 * which is how the state moves forward although the log holds only old values.
 */
#ifndef DECODER_VALUES_OVERLAY_H
#define DECODER_VALUES_OVERLAY_H

#include "decoder/values/log.h"

#include <support/map.h>
#include <support/util.h>

enum {
	LINE_SIZE = 64,
	PAGE_LINES = VALUE_PAGE / LINE_SIZE,
	RECENT_PAGES = 1024,
};

/* Programs have addresses below this. */
#define REGISTER_PAGES (UINT64_C(1) << (8 * VALUE_ADDRESS_BYTES))

struct overlay_page {
	union {
		uint8_t bytes[VALUE_PAGE];
		uint64_t words[VALUE_PAGE / 8];
	};
	struct line_state {
		uint64_t known; /* a bit for each byte */
		/* The number of the line's latest copy, among all copies ever made. */
		uint64_t copy;
	} lines[PAGE_LINES];
	uint64_t shared_lines; /* these are unknown, whatever the program stores in them */
	uint64_t address;
	uint64_t fills; /* the page holds nothing while fewer fills than this are undone */
};

struct line_copy {
	uint8_t bytes[LINE_SIZE];
	uint64_t known;
	uint64_t written; /* the bytes that a search for writes should find */
	struct overlay_page *page;
	uint8_t line;
	bool is_shared;
};

struct line_copies {
	struct line_copy *items;
	size_t count;
	size_t capacity;
};

/* An event that sets many whole pages. It gets no pages of its own, since it can span terabytes. */
struct fill {
	uint64_t address;
	uint64_t size;
	enum value_event_kind kind;
};

/* The words of the page of thread slot 0, which holds the rest of what changes over time. */
enum process_word {
	PROCESS_SLOT,  /* of the thread that ran last */
	PROCESS_FILLS, /* how many are undone */
};

struct overlay {
	const struct value_log *log;
	struct map by_address;
	VEC(struct overlay_page *) pages;
	struct recent_page {
		uint64_t address;
		struct overlay_page *page;
	} recent[RECENT_PAGES];
	struct overlay_page *process;
	VEC(struct fill) fills; /* newest first */

	struct line_copies *copies;
	uint64_t first_copy;  /* the number of copies->items[0] */
	uint64_t epoch_start; /* the number of the epoch's first copy */
	bool lacks_memory;

	struct overlay_page spare_page; /* takes the writes after an allocation has failed */
	struct line_copy spare_copy;
	struct overlay_page read_page; /* the last page that was read and is not in the overlay */
};

void overlay_init(struct overlay *overlay, const struct value_log *log);
void overlay_free(struct overlay *overlay);

/* Returns the page at a page's address, after adding it if need be. */
struct overlay_page *overlay_add_page(struct overlay *overlay, uint64_t address);

static inline struct overlay_page *overlay_page(struct overlay *overlay, uint64_t address)
{
	const struct recent_page *recent = &overlay->recent[address / VALUE_PAGE % RECENT_PAGES];

	address -= address % VALUE_PAGE;
	return likely(recent->address == address) ? recent->page
						  : overlay_add_page(overlay, address);
}

static inline struct overlay_page *overlay_registers(struct overlay *overlay, uint64_t slot)
{
	return overlay_page(overlay, REGISTER_PAGES + slot * VALUE_PAGE);
}

/* Begins an epoch that appends to an empty list, until overlay_end_copies. */
void overlay_begin_copies(struct overlay *overlay, struct line_copies *copies);
void overlay_end_copies(struct overlay *overlay);

static inline void overlay_next_epoch(struct overlay *overlay)
{
	overlay->epoch_start = overlay->first_copy + overlay->copies->count;
}

struct line_copy *overlay_copy_line(struct overlay *overlay, struct overlay_page *page,
				    size_t line);

/* Call this before changing a line. Returns the line's copy in this epoch. */
static inline struct line_copy *overlay_touch(struct overlay *overlay, struct overlay_page *page,
					      size_t line)
{
	const uint64_t copy = page->lines[line].copy;

	return likely(copy >= overlay->epoch_start)
		       ? &overlay->copies->items[copy - overlay->first_copy]
		       : overlay_copy_line(overlay, page, line);
}

static inline void overlay_touch_bytes(struct overlay *overlay, struct overlay_page *page,
				       size_t offset, size_t size)
{
	for (size_t line = offset / LINE_SIZE; line * LINE_SIZE < offset + size; line++)
		overlay_touch(overlay, page, line);
}

/* Returns the bits of `size` bytes, which is at least 1, at an offset in a line. */
static inline uint64_t line_mask(size_t offset, size_t size)
{
	return UINT64_MAX >> (LINE_SIZE - size) << offset;
}

/* Sets memory to `bytes`, or makes it unknown if that is NULL. */
void overlay_write(struct overlay *overlay, uint64_t address, uint64_t size, const uint8_t *bytes,
		   bool is_write);

/* Undoes an event that has no data. The same event must be undone at the same moment each time. */
void overlay_fill(struct overlay *overlay, struct fill fill, bool is_write);

void overlay_swap(struct line_copy *copies, size_t count);

/* As bt_values_read. */
size_t overlay_read(struct overlay *overlay, uint64_t address, size_t size, uint8_t *bytes,
		    bool *known);

#endif
