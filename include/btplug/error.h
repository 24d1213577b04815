/*
 * How the library reports errors. A function that can fail takes a struct bt_error last and
 * returns false or NULL. It then leaves a code for the program to test, and a sentence to show
 * to the user.
 */
#ifndef BTPLUG_ERROR_H
#define BTPLUG_ERROR_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum bt_error_code {
	BT_ERROR_BAD_DATA,  /* the input is damaged, or does not hold what was asked for */
	BT_ERROR_NO_MEMORY, /* an allocation failed */
	BT_ERROR_CANCELLED, /* the caller's progress function returned false */
	BT_ERROR_OS,        /* a system call failed */
};

/*
 * The code is stored in the last byte of the array, past the end of the text. A member of its
 * own would break programs that initialize this struct as { "" }, or that were built with its
 * released size.
 */
struct bt_error {
	char message[1024];
};

enum bt_error_code bt_error_code_of(const struct bt_error *error);

/* Each function below fills in the error and returns false, so a caller can return its result. */

/* Sets the code BT_ERROR_BAD_DATA. */
bool bt_fail(struct bt_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets any code. The arguments may include error->message, to add context to an error. */
bool bt_fail_as(struct bt_error *error, enum bt_error_code code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Appends ": " and the text of an errno value. ENOMEM gives BT_ERROR_NO_MEMORY. */
bool bt_fail_os(struct bt_error *error, int number, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

bool bt_fail_no_memory(struct bt_error *error);
bool bt_fail_cancelled(struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
