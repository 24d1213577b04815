/* Reading the program's memory without risk of a fault, and other services of the system. */
#ifndef CAPTURE_RECORDER_UNDO_SYSTEM_H
#define CAPTURE_RECORDER_UNDO_SYSTEM_H

#include "capture/common/image_walk.h"
#include "capture/recorder/undo/log.h"

/* VG_(memcpy) copies a word at a time. */
static inline void system_copy(void *to, const void *from, size_t size)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* VG_(memcmp) compares a byte at a time. */
static inline bool system_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
	size_t done = 0;

	while (done + 8 <= size && *(const uint64_t *)(a + done) == *(const uint64_t *)(b + done))
		done += 8;
	return VG_(memcmp)(a + done, b + done, size - done) == 0;
}

static inline struct value_array system_array(XArray *array)
{
	void *items;
	Word count;

	VG_(getContentsXA_UNSAFE)(array, &items, &count);
	return (struct value_array){ (Addr)items, (uint64_t)count };
}

void system_advise(void *start, size_t size, Int advice);

/* Returns false unless all of the memory is readable. */
bool system_read(Addr address, void *bytes, size_t size);

/* Returns a walk of this process's memory, which is valid until system_end_walk. */
struct image_walk *system_begin_walk(bool (*put)(void *context, uint64_t address, const void *bytes,
						 uint64_t size),
				     void *context);
void system_end_walk(void);

#endif
