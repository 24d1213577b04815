#include "decoder/sideband/timeline.h"

#include <support/util.h>

enum {
	MAX_CPUS = 1 << 16,
	MAX_LOOK_AHEAD = 8, /* space generations */
};

struct thread {
	struct bt_thread id;
	uint64_t born;
	const struct thread *predecessor; /* the previous thread with this tid */
	const struct thread *forker;      /* the thread whose fork made this one's process */
	struct process *process;
	VEC(struct name {
		uint64_t sideband_time;
		const char *comm;
	}) names;
};

struct schedule {
	VEC(struct time_slice {
		uint64_t sideband_time;
		int32_t tid;
	}) slices;
};

bool timeline_check_allocation(struct timeline *timeline, bool allocated)
{
	timeline->out_of_memory |= !allocated;
	return !timeline->out_of_memory;
}

static struct process *new_process(struct timeline *timeline, int32_t pid,
				   const struct process *parent)
{
	struct process *process = space_generations_add_process(&timeline->generations, parent);

	return timeline_check_allocation(timeline,
					 process && map_put(&timeline->process_by_pid,
							    (uint32_t)pid, 0, (uintptr_t)process))
		       ? process
		       : NULL;
}

static struct thread *latest_thread(const struct timeline *timeline, int32_t tid)
{
	return (struct thread *)map_get(&timeline->thread_by_tid, (uint32_t)tid, 0);
}

static struct process *latest_process(const struct timeline *timeline, int32_t pid)
{
	return (struct process *)map_get(&timeline->process_by_pid, (uint32_t)pid, 0);
}

static struct thread *new_thread(struct timeline *timeline, uint64_t sideband_time,
				 struct bt_thread who)
{
	struct thread *thread = arena_alloc(&timeline->arena, sizeof(*thread));
	struct process *process = latest_process(timeline, who.pid);

	if (!process)
		process = new_process(timeline, who.pid, NULL);
	if (!thread || !process) {
		timeline_check_allocation(timeline, false);
		return NULL;
	}
	who.index = (uint32_t)timeline->threads.count;
	*thread = (struct thread){ who, sideband_time, latest_thread(timeline, who.tid),
				   .process = process };
	return timeline_check_allocation(timeline,
					 vec_push(&timeline->threads, thread) &&
						 map_put(&timeline->thread_by_tid,
							 (uint32_t)who.tid, 0, (uintptr_t)thread))
		       ? thread
		       : NULL;
}

static struct thread *known_thread(struct timeline *timeline, struct bt_thread who)
{
	struct thread *thread = latest_thread(timeline, who.tid);

	if (timeline->out_of_memory)
		return NULL;
	return thread ? thread : new_thread(timeline, 0, who);
}

void timeline_mention(struct timeline *timeline, struct bt_thread who)
{
	known_thread(timeline, who);
}

void timeline_fork(struct timeline *timeline, uint64_t sideband_time, struct bt_thread child,
		   struct bt_thread parent)
{
	const struct thread *creator = latest_thread(timeline, parent.tid);
	struct thread *thread;

	if (child.pid != parent.pid && child.pid == child.tid &&
	    !new_process(timeline, child.pid, latest_process(timeline, parent.pid)))
		return;
	thread = new_thread(timeline, sideband_time, child);
	if (thread && child.pid != parent.pid)
		thread->forker = creator;
	if (thread && creator && creator->names.count)
		timeline_check_allocation(
			timeline, vec_push(&thread->names,
					   (struct name){ 0, vec_last(&creator->names)->comm }));
}

const struct bt_thread *timeline_forker(const struct timeline *timeline, uint32_t index,
					uint64_t *sideband_time)
{
	const struct thread *thread =
		index < timeline->threads.count ? timeline->threads.items[index] : NULL;

	if (!thread || !thread->forker)
		return NULL;
	*sideband_time = thread->born;
	return &thread->forker->id;
}

void timeline_name(struct timeline *timeline, uint64_t sideband_time, struct bt_thread who,
		   const char *comm)
{
	struct thread *thread = known_thread(timeline, who);

	if (thread)
		timeline_check_allocation(
			timeline, vec_push(&thread->names, (struct name){ sideband_time, comm }));
}

void timeline_exec(struct timeline *timeline, uint64_t sideband_time, struct bt_thread who)
{
	struct thread *thread = known_thread(timeline, who);

	if (thread)
		timeline_check_allocation(timeline,
					  space_generations_exec(&timeline->generations,
								 thread->process, sideband_time));
}

void timeline_map(struct timeline *timeline, uint64_t sideband_time, struct bt_thread who,
		  struct mapping mapping)
{
	struct thread *thread;

	if (who.pid == BT_NO_ID) {
		timeline_check_allocation(timeline, space_map(&timeline->shared, mapping));
		return;
	}
	thread = known_thread(timeline, who);
	if (thread)
		timeline_check_allocation(timeline, space_generations_map(&timeline->generations,
									  thread->process,
									  sideband_time, mapping));
}

void timeline_switch(struct timeline *timeline, uint64_t sideband_time, int32_t cpu,
		     struct bt_thread who)
{
	struct schedule *schedule;

