#include "decoder/sideband/space_generations.h"

#include <support/util.h>

enum {
	MAX_COPIED_MAPPINGS = 1 << 24,
	TRIAL_MAPPINGS = 1 << 18, /* are copied before it is known that all will fit */
};

static const char no_memory[] = "out of memory",
		  too_many[] = "its address spaces pass the limit of 16,777,216 mappings in all";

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

/* A space as it is allocated. */
struct version {
	struct bt_space space;
	bool is_forgotten; /* it stays empty, and so adds nothing to the count */
};

/*
 * Past its allowance, a build only counts: a process takes its space along into the next era,
 * and a child does without one. So the count can fall short, but is never too high.
 */
struct build {
	struct space_generations *space_generations;
	const struct bt_space *shared;
	space_list *spaces;
	uint64_t allowance;
	uint64_t copied;
	uint32_t programs;
};

struct process *space_generations_add_process(struct space_generations *space_generations,
					      const struct process *parent)
{
	struct process *process = arena_alloc(&space_generations->arena, sizeof(*process));

	return process && vec_push(&space_generations->processes, process) &&
			       vec_push(&space_generations->changes,
					(struct change){ CHANGE_BIRTH, process, .parent = parent })
		       ? process
		       : NULL;
}

bool space_generations_exec(struct space_generations *space_generations, struct process *process,
			    uint64_t sideband_time)
{
	return vec_push(&space_generations->changes,
			(struct change){ CHANGE_EXEC, process, .sideband_time = sideband_time });
}

bool space_generations_map(struct space_generations *space_generations, struct process *process,
			   uint64_t sideband_time, struct mapping mapping)
{
	return vec_push(&space_generations->changes,
			(struct change){ CHANGE_MAP, process, NULL, sideband_time, mapping });
}

static struct version *latest_version(const struct process *process)
{
	return (struct version *)vec_last(&process->space_generations)->space;
}

static bool begin_empty_generation(struct build *build, struct process *process,
				   uint64_t sideband_time, uint32_t program)
{
	struct version *version = arena_alloc(&build->space_generations->arena, sizeof(*version));

	if (!version)
		return false;
	version->space.shared = build->shared;
	process->borrows_space = false;
	return vec_push(build->spaces, &version->space) &&
	       vec_push(&process->space_generations,
			(struct space_generation){ sideband_time, &version->space, program });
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
	struct version *model = latest_version(process), *version;
	const bool is_borrowed = process->borrows_space;

	if (!begin_empty_generation(build, process, sideband_time,
				    vec_last(&process->space_generations)->program))
		return false;
	version = latest_version(process);
	build->copied += model->space.mappings.count;
	if (build->copied <= build->allowance)
		return copy_mappings(&version->space, &model->space);
	if (is_borrowed) {
		version->is_forgotten = true;
	} else {
		*version = *model;
		*model = (struct version){ .is_forgotten = true };
	}
	return true;
}

static bool play_map(struct build *build, const struct change *change)
{
	struct process *process = change->process;
	const struct space_generation *space_generation = vec_last(&process->space_generations);

	if ((process->borrows_space ||
	     (space_generation->sideband_time != change->sideband_time &&
	      space_conflicts(space_generation->space, &change->mapping))) &&
	    !begin_generation_from_last(build, process, change->sideband_time))
		return false;
	return latest_version(process)->is_forgotten ||
	       space_map(&latest_version(process)->space, change->mapping);
}

static bool play(struct build *build, const struct change *change)
{
	struct process *process = change->process;

	if (change->type == CHANGE_MAP)
		return play_map(build, change);
	if (!change->parent)
		return begin_empty_generation(build, process, change->sideband_time,
					      build->programs++);
	process->borrows_space = true;
	return vec_push(&process->space_generations,
			(struct space_generation){ 0, &latest_version(change->parent)->space,
						   build->programs++ });
}

static void drop_spaces(struct space_generations *space_generations, space_list *spaces)
{
	vec_each(process, &space_generations->processes)
		vec_free(&(*process)->space_generations);
	vec_each(space, spaces)
		vec_free(&(*space)->mappings);
	vec_free(spaces);
}

static const char *play_all(struct build *build)
{
	vec_each(change, &build->space_generations->changes) {
		if (!play(build, change))
			return no_memory;
		if (build->copied > MAX_COPIED_MAPPINGS)
			return too_many;
	}
	return NULL;
}

const char *space_generations_build(struct space_generations *space_generations,
				    const struct bt_space *shared, space_list *spaces)
{
	struct build trial = { space_generations, shared, spaces, .allowance = TRIAL_MAPPINGS };
	const char *failure = play_all(&trial);

	if (!failure && trial.copied > trial.allowance) {
		drop_spaces(space_generations, spaces);
		failure = play_all(&(struct build){ space_generations, shared, spaces,
						    .allowance = MAX_COPIED_MAPPINGS });
	}
	vec_free(&space_generations->changes);
	return failure;
}

void space_generations_free(struct space_generations *space_generations, space_list *spaces)
{
	drop_spaces(space_generations, spaces);
	vec_free(&space_generations->processes);
	vec_free(&space_generations->changes);
	arena_free(&space_generations->arena);
}
