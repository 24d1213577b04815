#include "plugin/view/function_copies.h"

struct bt_copies *find_copies(const struct bt_recording *recording, const struct bt_walk *walk,
			      const char *name, struct bt_error *error)
{
	struct bt_walk whole = *walk;
	struct bt_profile *profile;
	struct bt_copies *copies;

	whole.selection = (struct bt_selection){ 0 };
	profile = bt_profile_new_without(recording, &whole,
					 BT_WITHOUT_BRANCHES | BT_WITHOUT_DURATIONS, error);
	copies = profile ? bt_copies_find(recording, profile, name, error) : NULL;
	bt_profile_free(profile);
	return copies;
}

bool is_one_symbol(const struct bt_copies *copies)
{
	size_t count;

	return !bt_copies_list(copies, &count)->inlined && count == 1;
}

bool find_called_function(const struct bt_recording *recording, const struct bt_walk *walk,
			  const char *name, struct bt_function *function, struct bt_error *error)
{
	const struct bt_copy *all;
	struct bt_copies *copies;
	size_t count, inlined = 0;

	if (bt_function_find(recording, name, function, error))
		return true;
	if (bt_error_code_of(error) != BT_ERROR_BAD_DATA ||
	    !(copies = find_copies(recording, walk, name, error)))
		return false;
	all = bt_copies_list(copies, &count);
	while (inlined < count && all[inlined].inlined)
		inlined++;
	if (inlined == count)
		bt_fail(error,
			"'%.200s' ran only inlined, and a trace does not show where an inlined call begins or ends. "
			"Take the calls of a function that contains it, such as %.200s; or see all its copies with paths, callers, or --under without --call",
			name, all->container.name ? all->container.name : "its caller");
	else
		bt_function_find(recording, name, function, error);
	bt_copies_free(copies);
	return false;
}
