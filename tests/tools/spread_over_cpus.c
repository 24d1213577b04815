/*
 * spread_over_cpus IN OUT: writes a software recording again as perf would have
 * made it on three CPUs. A thread moves to the next CPU at every other pause, and
 * only switch records and times tell whose trace is whose.
 */
#include "tests/fixture/must.h"
#include "tests/fixture/perf_builder.h"

#include <btplug/dump.h>

enum {
	CPUS = 3,
	TURNS_PER_PSB = 5,
};

struct spread {
	struct perf_builder file;
	struct pt_builder streams[CPUS];
	unsigned turns[CPUS];
	unsigned all_turns;
};

static const char *field(const char *detail, const char *name)
{
	const char *at = strstr(detail, name);

	MUST(at);
	return at + strlen(name);
}

static int32_t id(const char *detail, const char *name)
{
	return (int32_t)strtol(field(detail, name), NULL, 10);
}

static uint64_t number(const char *detail, const char *name)
{
	return strtoull(field(detail, name), NULL, 16);
}

static bool copy_sideband(void *context, const struct bt_dump_row *row)
{
	struct perf_builder *file = context;
	const char *detail = row->detail;
	const bool is_fork = !strcmp(row->name, "FORK");
	char *fraction;

	if (!is_fork && strcmp(row->name, "COMM") != 0 && strcmp(row->name, "MMAP2") != 0)
		return true;
	file->time = strtoull(field(detail, "time="), &fraction, 10) * 1000000000;
	file->time += strtoull(fraction + 1, NULL, 10);
	file->pid = id(detail, is_fork ? " ppid=" : " pid=");
	file->tid = id(detail, is_fork ? " ptid=" : " tid=");
	if (is_fork)
		pb_fork(file, id(detail, " pid="), id(detail, " tid="));
	else if (!strcmp(row->name, "COMM"))
		pb_comm(file, field(detail, "comm="), strstr(detail, " exec ") != NULL);
	else
		pb_mmap(file, number(detail, "address="), number(detail, "size="),
			number(detail, "offset="), field(detail, "path="));
	return true;
}

static void begin_turn(struct spread *spread, const struct bt_thread *thread,
		       const struct bt_item *pause)
{
	struct perf_builder *file = &spread->file;
	struct pt_builder *pt;

	file->time = pause->time - 2;
	if (spread->all_turns)
		pb_switch(file, true);
	file->cpu = (int32_t)(spread->all_turns++ / 2 % CPUS);
	file->pid = thread->pid;
	file->tid = thread->tid;
	file->time++;
	pb_switch(file, false);
	pt = &spread->streams[file->cpu];
	if (spread->turns[file->cpu]++ % TURNS_PER_PSB == 0) {
		ptb_bare(pt, ppt_psb);
		ptb_value(pt, ppt_tsc, file->time);
		ptb_mode_exec(pt, ptem_64bit);
		ptb_bare(pt, ppt_psbend);
	}
	ptb_value(pt, ppt_tsc, pause->time);
	ptb_enable(pt, pause->to);
}

static void encode_run(struct pt_builder *pt, const struct bt_space *space,
		       const struct bt_item *run)
{
	struct bt_insn insn;

	for (uint64_t at = run->start; at < run->from; at += insn.size) {
		MUST(bt_space_insn(space, at, false, &insn));
		if (insn.kind == BT_KIND_COND)
			ptb_tnt(pt, "N");
	}
	if (run->kind == BT_KIND_INTERRUPT)
		ptb_disable_at(pt, run->from);
	else if (!bt_item_has(run, BT_HAS_TO))
		ptb_bare(pt, ppt_tip_pgd);
	else if (run->kind == BT_KIND_COND)
		ptb_tnt(pt, "T");
	else if (run->kind != BT_KIND_JUMP && run->kind != BT_KIND_CALL)
		ptb_ip(pt, ppt_tip, run->to);
}

/* The threads of one process take turns, so no turn is cut by another. */
static bool encode(void *context, const struct bt_batch *batch)
{
	struct spread *spread = context;

	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		MUST(item->type == BT_ITEM_PAUSE ||
		     (item->type == BT_ITEM_RUN && batch->thread->tid == spread->file.tid));
		if (item->type == BT_ITEM_PAUSE)
			begin_turn(spread, batch->thread, item);
		else
			encode_run(&spread->streams[spread->file.cpu], batch->space, item);
	}
	return true;
}

int main(int argc, char **argv)
{
	struct spread spread = { 0 };
	struct bt_error error;
	struct bt_recording *recording =
		argc == 3 ? bt_recording_open(argv[1], NULL, &error) : NULL;

	MUST(recording);
	pb_open(&spread.file, argv[2]);
	pb_pt_event(&spread.file, true, false);
	bt_recording_dump(recording, copy_sideband, &spread.file);
	MUST(bt_history_walk(recording, &(struct bt_walk){ .visit = encode, .context = &spread },
			     &error) == BT_WALK_WHOLE);
	for (spread.file.cpu = 0; spread.file.cpu < CPUS; spread.file.cpu++) {
		struct pt_builder *pt = &spread.streams[spread.file.cpu];

		pb_trace(&spread.file, 0, pt->bytes.items, pt->bytes.count);
		ptb_free(pt);
	}
	pb_finish(&spread.file);
	pb_close(&spread.file);
	bt_recording_close(recording);
	return 0;
}