	if (cpu < 0 || cpu >= MAX_CPUS)
		return;
	while (timeline->cpus.count <= (size_t)cpu)
		if (!timeline_check_allocation(timeline,
					       vec_push(&timeline->cpus, (struct schedule){ 0 })))
			return;
	schedule = &timeline->cpus.items[cpu];
	if (!schedule->slices.count || vec_last(&schedule->slices)->tid != who.tid)
		timeline_check_allocation(
			timeline,
			vec_push(&schedule->slices, (struct time_slice){ sideband_time, who.tid }));
	timeline_mention(timeline, who);
}

static bool intern_names(const struct timeline *timeline, struct interner *interner)
{
	vec_each(thread, &timeline->threads)
		vec_each(name, &(*thread)->names)
			if (!(name->comm = intern_name(interner, name->comm)))
				return false;
	return true;
}

static bool intern_spaces(const struct timeline *timeline, struct interner *interner)
{
	struct map replacements = { 0 };
	bool ok = true;

	vec_each(space, &timeline->spaces) {
		const struct bt_space *equal = ok ? intern_space(interner, *space) : NULL;

		ok = equal && map_put(&replacements, (uintptr_t)*space, 0, (uintptr_t)equal);
	}
	if (ok)
		vec_each(process, &timeline->generations.processes)
			vec_each(generation, &(*process)->generations)
				generation->space = (struct bt_space *)map_get(
					&replacements, (uintptr_t)generation->space, 0);
	map_free(&replacements);
	return ok;
}

bool timeline_intern(struct timeline *timeline, struct interner *interner)
{
	return intern_names(timeline, interner) && intern_spaces(timeline, interner);
}

bool timeline_finish(struct timeline *timeline, struct bt_error *error)
{
	struct interner interner = { 0 };
	bool ok;

	if (timeline->out_of_memory)
		return bt_fail_no_memory(error);
	ok = space_generations_build(&timeline->generations, &timeline->shared, &timeline->spaces,
				     error) &&
	     (timeline_intern(timeline, &interner) || bt_fail_no_memory(error));
	interner_free(&interner);
	return ok;
}

void timeline_free(struct timeline *timeline)
{
	vec_each(thread, &timeline->threads)
		vec_free(&(*thread)->names);
	space_generations_free(&timeline->generations, &timeline->spaces);
	vec_each(schedule, &timeline->cpus)
		vec_free(&schedule->slices);
	vec_free(&timeline->shared.mappings);
	vec_free(&timeline->threads);
	vec_free(&timeline->cpus);
	map_free(&timeline->thread_by_tid);
	map_free(&timeline->process_by_pid);
	arena_free(&timeline->arena);
}

static const struct space_generation *generation_at(const struct process *process,
						    uint64_t sideband_time, const uint64_t *address)
{
	const struct space_generation *generation =
		&process->generations
			 .items[vec_rank(&process->generations, sideband_time, sideband_time) - 1];
	const struct space_generation *last =
		MIN(vec_last(&process->generations), generation + MAX_LOOK_AHEAD);

	for (const struct space_generation *later = generation;
	     address && generation != last && later <= last; later++)
		if (space_mapping(later->space, *address))
			return later;
	return generation;
}

struct context timeline_context(const struct timeline *timeline, int32_t tid,
				uint64_t sideband_time, const uint64_t *address)
{
	const struct thread *thread = latest_thread(timeline, tid);
	const struct space_generation *generation;
	size_t names;

	if (!thread)
		return (struct context){ 0 };
	while (thread->born > sideband_time && thread->predecessor)
		thread = thread->predecessor;
	generation = generation_at(thread->process, sideband_time, address);
	names = vec_rank(&thread->names, sideband_time,
			 MAX(sideband_time, generation->sideband_time));
	return (struct context){
		.thread = &thread->id,
		.comm = thread->names.count ? thread->names.items[names ? names - 1 : 0].comm
					    : NULL,
		.space = generation->space,
		.program = generation->program,
		.until = generation == vec_last(&thread->process->generations)
				 ? LAST_SIDEBAND_TIME
				 : generation[1].sideband_time,
	};
}

int32_t timeline_tid_on(const struct timeline *timeline, int32_t cpu, uint64_t sideband_time,
			int32_t fallback, uint64_t *until)
{
	const struct schedule *schedule =
		(size_t)cpu < timeline->cpus.count ? &timeline->cpus.items[cpu] : NULL;
	const struct time_slice *slice, *last;

	*until = LAST_SIDEBAND_TIME;
	if (!schedule || !schedule->slices.count)
		return fallback;
	last = vec_last(&schedule->slices);
	slice = schedule->slices.items +
		MAX(vec_rank(&schedule->slices, sideband_time, sideband_time), 1) - 1;
	/* Tracing starts just before the kernel reports that a thread was switched in. */
	if (slice->tid == BT_NO_ID && slice != last)
		slice++;
	else if (slice->tid == BT_NO_ID && slice != schedule->slices.items)
		return slice[-1].tid;
	if (slice != last)
		*until = slice[1].sideband_time;
	return slice->tid == BT_NO_ID ? fallback : slice->tid;
}
