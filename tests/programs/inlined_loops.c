/* A loop that is inlined twice. Its longest run is in the copy that does less in all. */
static volatile unsigned sink;

static inline __attribute__((always_inline)) void store(unsigned number)
{
	sink = number;
}

static inline __attribute__((always_inline)) void count_down(unsigned from)
{
	while (from)
		store(from--);
}

__attribute__((noipa)) static void often(unsigned from)
{
	count_down(from);
}

__attribute__((noipa)) static void rarely(unsigned from)
{
	count_down(from);
}

int main(void)
{
	for (unsigned i = 0; i < 100; i++)
		often(10);
	rarely(70);
	return 0;
}
