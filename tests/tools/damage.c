/* damage SEED FILE: writes a damaged copy of the file to standard output. */
#include "tests/fixture/must.h"
#include "tests/fixture/seeds.h"

int main(int argc, char **argv)
{
	FILE *file = argc == 3 ? fopen(argv[2], "r") : NULL;
	byte_list bytes = { 0 };

	MUST(file);
	for (int byte; (byte = getc_unlocked(file)) != EOF;)
		MUST(vec_push(&bytes, (uint8_t)byte));
	fclose(file);
	MUST(bytes.count);
	damage(&bytes, strtoull(argv[1], NULL, 10));
	MUST(fwrite(bytes.items, bytes.count, 1, stdout) == 1);
	vec_free(&bytes);
	return 0;
}
