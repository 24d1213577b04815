/*
 * Splits a demangled C++, Rust or Go name into parts, and ranks the parts by how little they tell a
 * reader. Any text is accepted: a bracket without its partner is an ordinary character.
 */
#ifndef PLUGIN_TEXT_NAME_PARTS_H
#define PLUGIN_TEXT_NAME_PARTS_H

#include <support/vec.h>

#include <stdint.h>

/* A name is shortened in stages. Each stage also leaves out what the earlier stages do. */
enum name_stage {
	STAGE_WHOLE,
	STAGE_ARGUMENT_SCOPES, /* scopes inside template arguments, and ABI tags */
	STAGE_DEEP_ARGUMENTS,  /* followed by a stage for each shallower level of nesting */
	STAGE_ARGUMENTS = STAGE_DEEP_ARGUMENTS + 3,
	STAGE_CLONE_SUFFIX, /* such as ".isra.0" */
	STAGE_IMPL_SCOPES,  /* scopes inside Rust's <Type as Trait> */
	STAGE_OUTER_SCOPES, /* followed by a stage for each further scope, from the left */
	STAGE_TRAIT = STAGE_OUTER_SCOPES + 8,
	STAGE_CLASS, /* the innermost scope */
	STAGE_NEVER,
};

struct name_part {
	size_t start;
	size_t size;
	uint8_t stage; /* the first stage that leaves this part out */
	bool is_word;  /* false for a bracket, a comma or a scope separator */
};

typedef VEC(struct name_part) name_parts;

/*
 * Appends the parts of a name, which together are the whole. Returns false on allocation failure.
 */
bool name_split(const char *name, name_parts *parts);

#endif
