/* Finds btplug's installed files. They share one folder, whatever symbolic links lead there. */
#ifndef CAPTURE_COMMON_INSTALL_PATH_H
#define CAPTURE_COMMON_INSTALL_PATH_H

#include <limits.h>

#include <btplug/error.h>

/*
 * Gives the path of `name` beside the program or module that holds this code. The file need not
 * exist.
 */
bool path_beside(const char *name, char path[PATH_MAX], struct bt_error *error);

#endif
