/* Chains of tail calls that pass one function twice. -DLIBRARY gives the shared library. */
#define KEPT __attribute__((noipa))

long api(long count);

static volatile long sink;

static inline long spin(long count)
{
	while (count--)
		sink += count;
	return sink;
}

#ifdef LIBRARY

KEPT long heavy(long count)
{
	return spin(count);
}

KEPT long api(long count)
{
	return heavy(2 * count);
}

#else

typedef long step(long value);

KEPT long dispatch(step *next, long value)
{
	return next(value);
}

KEPT long last(long count)
{
	return spin(count);
}

KEPT long second(long count)
{
	return dispatch(last, count + 1);
}

KEPT long first(long count)
{
	return dispatch(second, 2 * count);
}

step state_a, state_b, state_c;

/* The differences of the Thue-Morse sequence have three values, and no part comes twice in a row.
 */
static inline long next_state(long index)
{
	static step *const states[] = { state_b, state_c, state_a };

	if (index == 2000)
		return 0;
	return states[1 + __builtin_parityl(index + 2) - __builtin_parityl(index + 1)](index + 1);
}

KEPT long state_a(long index)
{
	return next_state(index);
}

KEPT long state_b(long index)
{
	return next_state(index);
}

KEPT long state_c(long index)
{
	return next_state(index);
}

int main(void)
{
	api(1000);
	for (int i = 0; i < 10; i++)
		dispatch(first, 100);
	return (int)state_a(0);
}

#endif
