/* Runs the registered tests, and prints a line for each as the end-to-end tests do. */
#include "tests/unit/unit.h"

#include <support/vec.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct test {
	const char *suite;
	const char *name;
	void (*function)(void);
};

static VEC(struct test) tests;

void unit_register(const char *suite, const char *name, void (*function)(void))
{
	if (!vec_push(&tests, (struct test){ suite, name, function }))
		abort();
}

void unit_expect_eq(uint64_t actual, uint64_t expected, const char *what, const char *file,
		    unsigned line)
{
	char text[256];

	snprintf(text, sizeof(text),
		 "%s is %" PRId64 " (%#" PRIx64 "), not %" PRId64 " (%#" PRIx64 ")", what,
		 (int64_t)actual, actual, (int64_t)expected, expected);
	CU_assertImplementation(actual == expected, line, text, file, "", CU_FALSE);
}

void unit_expect_text(const char *actual, const char *expected, const char *file, unsigned line)
{
	char text[4096];

	snprintf(text, sizeof(text), "got \"%s\", not \"%s\"", actual ? actual : "(null)",
		 expected);
	CU_assertImplementation(actual && !strcmp(actual, expected), line, text, file, "",
				CU_FALSE);
}

static bool run(const struct test *test)
{
	CU_pSuite suite = CU_get_suite(test->suite);

	if (!suite)
		suite = CU_add_suite(test->suite, NULL, NULL);
	if (CU_run_test(suite, CU_add_test(suite, test->name, test->function)) != CUE_SUCCESS)
		abort();
	printf("%s %s: %s\n", CU_get_failure_list() ? "FAIL" : "ok  ", test->suite, test->name);
	for (CU_pFailureRecord failure = CU_get_failure_list(); failure; failure = failure->pNext)
		printf("     | %s:%u: %s\n", failure->strFileName, failure->uiLineNumber,
		       failure->strCondition);
	fflush(stdout);
	return !CU_get_failure_list();
}

int main(int argc, char **argv)
{
	bool passed = true;

	if (CU_initialize_registry() != CUE_SUCCESS)
		return 1;
	vec_each(test, &tests)
		if (argc < 2 || strstr(test->suite, argv[1]))
			passed &= run(test);
	CU_cleanup_registry();
	vec_free(&tests);
	return !passed;
}
