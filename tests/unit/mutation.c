/*
 * Damages valid inputs with fixed seeds. The checks are in exercise.h; these tests make sure that
 * enough damaged inputs got far enough to reach them.
 */
#include "tests/fixture/exercise.h"

#include "tests/fixture/seeds.h"
#include "tests/unit/unit.h"

static unsigned count_accepted(const struct seed_set *seeds,
			       bool (*exercise)(const uint8_t *, size_t), unsigned rounds)
{
	unsigned count = 0;

	for (unsigned round = 0; round < rounds; round++) {
		byte_list bytes = seeds->make(round % seeds->count);

		damage(&bytes, round);
		count += exercise(bytes.items, bytes.count);
		vec_free(&bytes);
	}
	return count;
}

TEST(mutation, damaged_recordings_open_or_say_why)
{
	const unsigned opened = count_accepted(&recording_seeds, exercise_recording, 4000);

	CU_ASSERT(opened > 2000 && opened < 4000);
}

TEST(mutation, damaged_pt_is_a_gap_or_what_libipt_finds)
{
	CU_ASSERT(count_accepted(&pt_seeds, exercise_pt, 1500) > 100);
}

TEST(mutation, damaged_text_gives_its_stacks)
{
	CU_ASSERT(count_accepted(&text_seeds, exercise_recording, 1000) > 500);
}

TEST(mutation, a_damaged_jitdump_gives_its_code_or_none)
{
	const unsigned with_code = count_accepted(&jitdump_seeds, exercise_jitdump, 1000);

	CU_ASSERT(with_code > 50 && with_code < 1000);
}

TEST(mutation, the_stub_answers_damaged_packets_with_whole_ones)
{
	const unsigned answered = count_accepted(&stub_seeds, exercise_stub, 1000);

	CU_ASSERT(answered > 500 && answered < 1000);
}
