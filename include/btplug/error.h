/*
 * Errors are values. A function that can fail takes a struct bt_error last,
 * returns false or NULL, and leaves there a sentence fit to show to a user.
 */
#ifndef BTPLUG_ERROR_H
#define BTPLUG_ERROR_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_error {
	char message[1024];
};

/* Sets the message and returns false, so that a caller can return the result. */
bool bt_fail(struct bt_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#ifdef __cplusplus
}
#endif

#endif
