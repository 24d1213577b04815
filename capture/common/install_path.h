/* btplug's parts lie in one folder, whatever links lead to them. */
#ifndef CAPTURE_COMMON_INSTALL_PATH_H
#define CAPTURE_COMMON_INSTALL_PATH_H

#include <limits.h>

#include <btplug/error.h>

/* The path of `name` beside the program or the module that holds this code. It need not exist. */
bool path_beside(const char *name, char path[PATH_MAX], struct bt_error *error);

#endif
