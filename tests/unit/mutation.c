/* Seeded damage to sound inputs. exercise.h holds the checks; these make sure that they were
 * reached. */
#include "tests/fixture/exercise.h"
#include "tests/fixture/random.h"
#include "tests/fixture/seeds.h"
#include "tests/unit/unit.h"

#include <string.h>

static void damage(byte_list *bytes, struct random *random)
{
	static const uint8_t edges[] = { 0, 1, 2, 0x7f, 0x80, 0x82, 0xff };

	for (uint32_t left = 1 + random_below(random, 3); left; left--) {
		const size_t at = random_below(random, bytes->count);
		const size_t size =
			1 + random_below(random, bytes->count - at < 8 ? bytes->count - at : 8);

		if (random_one_in(random, 10))
			bytes->count = at + 1;
		else if (random_one_in(random, 3))
			memset(bytes->items + at, edges[random_below(random, sizeof(edges))], size);
		else
			bytes->items[at] ^= (uint8_t)(1U << random_below(random, 8));
	}
}

static unsigned survivors(byte_list (*seed)(unsigned), unsigned seeds,
			  bool (*exercise)(const uint8_t *, size_t), unsigned rounds)
{
	unsigned count = 0;

	for (unsigned round = 0; round < rounds; round++) {
		struct random random = { round };
		byte_list bytes = seed(round % seeds);

		damage(&bytes, &random);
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
