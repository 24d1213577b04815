/*
 * The state of a comparison, and the keys by which code is matched between its runs. A key is a
 * 64-bit hash that is equal in all runs for the same binary, function or line.
 */
#ifndef DECODER_DIFF_DIFF_H
#define DECODER_DIFF_DIFF_H

#include "decoder/base/arena.h"
#include "decoder/diff/compact_profile.h"
#include "decoder/diff/key_set.h"
#include "decoder/image/insn.h"

#include <btplug/calltree.h>
#include <btplug/diff.h>
#include <support/map.h>
#include <support/vec.h>

struct run_binary {
	const char *binary; /* as in a bt_place */
	const char *path;   /* of the ELF file, or NULL */
	uint64_t key;
	uint64_t insns;
	bool is_program;
	bool is_rebuilt; /* another run has another build, so addresses cannot be compared */
};

struct diff_run {
	struct bt_diff_run input;
	struct compact_profile profile;
	VEC(struct run_binary) binaries;

	/* align_lines fills these in, for the functions that ran in rebuilt binaries. */
	struct map new_numbers; /* in an old run: from a source_line to its number in the new run */
	struct key_set compiled; /* the keys of the lines that have code */
};

typedef VEC(struct bt_diff_row) diff_rows;

struct bt_diff {
	VEC(struct diff_run) runs; /* the new run is the last */
	bool has_aligned_lines;
	struct arena names;
	diff_rows functions, totals, lines;
	struct map function_numbers; /* from a function's key to its index in `functions` plus 1 */
	VEC(struct bt_decision) decisions;
	struct arena callers; /* of `decisions` */
};

static inline struct diff_run *new_run(const struct bt_diff *diff)
{
	return vec_last(&diff->runs);
}

static inline struct diff_run *run_of_side(const struct bt_diff *diff, enum bt_side side)
{
	return side == BT_NEW ? new_run(diff) : diff->runs.items;
}

/* Returns a key that depends on both arguments, and is never 0. */
static inline uint64_t mix(uint64_t key, uint64_t more)
{
	const uint64_t mixed = hash_pair(hash_pair(key, 1), more);

	return mixed ? mixed : 1;
}

static inline struct bt_place place_after(struct bt_place place, struct bt_insn insn)
{
	return bt_place_beside(place, place.link_address + insn.size);
}

static inline struct bt_insn insn_at(const struct bt_place *place, bool is_32bit)
{
	return insn_or_byte(place->space, place->address, is_32bit);
}

/* Gives each part of a run's call tree to `options.visit_part`. */
bool visit_call_tree(const struct diff_run *run, struct bt_calltree_options options,
		     struct bt_error *error);

/* Lists each run's binaries, and pairs them up. Returns false on allocation failure. */
bool match_binaries(struct bt_diff *diff);

uint64_t binary_key(const struct diff_run *run, const struct bt_place *place);
bool is_rebuilt(const struct diff_run *run, const struct bt_place *place);

/* Returns whether a place is in the C or C++ runtime, the dynamic linker or the kernel. */
bool is_in_runtime(const struct bt_place *place);

/* Returns the length of a symbol without a compiler's suffix, such as ".isra.0" or ".cold". */
size_t plain_name_length(const char *name);

bool is_split_part(const char *name);

/* Completes a row that has its place. Returns false on allocation failure. */
bool name_row(struct bt_diff *diff, enum bt_side side, const char *name, struct bt_diff_row *row);

/* `place` is anywhere in the binary that has the function. */
uint64_t name_key(const struct diff_run *run, const struct bt_place *place, const char *name);

/* A function without a symbol in a rebuilt binary has the binary's key, like unknown code. */
uint64_t function_key(const struct diff_run *run, const struct bt_function *function);

/* A size of 0 means that no function is known there. */
static inline struct bt_function function_of(const struct bt_place *place)
{
	struct bt_function function = { .entry = *place };

	bt_function_at(place->space, place->address, &function);
	return function;
}

/* Finds how the lines of each function have moved. Returns false on allocation failure. */
bool align_lines(struct bt_diff *diff);

/* Returns the key of a place's source line, or 0 if the line is unknown. Needs align_lines. */
uint64_t line_key(const struct diff_run *run, const struct bt_place *place);

/* The same for the line that a place is charged to: see bt_charged_frames. */
uint64_t charged_line_key(const struct diff_run *run, const struct bt_place *place);

#endif
