/* Allocation failures in the parts of a binary that are loaded on first use. */
#include "decoder/image/binary.h"
#include "tests/unit/unit.h"

TEST(lazy_loading, the_private_error_numbers_of_elfutils_mean_out_of_memory)
{
	EXPECT_TEXT(elf_errmsg(LIBELF_NO_MEMORY), "out of memory");
	EXPECT_TEXT(dwarf_errmsg(LIBDW_NO_MEMORY), "out of memory");
}

struct attempt {
	Dwarf *dwarf;
	unsigned calls;
};

/* Calls the installed handler, as libdw does when it cannot allocate. */
static void run_out_of_memory(void *context)
{
	struct attempt *attempt = context;
	const Dwarf_OOM handler = dwarf_new_oom_handler(attempt->dwarf, abort);

	attempt->calls++;
	handler();
}

TEST(lazy_loading, a_failure_inside_libdw_is_a_lasting_error_and_not_an_exit)
{
	struct binary_store *store = binary_store_new(NULL);
	struct bt_error error;
	struct binary *binary;
	struct attempt attempt = { 0 };

	REQUIRE(store);
	binary = binary_store_open(store, "/proc/self/exe", true, &error);
	REQUIRE(binary);
	binary_line(binary, 0);
	REQUIRE(binary->lines.dwarf);
	CU_ASSERT(binary_store_check(store, &error));
	attempt.dwarf = binary->lines.dwarf;
	dwarf_store_call(&binary->lines.store, run_out_of_memory, &attempt);
	dwarf_store_call(&binary->lines.store, run_out_of_memory, &attempt);
	EXPECT_EQ(attempt.calls, 1);
	CU_ASSERT(!binary_line(binary, 0).file);
	CU_ASSERT(!binary_store_check(store, &error));
	EXPECT_EQ(bt_error_code_of(&error), BT_ERROR_NO_MEMORY);
	/* libdw was not really interrupted, so its handle can be freed. */
	binary->lines.store.is_abandoned = false;
	binary_store_release(store);
}
