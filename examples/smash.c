/* Overruns a buffer on its stack, and dies when it returns through what it wrote there. */
#include <stdio.h>

static void copy(char *to, const char *from)
{
	while (*from)
		*to++ = *from++;
}

static int parse(const char *field)
{
	char name[8] = "";

	copy(name, field);
	return name[0];
}

static int handle(const char *request)
{
	return request[0] == '#' ? 0 : parse(request);
}

int main(void)
{
	handle("bob");
	handle("#nobody");
	handle("AAAAAAAAAAAAAAAAAAAAAA");
	puts("done");
	return 0;
}
