/*
 * A program without a C library, so that its recording is small and needs one binary. It has a
 * loop, an inlined function, an indirect call, and recursion deep enough to grow a call stack.
 */
static volatile int sink;

__attribute__((always_inline)) static inline void add(int value)
{
	sink += value;
}

__attribute__((noinline)) static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	add(depth);
}

static void (*volatile indirect)(int) = descend;

__attribute__((noinline)) static void work(void)
{
	for (int i = 0; i < 40; i += 13) {
		if (i % 2)
			add(i);
		indirect(i);
	}
}

void _start(void)
{
	work();
	__asm__ volatile("syscall" : : "a"(60), "D"(0));
}
