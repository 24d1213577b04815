#include "capture/common/install_path.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>

#include <support/util.h>

/* The dynamic linker has no name for the program itself. */
static const char *own_file(void)
{
	static const char here;
	struct link_map *object;
	Dl_info info;

	return dladdr1(&here, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name
		       ? object->l_name
		       : "/proc/self/exe";
}

bool path_beside(const char *name, char path[PATH_MAX], struct bt_error *error)
{
	char own[PATH_MAX];

	if (!realpath(own_file(), own))
		return bt_fail_os(error, errno, "cannot find %s beside %s", name, own_file());
	snprintf(path, PATH_MAX, "%.*s%s", (int)(base_name(own) - own), own, name);
	return true;
}
