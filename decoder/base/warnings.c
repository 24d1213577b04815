#include "decoder/base/warnings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void warn(struct warnings *warnings, const char *format, ...)
{
	struct warning *warning = warnings->kinds;
	va_list arguments;

	for (; warning < warnings->kinds + warnings->count; warning++) {
		if (warning->format != format)
			continue;
		snprintf(warning->text + warning->length, sizeof(warning->text) - warning->length,
			 " (and %" PRIu64 " more like it)", warning->count++);
		return;
	}
	if (warnings->count == MAX_WARNINGS)
		return;
	va_start(arguments, format);
	vsnprintf(warning->text, sizeof(warning->text), format, arguments);
	va_end(arguments);
	warning->format = format;
	warning->count = 1;
	warning->length = strlen(warning->text);
	warnings->texts[warnings->count++] = warning->text;
}
