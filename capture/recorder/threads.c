#include "capture/recorder/threads.h"

#include "capture/recorder/flight.h"
#include "capture/recorder/instrument.h"
#include "capture/recorder/spool.h"
#include "capture/recorder/standalone.h"
#include "capture/recorder/values.h"

struct thread {
	bool started;         /* its id in the kernel is known only once it runs */
	uint64_t signal_call; /* the spool_call of a signal whose handler is about to run, or 0 */
	bool forked;          /* false for the first thread after an exec */
	struct spool_task parent;
	uint64_t birth_time;
	struct spool_stream stream;
	struct encoder encoder;
	Addr stop_ip; /* where the debugger last stopped the thread */
	Addr stop_sp;
	Addr caller_sp; /* nonzero during a call by the debugger, which is not recorded */
	uint64_t stint; /* a time just before its trace last resumed */
};

static struct thread **threads; /* by Valgrind's ThreadId, which is reused */
static ThreadId running = VG_INVALID_THREADID;
static struct spool_entry last_fork;
static uint64_t last_exit_time;

uint32_t threads_kernel_id(ThreadId id)
{
	return threads[id] && threads[id]->started ? threads[id]->stream.task.tid : 0;
}

uint64_t threads_last_exit_time(void)
{
	return last_exit_time;
}

uint64_t threads_trace_time(void)
{
	const struct thread *thread = threads[VG_(get_running_tid)()];

	return thread ? thread->encoder.time : 0;
}

void threads_name(enum spool_kind kind, const char *name)
{
	char comm[VKI_TASK_COMM_LEN] = "";

	VG_(strncpy)(comm, name, sizeof(comm) - 1);
	spool_write(spool_entry_now(kind), comm);
}

static void encode_events(void)
{
	const uint64_t *events;
	size_t count = instrument_take_events(&events);

	if (threads[running]->caller_sp)
		return;
	/* This withdraws the provisional end of threads_flush_for_stop before it is overwritten. */
	spool_stream_commit(&threads[running]->stream);
	encoder_run(&threads[running]->encoder, events, count);
	spool_stream_commit(&threads[running]->stream);
}

void threads_pause(void)
{
	if (running == VG_INVALID_THREADID)
		return;
	/* After a fault, Valgrind delivers the signal before it says that the code has stopped. */
	encode_events();
	encoder_interrupt(&threads[running]->encoder, VG_(get_IP)(running));
	spool_stream_commit(&threads[running]->stream);
	running = VG_INVALID_THREADID;
}

void threads_flush_for_stop(void)
{
	struct thread *thread = running == VG_INVALID_THREADID ? NULL : threads[running];
	struct encoder ending;
	struct sink sink;

	for (ThreadId id = 0; id < VG_N_THREADS; id++) {
		if (!threads[id])
			continue;
		threads[id]->stop_ip = VG_(get_IP)(id);
		threads[id]->stop_sp = VG_(get_SP)(id);
	}
	if (!thread)
		return;
	encode_events();
	/*
	 * A copy of the encoder writes a provisional end, so that a stop leaves no item in the
	 * history.
	 */
	ending = thread->encoder;
	sink = thread->stream.sink;
	encoder_interrupt(&ending, thread->stop_ip);
	spool_stream_commit(&thread->stream);
	thread->stream.sink = sink;
	encoder_note_stop(&thread->encoder);
}

bool threads_is_in_call(void)
{
	return running != VG_INVALID_THREADID && threads[running]->caller_sp;
}

/* GDB makes a function that it calls return to a breakpoint on the stack. */
static bool is_called_by_debugger(ThreadId id)
{
	const Addr sp = VG_(get_SP)(id);

	return sp < threads[id]->stop_sp &&
	       VG_(am_is_valid_for_client)(sp, sizeof(Addr), VKI_PROT_READ) &&
	       *(const Addr *)sp - sp < threads[id]->stop_sp - sp;
}

void threads_follow_debugger(void)
{
	for (ThreadId id = 0; id < VG_N_THREADS; id++) {
		struct thread *thread = threads[id];

		if (!thread || !thread->started || VG_(get_IP)(id) == thread->stop_ip)
			continue;
		encoder_interrupt(&thread->encoder, thread->stop_ip);
		spool_stream_commit(&thread->stream);
		if (!thread->caller_sp && is_called_by_debugger(id))
			thread->caller_sp = thread->stop_sp;
	}
}

