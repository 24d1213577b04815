/* The names that compilers and linkers give to thunks and stubs. */
#ifndef SUPPORT_THUNK_NAMES_H
#define SUPPORT_THUNK_NAMES_H

#include <support/util.h>

/* Hardened code branches through these thunks. */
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

/* Returns true for a PLT entry, the resolver or a thunk, which only pass a call on. */
static inline bool is_stub_name(const char *name)
{
	/*
	 * The dynamic linker's resolver is entered from the PLT, and jumps on to the real callee.
	 */
	static const char *const prefixes[] = {
		".plt",
		"_dl_runtime_resolve",
		"non-virtual thunk to ",
		"virtual thunk to ",
		"covariant return thunk to ",
	};
	const char *at_sign = strrchr(name, '@');

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return is_branch_thunk_name(name) || (at_sign && !strcmp(at_sign, "@plt"));
}

#endif
