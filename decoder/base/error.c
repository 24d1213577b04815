/* Fills in struct bt_error, and reads its code back. */
#include <btplug/error.h>

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
	CODE_OFFSET = sizeof(struct bt_error) - 1
};

enum bt_error_code bt_error_code_of(const struct bt_error *error)
{
	return (enum bt_error_code)error->message[CODE_OFFSET];
}

/* Formats into a copy, because an argument may be the message that is being replaced. */
__attribute__((format(printf, 3, 0))) static void
set_error(struct bt_error *error, enum bt_error_code code, const char *format, va_list arguments)
{
	struct bt_error made = { .message[CODE_OFFSET] = (char)code };

	vsnprintf(made.message, CODE_OFFSET, format, arguments);
	*error = made;
}

bool bt_fail(struct bt_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_error(error, BT_ERROR_BAD_DATA, format, arguments);
	va_end(arguments);
	return false;
}

bool bt_fail_as(struct bt_error *error, enum bt_error_code code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_error(error, code, format, arguments);
	va_end(arguments);
	return false;
}

bool bt_fail_os(struct bt_error *error, int number, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_error(error, number == ENOMEM ? BT_ERROR_NO_MEMORY : BT_ERROR_OS, format, arguments);
	va_end(arguments);
	return bt_fail_as(error, bt_error_code_of(error), "%s: %s", error->message,
			  strerror(number));
}

bool bt_fail_no_memory(struct bt_error *error)
{
	return bt_fail_as(error, BT_ERROR_NO_MEMORY, "out of memory");
}

bool bt_fail_cancelled(struct bt_error *error)
{
	return bt_fail_as(error, BT_ERROR_CANCELLED, "interrupted");
}
