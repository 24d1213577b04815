/*
 * Collects warnings about problems that do not stop the work. A warning that recurs with the same
 * format string is counted, not repeated.
 */
#ifndef DECODER_BASE_WARNINGS_H
#define DECODER_BASE_WARNINGS_H

#include <stddef.h>
#include <stdint.h>

enum {
	MAX_WARNINGS = 32
};

struct warnings {
	struct warning {
		const char *format; /* identifies the kind of warning */
		uint64_t count;
		size_t length; /* of the first occurrence's text */
		char text[256];
	} kinds[MAX_WARNINGS];
	const char *texts[MAX_WARNINGS];
	size_t count;
};

void warn(struct warnings *warnings, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
