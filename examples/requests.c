/* Handles a thousand requests. One of them is far slower than the rest. */
#include <stdio.h>

enum {
	SLOTS = 4096
};

static int table[SLOTS];

static int is_free(int slot)
{
	return table[slot % SLOTS] == 0;
}

static int find_slot(int key)
{
	int slot = key;

	while (!is_free(slot))
		slot++;
	return slot % SLOTS;
}

static int key_of(int request)
{
	if (request == 617)
		return 0;
	return request;
}

static void handle(int request)
{
	int key = key_of(request);

	table[find_slot(key)] = 1;
}

int main(void)
{
	for (int request = 0; request < 1000; request++)
		handle(request);
	puts("done");
	return 0;
}
