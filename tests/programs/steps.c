/* A few calls whose lines the tests know. */
#include <stdio.h>

__attribute__((noinline)) static int twice(int number)
{
	return 2 * number; /* in twice */
}

__attribute__((noinline)) static int sum(int count)
{
	int total = 0;

	for (int i = 0; i < count; i++)
		total += twice(i); /* the call */
	return total;
}

int main(void)
{
	printf("%d\n", sum(3));
	return 0;
}
