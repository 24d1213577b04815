#include "plugin/view/function_copies.h"

#include "plugin/view/place_text.h"

#include <btplug/function_choice.h>
#include <btplug/overloads.h>
#include <support/part_names.h>
#include <support/util.h>

#include <ctype.h>
#include <inttypes.h>

enum {
	LISTED_NAME_WIDTH = 60
};

static const char *name_of(const struct bt_candidate *candidate)
{
	const struct bt_place *entry = &candidate->entry;
	const char *overload =
		entry->space ? bt_space_overload(entry->space, entry->address) : NULL;

	return overload ? overload : candidate->name ? candidate->name : "no symbol";
}

/* Returns the FILE of FILE:FUNC for an inlined function. Two binaries can have inlined one header.
 */
static const char *file_to_name(const struct bt_choice *choice,
				const struct bt_candidate *candidate)
{
	const char *file = candidate->declared.file;

	for (size_t i = 0; file && i < MIN(choice->candidate_count, BT_MAX_CANDIDATES); i++) {
		const struct bt_candidate *other = &choice->candidates[i];

		if (other->entry.binary != candidate->entry.binary && other->declared.file &&
		    !strcmp(base_name(other->declared.file), base_name(file)))
			file = NULL;
	}
	return base_name(file ? file : candidate->entry.binary);
}

/*
 * Returns the shortest of the candidates' names that has parameters, or NULL. Unlike an address,
 * such a name also holds in another build, as diff needs.
 */
static const char *shortest_overload(const struct bt_choice *choice)
{
	const char *shortest = NULL;

	for (size_t i = 0; i < MIN(choice->candidate_count, BT_MAX_CANDIDATES); i++) {
		const struct bt_place *entry = &choice->candidates[i].entry;
		const char *name =
			entry->space ? bt_space_overload(entry->space, entry->address) : NULL;

		if (name && (!shortest || strlen(name) < strlen(shortest)))
			shortest = name;
	}
	return shortest;
}

/* Begins with a FUNC that names the candidate alone. */
static void add_candidate(struct text *line, const struct bt_choice *choice,
			  const struct bt_candidate *candidate, const struct short_names *names)
{
	const struct bt_place *entry = &candidate->entry;
	const char *file = candidate->declared.file;

	if (entry->space)
		text_printf(line, "%s:0x%" PRIx64 "  ", base_name(entry->binary),
			    entry->link_address);
	else
		text_printf(line, "%s:", file_to_name(choice, candidate));
	short_names_print(names, name_of(candidate), LISTED_NAME_WIDTH, line);
	if (file) {
		text_add(line, "  at ");
		text_add_line(line, &candidate->declared);
	}
	if (candidate->insns) {
		text_add(line, "  (");
		text_add_grouped(line, candidate->insns);
		text_add(line, " instructions)");
	}
}

static void list_candidates(const struct host *host, const char *name,
			    const struct bt_choice *choice, struct bt_error *error)
{
	const struct bt_candidate *all = choice->candidates;
	const size_t count = MIN(choice->candidate_count, BT_MAX_CANDIDATES);
	const char *overload = shortest_overload(choice);
	struct short_names names = { 0 };
	struct text line = { 0 };

	for (size_t i = 0; i < count; i++)
		short_names_add(&names, name_of(&all[i]));
	short_names_fit(&names, LISTED_NAME_WIDTH);
	host_tell(host, "'%s' fits %zu %s:", name, choice->candidate_count,
		  !all->entry.space ? "inlined functions that ran"
		  : all->insns      ? "functions that ran"
				    : "functions, none of which was seen to run");
	for (size_t i = 0; i < count && !line.failed; i++) {
		text_clear(&line);
		add_candidate(&line, choice, &all[i], &names);
		if (!line.failed)
			host_tell(host, "  %s", text_string(&line));
	}
	if (count < choice->candidate_count)
		host_tell(host, "  and %zu more", choice->candidate_count - count);
	if (overload && !line.failed) {
		text_clear(&line);
		short_names_print(&names, overload, LISTED_NAME_WIDTH, &line);
	}
	if (line.failed)
		bt_fail_no_memory(error);
	else if (overload)
		bt_fail(error,
			"'%s' is ambiguous; give the parameters, as in '%s', or an address, which holds only for this build",
			name, text_string(&line));
	else
		bt_fail(error, "'%s' is ambiguous; name one as its line above begins", name);
	short_names_free(&names);
	text_free(&line);
}

