/* Seeded damage to sound inputs. exercise.h holds the checks; these make sure that they were
 * reached. */
#include "tests/fixture/exercise.h"

#include "tests/fixture/seeds.h"
#include "tests/unit/unit.h"

static unsigned survivors(byte_list (*seed)(unsigned), unsigned seeds,
			  bool (*exercise)(const uint8_t *, size_t), unsigned rounds)
{
	unsigned count = 0;

	for (unsigned round = 0; round < rounds; round++) {

		byte_list bytes = seed(round % seeds);

		damage(&bytes, round);
		count += exercise(bytes.items, bytes.count);
		vec_free(&bytes);
	}
	return count;
}

TEST(mutation, damaged_recordings_open_or_say_why)
{
	const unsigned opened =
		survivors(seed_recording, RECORDING_SEEDS, exercise_recording, 4000);

	CU_ASSERT(opened > 2000 && opened < 4000);
}

TEST(mutation, damaged_pt_is_a_gap_or_what_libipt_finds)
{
	CU_ASSERT(survivors(seed_pt, PT_SEEDS, exercise_pt, 1500) > 100);
}
