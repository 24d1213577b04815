/* Ranks the symbols that fit a name, by whether they ran and then by how well they fit. */
#ifndef DECODER_PROFILE_SYMBOL_CHOICE_H
#define DECODER_PROFILE_SYMBOL_CHOICE_H

#include <btplug/function_choice.h>
#include <support/vec.h>

typedef VEC(struct bt_candidate) candidate_list;

struct symbol_choice {
	candidate_list best; /* all of the highest rank, without their lines */
	bool has_run;
	bool is_implementation;      /* some of `best` stand for an ifunc */
	struct bt_function resolver; /* of an ifunc with exactly that name; else its size is 0 */
};

/* Returns false on allocation failure. The caller frees `best` in either case. */
bool symbols_choose(const struct bt_recording *recording, const struct bt_counts *counts,
		    const char *name, struct symbol_choice *choice);

#endif
