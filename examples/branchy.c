/* A branchy function that is hot: it sorts characters into classes. */
#include <stdio.h>

static int letters, digits, spaces, others;

static void classify(int c)
{
	if (c >= 'a')
		letters++;
	else if (c >= '0')
		digits++;
	else if (c == ' ')
		spaces++;
	else
		others++;
}

static void scan(const char *text)
{
	while (*text)
		classify(*text++);
}

int main(void)
{
	for (int i = 0; i < 2000; i++)
		scan("branch 66 took 13 cycles, or so.");
	printf("%d letters, %d digits, %d spaces, %d others\n", letters, digits, spaces, others);
	return 0;
}
