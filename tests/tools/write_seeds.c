/* write_seeds NAME: writes that fuzz target's first inputs into the current folder. */
#include "tests/fixture/must.h"
#include "tests/fixture/values_seed.h"

#include <string.h>

int main(int argc, char **argv)
{
	const struct seed_set *const sets[] = {
		&recording_seeds, &text_seeds,   &pt_seeds, &jitdump_seeds,
		&stub_seeds,      &values_seeds, NULL
	};
	const struct seed_set *const *set = sets;

	while (argc == 2 && *set && strcmp((*set)->name, argv[1]) != 0)
		set++;
	MUST(argc == 2 && *set);
	for (unsigned number = 0; number < (*set)->count; number++) {
		byte_list bytes = (*set)->make(number);
		char name[32];
		FILE *file;

		snprintf(name, sizeof(name), "seed-%u", number);
		file = fopen(name, "w");
		MUST(file && fwrite(bytes.items, bytes.count, 1, file) == 1 && !fclose(file));
		vec_free(&bytes);
	}
	return 0;
}
