/*
 * TEST(suite, name) { ... } defines a CUnit test and registers it. A suite is
 * named after its file. `unit WORD` runs the tests whose suite holds WORD.
 */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <CUnit/CUnit.h>
#include <stdint.h>
#include <stdlib.h>

void unit_register(const char *suite, const char *name, void (*function)(void));
void unit_expect_eq(uint64_t actual, uint64_t expected, const char *what, const char *file,
		    unsigned line);
void unit_expect_text(const char *actual, const char *expected, const char *file, unsigned line);

#define TEST(suite, name)                                                                          \
	static void test_##name(void);                                                             \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		unit_register(#suite, #name, test_##name);                                         \
	}                                                                                          \
	static void test_##name(void)

/* Unlike CUnit's own, these say what the value was. */
#define EXPECT_EQ(actual, expected)                                                                \
	unit_expect_eq((uint64_t)(actual), (uint64_t)(expected), #actual, __FILE__, __LINE__)
#define EXPECT_TEXT(actual, expected) unit_expect_text(actual, expected, __FILE__, __LINE__)

/* Ends the test. CUnit leaves by longjmp; abort() tells the analyser so. */
#define REQUIRE(condition)                                                                         \
	((condition) ? (void)0                                                                     \
		     : (CU_assertImplementation(CU_FALSE, __LINE__, #condition, __FILE__, "",      \
						CU_TRUE),                                          \
			abort()))

#endif
