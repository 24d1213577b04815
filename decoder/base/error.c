#include <btplug/error.h>

#include <stdarg.h>
#include <stdio.h>

bool bt_fail(struct bt_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	return false;
}
