/*
 * A program without a C library, of two units: this file, compiled with and without -DSECOND. Both
 * have nested inlined calls whose code lies in several ranges, and types for dwz to share.
 */
#include <stdio.h>

#define INLINE static inline __attribute__((always_inline))

static volatile int sink;
static FILE *volatile stream;

void second(int count);

INLINE void inner(int value)
{
	if (__builtin_expect(value % 7 == 3, 0))
		sink = sink * value + (stream != NULL);
	sink ^= value;
}

INLINE void middle(int value)
{
	inner(value);
	sink--;
	inner(value + sink);
}

#ifdef SECOND
void second(int count)
{
	for (int i = 0; i < count; i++)
		middle(i);
}
#else
__attribute__((noinline)) static void first(int value)
{
	sink++;
	middle(value);
}

void _start(void)
{
	for (int i = 0; i < 5; i++)
		first(i);
	second(9);
	__asm__ volatile("syscall" : : "a"(60), "D"(0));
}
#endif
