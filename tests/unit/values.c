/* The engine of values on a log that is written by hand. e2e/values.sh has the recorder's logs. */
#include "tests/fixture/exercise.h"
#include "tests/fixture/must.h"
#include "tests/fixture/values_seed.h"
#include "tests/unit/unit.h"

#include <btplug/values.h>

struct opened {
	struct walked walked;
	struct bt_index *index;
	struct bt_values *values; /* or NULL */
	struct bt_error error;
};

static void open_values(struct opened *opened, const byte_list *image)
{
	*opened = (struct opened){ 0 };
	values_seed_open(&opened->walked, image->items, image->count);
	opened->index =
		bt_index_new(opened->walked.recording, &(struct bt_walk){ 0 }, &opened->error);
	MUST(opened->index);
	opened->values = bt_values_load(opened->index, 100, &opened->error);
}

static void close_values(struct opened *opened)
{
	bt_values_free(opened->values);
	bt_index_free(opened->index);
	walked_close(&opened->walked);
}

static struct bt_position position_after(struct bt_index *index, uint32_t thread, unsigned steps)
{
	struct bt_position position;

	MUST(bt_index_place(index, thread, 0, BT_FORWARD, &position));
	while (steps--)
		MUST(bt_index_step(index, &position, BT_FORWARD, NULL));
	return position;
}

static uint64_t counter(struct bt_values *values)
{
	uint64_t word;

	CU_ASSERT_EQUAL(bt_values_read(values, SEED_COUNTER, 8, (uint8_t *)&word, NULL), 8);
	return word;
}

TEST(values, every_position_has_its_state_in_any_order)
{
	byte_list image = values_seeds.make(0);
	struct opened opened;

	open_values(&opened, &image);
	MUST(opened.values);
	for (unsigned i = 0; i < 16; i++) {
		const uint32_t thread = i * 3 % 8 / 4, steps = i * 3 % 4;
		struct bt_registers registers;
		struct bt_position other;
		uint8_t byte;

		CU_ASSERT_EQUAL(
			bt_values_seek(opened.values, position_after(opened.index, thread, steps)),
			BT_SEEK_DONE);
		CU_ASSERT(bt_values_registers(opened.values, thread, &registers));
		CU_ASSERT_EQUAL(registers.general[BT_RAX], 10 + (steps + 1) / 2);
		CU_ASSERT_EQUAL(counter(opened.values), 2 * thread + (steps + 1) / 2);
		CU_ASSERT_EQUAL(bt_values_read(opened.values, SEED_MAPPING + 5000, 1, &byte, NULL),
				thread == 0);
		/* The second thread is born after the first has stopped. */
		CU_ASSERT_EQUAL(bt_values_position(opened.values, !thread, &other), thread == 1);
		CU_ASSERT(thread == 0 ||
			  bt_position_equal(other, position_after(opened.index, 0, 4)));
	}
	close_values(&opened);
	vec_free(&image);
}

TEST(values, a_search_ends_at_its_limit)
{
	const struct bt_memory_range range = { SEED_COUNTER, 8 };
	struct bt_write_search search = { BT_BACKWARD, &range, 1, .has_limit = true };
	byte_list image = values_seeds.make(0);
	struct opened opened;
	struct bt_write write;

	open_values(&opened, &image);
	MUST(opened.values &&
	     bt_values_seek(opened.values, position_after(opened.index, 0, 2)) == BT_SEEK_DONE);
	search.limit = bt_values_moment(opened.values);
	bt_values_restore(opened.values, BT_MOMENT_END);
	for (unsigned old = 3; old > 0; old--) {
		MUST(bt_values_find_write(opened.values, &search, &write) == BT_WRITE_FOUND);
		CU_ASSERT(write.before.bytes[0] == old && write.after.bytes[0] == old + 1);
		CU_ASSERT(bt_position_equal(write.position,
					    position_after(opened.index, old / 2, old % 2 * 2)));
	}
	CU_ASSERT_EQUAL(bt_values_find_write(opened.values, &search, &write), BT_WRITE_NONE);
	CU_ASSERT_EQUAL(bt_values_moment(opened.values), search.limit);
	CU_ASSERT_EQUAL(counter(opened.values), 1);
	close_values(&opened);
	vec_free(&image);
}

TEST(values, damage_to_any_stored_byte_is_refused)
{
	byte_list image = values_seeds.make(0);

	for (size_t i = 0; i < image.count; i++) {
		struct opened opened;

		image.items[i] ^= 0x10;
		open_values(&opened, &image);
		CU_ASSERT(!opened.values && strstr(opened.error.message, "damaged"));
		CU_ASSERT(bt_values_are_stored(opened.walked.recording, 100));
		close_values(&opened);
		image.items[i] ^= 0x10;
	}
	vec_free(&image);
}

TEST(values, damage_behind_a_good_checksum_is_survived)
{
	unsigned usable = 0;

	for (unsigned round = 0; round < 2000; round++) {
		byte_list bytes = values_seeds.make(round % values_seeds.count);

		damage(&bytes, round);
		usable += exercise_values(bytes.items, bytes.count);
		vec_free(&bytes);
	}
	CU_ASSERT(usable > 200 && usable < 1800);
}
