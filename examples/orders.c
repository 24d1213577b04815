/* Adds up orders, which are given as "ITEM:QUANTITY". two-runs.md compares its runs. */
#include <stdio.h>
#include <stdlib.h>

enum {
	ITEMS = 1000
};

static int codes[ITEMS];

static int find(int code)
{
	for (int i = 0; i < ITEMS; i++)
		if (codes[i] == code)
			return i;
	return -1;
}

static int price(int code, int quantity)
{
	const unsigned char packs = quantity / 10;

	if (packs == 0)
		return 5 * (quantity % 10);
	return 40 * packs + find(code) % 7;
}

int main(int argc, char **argv)
{
	int total = 0;

	for (int i = 0; i < ITEMS; i++)
		codes[i] = i;
	for (int i = 1; i < argc; i++) {
		char *rest;
		const int code = (int)strtol(argv[i], &rest, 10);

		total += price(code, *rest ? atoi(rest + 1) : 1);
	}
	printf("total %d\n", total);
	return 0;
}
