/* write_seeds recording|pt: writes that fuzz target's first inputs into the current folder. */
#include "tests/fixture/must.h"
#include "tests/fixture/seeds.h"

#include <string.h>

int main(int argc, char **argv)
{
	const bool pt = argc > 1 && !strcmp(argv[1], "pt");

	for (unsigned number = 0; number < (pt ? PT_SEEDS : RECORDING_SEEDS); number++) {
		byte_list bytes = pt ? seed_pt(number) : seed_recording(number);
		char name[32];
		FILE *file;

		snprintf(name, sizeof(name), "seed-%u", number);
		file = fopen(name, "w");
		MUST(file && fwrite(bytes.items, bytes.count, 1, file) == 1 && !fclose(file));
		vec_free(&bytes);
	}
	return 0;
}
