/* The names that compilers give to the thunks through which hardened code branches. */
#ifndef SUPPORT_THUNK_NAMES_H
#define SUPPORT_THUNK_NAMES_H

#include <support/util.h>

static inline bool is_branch_thunk_name(const char *name)
{
	static const char *const prefixes[] = { "__x86_indirect_thunk", "__x86_return_thunk",
						"__llvm_retpoline_", "__llvm_lvi_thunk_",
						"runtime.retpoline" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return false;
}

#endif
