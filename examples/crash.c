/* Dies by a call through a null pointer. Its history shows the decision that led there. */
#include <stdio.h>

typedef int handler(int number);

static int halve(int number)
{
	return number / 2;
}

static int triple(int number)
{
	return 3 * number + 1;
}

handler *handlers[3] = { halve, triple };

__attribute__((noinline)) static int classify(int number)
{
	if (number == 1)
		return 2;
	return number % 2;
}

int main(void)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the fault that it is here for */
	for (int number = 6; number; number = handlers[classify(number)](number))
		printf("%d\n", number);
	return 0;
}