/* Called by the new thread itself. */
static void start(struct thread *thread)
{
	struct spool_entry entry = spool_entry_now(SPOOL_START);

	if (thread->forked) {
		spool_write((struct spool_entry){ .kind = SPOOL_FORK,
						  .time = thread->birth_time,
						  .task = entry.task,
						  .parent = thread->parent },
			    "");
	}
	spool_write(entry, "");
	spool_stream_open(&thread->stream, entry.task);
	thread->encoder.sink = &thread->stream.sink;
	thread->started = true;
}

static void forget(ThreadId id)
{
	if (!threads[id])
		return;
	spool_stream_close(&threads[id]->stream);
	shadow_stack_free(&threads[id]->stream.stack);
	VG_(free)(threads[id]);
	threads[id] = NULL;
}

static void create(ThreadId id, const struct spool_entry *birth)
{
	threads[id] = VG_(calloc)("btplug.thread", 1, sizeof(struct thread));
	threads[id]->forked = birth != NULL;
	if (birth) {
		threads[id]->parent = birth->task;
		threads[id]->birth_time = birth->time;
	}
}

static void on_create(ThreadId parent, ThreadId child)
{
	struct spool_entry birth = spool_entry_now(SPOOL_FORK);

	create(child, parent == VG_INVALID_THREADID ? NULL : &birth);
	values_thread_begins(child);
}

static void on_first_insn(ThreadId id)
{
	start(threads[id]);
}

static void on_exit(ThreadId id)
{
	threads_pause();
	values_thread_ends(id);
	/* If clone failed, the caller is the parent and there never was a thread. */
	if (threads[id]->started) {
		struct spool_entry entry = spool_entry_now(SPOOL_EXIT);

		last_exit_time = threads[id]->encoder.time;
		entry.parent.pid = entry.parent.tid = (uint32_t)VG_(getppid)();
		spool_write(entry, "");
	}
	forget(id);
}

static void on_run(ThreadId id, ULong blocks UNUSED)
{
	if (id != running)
		threads_pause();
	running = id;
	if (threads[id]->signal_call)
		shadow_stack_call(&threads[id]->stream.stack, threads[id]->signal_call,
				  VG_(get_SP)(id));
	threads[id]->signal_call = 0;
	if (VG_(get_SP)(id) >= threads[id]->caller_sp)
		threads[id]->caller_sp = 0;
	if (!threads[id]->caller_sp && !threads[id]->encoder.enabled) {
		threads[id]->stint = spool_now();
		encoder_resume(&threads[id]->encoder, VG_(get_IP)(id));
	}
	values_before_code(id, threads[id]->caller_sp ? 0 : threads[id]->stint);
}

static void on_stop(ThreadId id UNUSED, ULong blocks UNUSED)
{
	values_after_code();
	if (running != VG_INVALID_THREADID)
		encode_events();
}

static void on_signal(ThreadId id, Int signal, Bool alternate_stack UNUSED)
{
	threads_pause();
	values_before_signal(id, signal);
	if (flight_is_on() && !threads[id]->signal_call)
		threads[id]->signal_call = spool_call(VG_(get_IP)(id), 0);
}

/* The child may start running late, but it inherits the mappings of the time of the fork. */
static void before_fork(ThreadId id UNUSED)
{
	threads_pause();
	last_fork = spool_entry_now(SPOOL_FORK);
}

static void in_child(ThreadId id)
{
	const struct shadow_stack inherited = threads[id]->stream.stack;

	threads[id]->stream.stack = (struct shadow_stack){ 0 };
	values_forked(id);
	for (ThreadId other = 0; other < VG_N_THREADS; other++)
		forget(other);
	create(id, &last_fork);
	start(threads[id]);
	threads[id]->stream.stack = inherited;
}

void threads_init(void)
{
	threads = VG_(calloc)("btplug.threads", VG_N_THREADS, sizeof(*threads));
	VG_(track_pre_thread_ll_create)(on_create);
	VG_(track_pre_thread_first_insn)(on_first_insn);
	VG_(track_pre_thread_ll_exit)(on_exit);
	VG_(track_start_client_code)(on_run);
	VG_(track_stop_client_code)(on_stop);
	VG_(track_pre_deliver_signal)(on_signal);
	VG_(atfork)(before_fork, NULL, in_child);
	threads_name(SPOOL_EXEC, standalone_program_name());
}
