/*
 * Makes one of btplug's own allocations fail. The linker's --wrap sends them here, and those of
 * the libraries are left alone. FAILING_ALLOCATION=N fails the Nth. A run that makes fewer than N
 * creates the file "all-allocations-tried" as it exits.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_long until_failure;

__attribute__((constructor)) static void read_request(void)
{
	const char *number = getenv("FAILING_ALLOCATION");

	until_failure = number ? strtol(number, NULL, 10) : 0;
}

__attribute__((destructor)) static void report_no_failure(void)
{
	if (until_failure > 0)
		close(creat("all-allocations-tried", 0600));
}

static bool fails(void)
{
	if (--until_failure)
		return false;
	errno = ENOMEM;
	return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists. */
#define WRAP(type, name, failure, parameters, arguments)                                           \
	type __real_##name parameters;                                                             \
	type __wrap_##name parameters                                                              \
	{                                                                                          \
		return fails() ? failure : __real_##name arguments;                                \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(int, posix_memalign, ENOMEM, (void **made, size_t alignment, size_t size),
     (made, alignment, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, strndup, NULL, (const char *text, size_t size), (text, size))
WRAP(int, vasprintf, -1, (char **made, const char *format, va_list list), (made, format, list))
WRAP(void *, mmap, MAP_FAILED,
     (void *address, size_t size, int protection, int flags, int fd, off_t offset),
     (address, size, protection, flags, fd, offset))

int __wrap_asprintf(char **made, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	const int size = __wrap_vasprintf(made, format, list);

	va_end(list);
	return size;
}