static bool tell_choice(const struct host *host, const char *name, enum bt_choice_reason reason,
			const struct bt_copies *copies)
{
	static const char *const reasons[] = {
		[BT_CHOICE_RAN] = "the best match among the functions that ran",
		[BT_CHOICE_IMPLEMENTATION] = "the implementation of that ifunc that ran",
		[BT_CHOICE_RESOLVER] =
			"the resolver of an ifunc; no implementation was seen to run",
		[BT_CHOICE_WHOLE] = "the function that it is a part of",
		[BT_CHOICE_ALIAS] = "which has the same address; the counts cover both names",
	};
	size_t count;
	const struct bt_copy *copy = bt_copies_list(copies, &count);
	const struct bt_place *entry = &copy->container.entry;
	const struct bt_candidate symbol = { copy->container.name, .entry = *entry };
	struct text chosen = { 0 };
	bool ok;

	text_add_short_name(&chosen, copy->inlined ? copy->inlined->name : name_of(&symbol),
			    LISTED_NAME_WIDTH);
	if (copy->inlined)
		text_printf(&chosen, " (inlined in %s)", base_name(entry->binary));
	else
		text_printf(&chosen, " (%s:0x%" PRIx64 ")", base_name(entry->binary),
			    entry->link_address);
	ok = !chosen.failed;
	if (ok)
		host_tell(host, "'%s' here means %s, %s.", name, text_string(&chosen),
			  reasons[reason]);
	text_free(&chosen);
	return ok;
}

static struct bt_copies *choose_copies(const struct host *host,
				       const struct bt_recording *recording,
				       const struct bt_profile *profile, const char *name,
				       struct bt_choice *choice, struct bt_error *error)
{
	struct bt_copies *copies = bt_copies_choose(recording, profile, name, choice, error);

	if (host && !copies && choice->candidate_count &&
	    bt_error_code_of(error) == BT_ERROR_BAD_DATA)
		list_candidates(host, name, choice, error);
	if (!host || !copies || choice->reason == BT_CHOICE_BY_NAME ||
	    tell_choice(host, name, choice->reason, copies))
		return copies;
	bt_copies_free(copies);
	bt_fail_no_memory(error);
	return NULL;
}

struct bt_copies *copies_in_profile(const struct host *host, const struct bt_recording *recording,
				    const struct bt_profile *profile, const char *name,
				    struct bt_error *error)
{
	struct bt_choice choice;

	return choose_copies(host, recording, profile, name, &choice, error);
}

struct bt_copies *find_copies(const struct host *host, const struct bt_recording *recording,
			      const struct bt_walk *walk, const char *name, struct bt_error *error)
{
	struct bt_walk whole = *walk;
	struct bt_profile *profile;
	struct bt_copies *copies;

	whole.selection = (struct bt_selection){ 0 };
	profile = bt_profile_new_without(
		recording, &whole, BT_WITHOUT_BRANCHES | BT_WITHOUT_DURATIONS | BT_WITHOUT_MEDIANS,
		error);
	copies = profile ? copies_in_profile(host, recording, profile, name, error) : NULL;
	bt_profile_free(profile);
	return copies;
}

bool is_one_symbol(const struct bt_copies *copies)
{
	size_t count;

	return !bt_copies_list(copies, &count)->inlined && count == 1;
}

/* Only debug information tells of other copies. */
static bool may_have_copies(const struct bt_function *function)
{
	struct bt_source_frames frames;

	bt_space_source_frames(function->entry.space, function->entry.address, &frames);
	return frames.count && !frames.frames[0]->is_only_copy;
}

bool find_called_function(const struct host *host, const struct bt_recording *recording,
			  const struct bt_walk *walk, const char *name,
			  struct bt_function *function, struct bt_copies **copies,
			  struct bt_error *error)
{
	const bool has_symbol = bt_function_find(recording, name, function, error);
	size_t count;

	*copies = NULL;
	/* Finding the copies takes a pass over the whole history. */
	if (has_symbol && !bt_name_needs_choice(recording, name) &&
	    (strstr(name, "0x") || !may_have_copies(function)))
		return true;
	if ((!has_symbol && bt_error_code_of(error) != BT_ERROR_BAD_DATA) ||
	    !(*copies = find_copies(host, recording, walk, name, error)))
		return false;
	*function = bt_copies_list(*copies, &count)->container;
	if (is_one_symbol(*copies)) {
		bt_copies_free(*copies);
		*copies = NULL;
	}
	return true;
}

/* An address, FILE:LINE and FUNC+OFFSET all end in a number. */
static bool ends_in_number(const char *location)
{
	const char *last = location + strlen(location);

	while (last > location && !strchr(":+@", last[-1]))
		last--;
	return isdigit((unsigned char)*last);
}

bool names_function(const char *location)
{
	return !ends_in_number(location) && !is_part_name(location);
}
