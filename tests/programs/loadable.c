/* A library for dlopen.c. With and without -DSECOND, different code lies at the same offsets. */
int entry(int count);

#ifdef SECOND
__attribute__((noinline)) static int second(int count)
{
	return count > 0 ? 2 * second(count - 1) : 1;
}

int entry(int count)
{
	return second(count);
}
#else
__attribute__((noinline)) static int first(int count)
{
	int sum = 0;

	while (count > 0)
		sum += count--;
	return sum;
}

int entry(int count)
{
	return first(count);
}
#endif
