#include "decoder/sideband/space_generations.h"

#include "decoder/sideband/copied_text.h"

#include <support/util.h>

enum {
	MAX_COPIED_MAPPINGS = 1 << 24,
	TRIAL_MAPPINGS = 1 << 18, /* copied before it is known that all will fit */
};

struct change {
	enum {
		CHANGE_BIRTH,
		CHANGE_EXEC,
		CHANGE_MAP,
	} type;
	struct process *process;
	const struct process *parent;
	uint64_t sideband_time;
	struct mapping mapping;
};

/* A space, with its state during the build. */
struct built_space {
	struct bt_space space;
	bool is_dropped; /* the space stays empty, so it adds nothing to the count */
};

/*
 * One pass over the changes. After copying `allowance` mappings, the pass only counts: a process
 * moves its space into the next generation without a copy, and a child gets an empty space. The
 * count can therefore be too low, but never too high.
 */
struct build {
	struct space_generations *generations;
	const struct bt_space *shared;
	space_list *spaces;
	uint64_t allowance;
	uint64_t copied;
	uint32_t programs;
};

struct process *space_generations_add_process(struct space_generations *generations,
					      const struct process *parent)
{
	struct process *process = arena_alloc(&generations->arena, sizeof(*process));

	return process && vec_push(&generations->processes, process) &&
			       vec_push(&generations->changes,
					(struct change){ CHANGE_BIRTH, process, .parent = parent })
		       ? process
		       : NULL;
}

bool space_generations_exec(struct space_generations *generations, struct process *process,
			    uint64_t sideband_time)
{
	return vec_push(&generations->changes,
			(struct change){ CHANGE_EXEC, process, .sideband_time = sideband_time });
}

bool space_generations_map(struct space_generations *generations, struct process *process,
			   uint64_t sideband_time, struct mapping mapping)
{
	return vec_push(&generations->changes,
			(struct change){ CHANGE_MAP, process, NULL, sideband_time, mapping });
}

static struct built_space *latest_space(const struct process *process)
{
	return (struct built_space *)vec_last(&process->generations)->space;
}

static bool begin_empty_generation(struct build *build, struct process *process,
				   uint64_t sideband_time, uint32_t program)
{
	struct built_space *built = arena_alloc(&build->generations->arena, sizeof(*built));

	if (!built)
		return false;
	built->space.shared = build->shared;
	process->borrows_space = false;
	return vec_push(build->spaces, &built->space) &&
	       vec_push(&process->generations,
			(struct space_generation){ sideband_time, &built->space, program });
}

static bool copy_mappings(struct bt_space *space, const struct bt_space *model)
{
	const size_t count = model->mappings.count;

	if (!count)
		return true;
	if (!vec_reserve(&space->mappings, count))
		return false;
	memcpy(space->mappings.items, model->mappings.items, count * sizeof(struct mapping));
	space->mappings.count = count;
	return true;
}

static bool begin_generation_from_last(struct build *build, struct process *process,
				       uint64_t sideband_time)
{
	struct built_space *model = latest_space(process), *built;
	const bool is_borrowed = process->borrows_space;

	if (!begin_empty_generation(build, process, sideband_time,
				    vec_last(&process->generations)->program))
		return false;
	built = latest_space(process);
	build->copied += model->space.mappings.count;
	if (build->copied <= build->allowance)
		return copy_mappings(&built->space, &model->space);
	if (is_borrowed) {
		built->is_dropped = true;
	} else {
		*built = *model;
		*model = (struct built_space){ .is_dropped = true };
	}
	return true;
}

static bool map(struct build *build, const struct change *change, struct mapping mapping)
{
	struct process *process = change->process;
	const struct space_generation *generation = vec_last(&process->generations);

	if ((process->borrows_space || (generation->sideband_time != change->sideband_time &&
					space_conflicts(generation->space, &mapping))) &&
	    !begin_generation_from_last(build, process, change->sideband_time))
		return false;
	return latest_space(process)->is_dropped ||
	       space_map(&latest_space(process)->space, mapping);
}

static bool fill_hole_at(struct build *build, const struct change *change, uint64_t boundary)
{
	struct mapping text;

	if (!copied_text_beside(&latest_space(change->process)->space, boundary, &text))
		return true;
	build->generations->copied = text.binary;
	return map(build, change, text);
}

/* Leaves the text of a file mapped where the new mapping is taken for a copy of it. */
static bool apply_map(struct build *build, const struct change *change)
{
	const struct mapping *whole = &change->mapping;
	struct process *process = change->process;
	struct mapping rest = *whole, text;

	if (!process->executable && finder_names_file(whole->binary->status.recorded_path))
		process->executable = whole->binary;
	while (rest.start < rest.end &&
	       copied_text_within(&latest_space(process)->space, process->executable, whole,
				  rest.start, &text)) {
		struct mapping before = rest;

		before.end = text.start;
		if (before.start < before.end && !map(build, change, before))
			return false;
		build->generations->copied = text.binary;
		rest.offset += text.end - rest.start;
		rest.start = text.end;
	}
	return rest.start == rest.end ||
	       (map(build, change, rest) && fill_hole_at(build, change, rest.start) &&
		fill_hole_at(build, change, rest.end));
}

static bool apply(struct build *build, const struct change *change)
{
	struct process *process = change->process;

	if (change->type == CHANGE_MAP)
		return apply_map(build, change);
	process->executable = change->parent ? change->parent->executable : NULL;
	if (!change->parent)
		return begin_empty_generation(build, process, change->sideband_time,
					      build->programs++);
	process->borrows_space = true;
	return vec_push(&process->generations,
			(struct space_generation){ 0, &latest_space(change->parent)->space,
						   build->programs++ });
}

static void drop_spaces(struct space_generations *generations, space_list *spaces)
{
	vec_each(process, &generations->processes)
		vec_free(&(*process)->generations);
	vec_each(space, spaces)
		vec_free(&(*space)->mappings);
	vec_free(spaces);
}

static bool apply_all(struct build *build, struct bt_error *error)
{
	vec_each(change, &build->generations->changes) {
		if (!apply(build, change))
			return bt_fail_no_memory(error);
		if (build->copied > MAX_COPIED_MAPPINGS)
			return bt_fail(
				error,
				"its address spaces pass the limit of 16,777,216 mappings in all");
	}
	return true;
}

bool space_generations_build(struct space_generations *generations, const struct bt_space *shared,
			     space_list *spaces, struct bt_error *error)
{
	struct build trial = { generations, shared, spaces, .allowance = TRIAL_MAPPINGS };
	bool ok = apply_all(&trial, error);

	if (ok && trial.copied > trial.allowance) {
		drop_spaces(generations, spaces);
		ok = apply_all(&(struct build){ generations, shared, spaces,
						.allowance = MAX_COPIED_MAPPINGS },
			       error);
	}
	vec_free(&generations->changes);
	return ok;
}

void space_generations_free(struct space_generations *generations, space_list *spaces)
{
	drop_spaces(generations, spaces);
	vec_free(&generations->processes);
	vec_free(&generations->changes);
	arena_free(&generations->arena);
}
