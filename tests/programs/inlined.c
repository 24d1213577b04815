/* Functions that are inlined into several callers, with counts that can be worked out by hand. */
static volatile unsigned odd, even, sink;

__attribute__((noipa)) static void leaf(void)
{
	sink++;
}

/* This function has no symbol. */
static inline __attribute__((always_inline)) void tally(unsigned number)
{
	if (number & 1) {
		odd++; /* counted */
		leaf();
	} else {
		even++;
	}
}

/* This function is inlined, and is also called through a pointer. */
static inline __attribute__((always_inline)) void twice(unsigned number)
{
	sink += 2 * number; /* doubled */
}

static void (*volatile pointer)(unsigned) = twice;

__attribute__((noipa)) static void few(unsigned number)
{
	tally(number);
	twice(number);
}

__attribute__((noipa)) static void many(unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		tally(i);
		twice(i);
	}
}

int main(void)
{
	for (unsigned i = 0; i < 10; i++)
		few(i);
	many(1000);
	pointer(1);
	leaf();
	return 0;
}
