#include "capture/recorder/undo/registers.h"

#include "capture/recorder/undo/system.h"

#define FIELD(member, word, bytes)                                                                 \
	{                                                                                          \
		offsetof(VexGuestAMD64State, guest_##member), word, bytes                          \
	}

static const struct field {
	Int guest_offset;
	Int word;
	Int size;
} fields[] = {
	FIELD(RAX, WORD_GENERAL, 16 * 8),
	FIELD(YMM0, WORD_YMM, 16 * 32),
	FIELD(RIP, WORD_RIP, 8),
	FIELD(FS_CONST, WORD_FS_BASE, 8),
	FIELD(GS_CONST, WORD_GS_BASE, 8),
	FIELD(DFLAG, WORD_DIRECTION, 8),
	FIELD(SSEROUND, WORD_SSE_ROUNDING, 8),
	FIELD(FPROUND, WORD_X87_ROUNDING, 8),
	FIELD(FC3210, WORD_X87_CONDITION, 8),
	FIELD(FTOP, WORD_X87_TOP, 4),
	FIELD(FPTAG, WORD_X87_TAGS, 8),
	FIELD(FPREG, WORD_X87, 8 * 8),
};

#define FIELDS_END (fields + sizeof(fields) / sizeof(*fields))

struct thread {
	struct value_thread state;
	bool is_frozen;
};

static struct thread **threads; /* by ThreadId; NULL until the thread first runs */
static ThreadId thread_bound;
static XArray *described;

void registers_init(void)
{
	threads = VG_(calloc)("btplug.registers", VG_N_THREADS, sizeof(*threads));
	described =
		VG_(newXA)(VG_(malloc), "btplug.registers", VG_(free), sizeof(struct value_thread));
}

Int registers_target(Int guest_offset)
{
	for (const struct field *field = fields; field < FIELDS_END; field++)
		if (guest_offset >= field->guest_offset &&
		    guest_offset < field->guest_offset + field->size)
			return field->word * 8 + guest_offset - field->guest_offset;
	return -1;
}

static void read_guest(ThreadId id, uint64_t *words)
{
	for (const struct field *field = fields; field < FIELDS_END; field++)
		VG_(get_shadow_regs_area)
	(id, (UChar *)&words[field->word], 0, field->guest_offset, (SizeT)field->size);
}

static void change_to(struct thread *thread, const uint64_t *words)
{
	uint64_t *old = thread->state.words;

	if (old[WORD_RIP] != words[WORD_RIP])
		log_event((struct value_event){ .kind = EVENT_LEAVE }, NULL);
	for (size_t first = 0, end = 1; first < WORD_COUNT; first = end++) {
		if (old[first] == words[first])
			continue;
		while (end < WORD_COUNT && old[end] != words[end])
			end++;
		log_event((struct value_event){ .kind = EVENT_REGISTERS,
						.address = first * sizeof(*old),
						.size = (end - first) * sizeof(*old) },
			  &old[first]);
		system_copy(&old[first], &words[first], (end - first) * sizeof(*old));
	}
}

static void compare(ThreadId id, uint64_t tid)
{
	struct value_thread now;

	system_copy(&now, &threads[id]->state, sizeof(now));
	read_guest(id, now.words);
	now.words[WORD_TID] = tid;
	log_select(id);
	change_to(threads[id], now.words);
}

void registers_compare(ThreadId id)
{
	if (threads[id] && !threads[id]->is_frozen)
		compare(id, threads[id]->state.words[WORD_TID]);
}

void registers_compare_all(void)
{
	for (ThreadId id = 0; id < thread_bound; id++)
		registers_compare(id);
}

static void set_stint(struct thread *thread, uint64_t stint)
{
	uint64_t *word = &thread->state.words[WORD_STINT];

	if (*word != stint)
		log_event((struct value_event){ .kind = EVENT_STINT, .address = *word }, NULL);
	*word = stint;
}

void registers_before_code(ThreadId id, uint64_t stint)
{
	if (threads[id]) {
		registers_compare(id);
	} else {
		threads[id] = VG_(calloc)("btplug.registers", 1, sizeof(struct thread));
		threads[id]->state.slot = id;
		thread_bound = VG_MAX(thread_bound, id + 1);
		compare(id, (uint64_t)VG_(gettid)());
	}
	set_stint(threads[id], stint);
}

void registers_after_code(ThreadId id)
{
	read_guest(id, threads[id]->state.words);
}

static void forget(ThreadId id)
{
	VG_(free)(threads[id]);
	threads[id] = NULL;
}

void registers_remove(ThreadId id)
{
	static const uint64_t none[WORD_COUNT];

	if (!threads[id])
		return;
	log_select(id);
	set_stint(threads[id], 0);
	change_to(threads[id], none);
	forget(id);
}

void registers_freeze(ThreadId id)
{
	if (threads[id])
		threads[id]->is_frozen = true;
}

void registers_restart(void)
{
	for (ThreadId id = 0; id < thread_bound; id++)
		if (threads[id])
			forget(id);
}

struct value_array registers_describe(void)
{
	VG_(dropTailXA)(described, VG_(sizeXA)(described));
	for (ThreadId id = 0; id < thread_bound; id++)
		if (threads[id])
			VG_(addToXA)(described, &threads[id]->state);
	return system_array(described);
}
