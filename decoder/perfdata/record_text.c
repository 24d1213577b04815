#include "decoder/perfdata/record_text.h"

#include <support/util.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/*
 * A layout names a record's leading fields. The letter before each name says
 * what it is: i a 32-bit integer, u a 64-bit one, x likewise in hexadecimal, s a string.
 */
static const struct {
	const char *name;
	const char *layout;
} kinds[] = {
	[PERF_RECORD_MMAP] = { "MMAP", NULL },
	[PERF_RECORD_LOST] = { "LOST", "uid ulost" },
	[PERF_RECORD_COMM] = { "COMM", "ipid itid scomm" },
	[PERF_RECORD_EXIT] = { "EXIT", "ipid ippid itid iptid" },
	[PERF_RECORD_THROTTLE] = { "THROTTLE", NULL },
	[PERF_RECORD_UNTHROTTLE] = { "UNTHROTTLE", NULL },
	[PERF_RECORD_FORK] = { "FORK", "ipid ippid itid iptid" },
	[PERF_RECORD_READ] = { "READ", "ipid itid" },
	[PERF_RECORD_SAMPLE] = { "SAMPLE", NULL },
	[PERF_RECORD_MMAP2] = { "MMAP2", NULL },
	[PERF_RECORD_AUX] = { "AUX", "xoffset xsize xflags" },
	[PERF_RECORD_ITRACE_START] = { "ITRACE_START", "ipid itid" },
	[PERF_RECORD_LOST_SAMPLES] = { "LOST_SAMPLES", "ulost" },
	[PERF_RECORD_SWITCH] = { "SWITCH", NULL },
	[PERF_RECORD_SWITCH_CPU_WIDE] = { "SWITCH_CPU_WIDE", "iother_pid iother_tid" },
	[PERF_RECORD_NAMESPACES] = { "NAMESPACES", "ipid itid" },
	[PERF_RECORD_KSYMBOL] = { "KSYMBOL", "xaddress isize itype sname" },
	[PERF_RECORD_BPF_EVENT] = { "BPF_EVENT", NULL },
	[PERF_RECORD_CGROUP] = { "CGROUP", "uid spath" },
	[PERF_RECORD_TEXT_POKE] = { "TEXT_POKE", "xaddress" },
	[BT_PERF_RECORD_HEADER_ATTR] = { "HEADER_ATTR", "itype isize xconfig" },
	[BT_PERF_RECORD_HEADER_EVENT_TYPE] = { "HEADER_EVENT_TYPE", NULL },
	[BT_PERF_RECORD_HEADER_TRACING_DATA] = { "HEADER_TRACING_DATA", "isize" },
	[BT_PERF_RECORD_HEADER_BUILD_ID] = { "HEADER_BUILD_ID", NULL },
	[BT_PERF_RECORD_FINISHED_ROUND] = { "FINISHED_ROUND", NULL },
	[BT_PERF_RECORD_ID_INDEX] = { "ID_INDEX", "ucount" },
	[BT_PERF_RECORD_AUXTRACE_INFO] = { "AUXTRACE_INFO",
					   "utype upmu utime_shift utime_mult utime_zero" },
	[BT_PERF_RECORD_AUXTRACE] = { "AUXTRACE", "xsize xoffset xreference iidx itid icpu" },
	[BT_PERF_RECORD_AUXTRACE_ERROR] = { "AUXTRACE_ERROR", "itype icode icpu ipid itid" },
	[BT_PERF_RECORD_THREAD_MAP] = { "THREAD_MAP", "ucount" },
	[BT_PERF_RECORD_CPU_MAP] = { "CPU_MAP", NULL },
	[BT_PERF_RECORD_STAT_CONFIG] = { "STAT_CONFIG", NULL },
	[BT_PERF_RECORD_STAT] = { "STAT", NULL },
	[BT_PERF_RECORD_STAT_ROUND] = { "STAT_ROUND", NULL },
	[BT_PERF_RECORD_EVENT_UPDATE] = { "EVENT_UPDATE", "utype uid" },
	[BT_PERF_RECORD_TIME_CONV] = { "TIME_CONV", "utime_shift utime_mult utime_zero" },
	[BT_PERF_RECORD_HEADER_FEATURE] = { "HEADER_FEATURE", "ufeature" },
	[BT_PERF_RECORD_COMPRESSED] = { "COMPRESSED", NULL },
	[BT_PERF_RECORD_FINISHED_INIT] = { "FINISHED_INIT", NULL },
	[BT_PERF_RECORD_COMPRESSED2] = { "COMPRESSED2", "usize" },
};

/* Adds a word, after a space unless it is the first. */
__attribute__((format(printf, 2, 3))) static void append_word(char *text, const char *format, ...)
{
	size_t length = strlen(text);
	va_list arguments;

	if (length && length + 1 < DESCRIPTION_SIZE)
		text[length++] = ' ';
	va_start(arguments, format);
	vsnprintf(text + length, DESCRIPTION_SIZE - length, format, arguments);
	va_end(arguments);
}

static void append_fields(char *text, const char *layout, struct reader body)
{
	while (layout && *layout && body.left) {
		const char form = *layout++;
		const int length = (int)strcspn(layout, " ");

		if (form == 'i')
			append_word(text, "%.*s=%" PRId32, length, layout, read_i32(&body));
		else if (form == 's')
			append_word(text, "%.*s=%s", length, layout, read_string(&body));
		else
			append_word(text, form == 'x' ? "%.*s=0x%" PRIx64 : "%.*s=%" PRIu64, length,
				    layout, read_u64(&body));
		layout += length + (layout[length] == ' ');
	}
}

static void append_origin(char *text, struct perf_origin origin, bool with_thread)
{
	if (origin.time != BT_NO_TIME)
		append_word(text, "time=%" PRIu64 ".%09" PRIu64, origin.time / 1000000000,
			    origin.time % 1000000000);
	if (origin.cpu != BT_NO_ID)
		append_word(text, "cpu=%" PRId32, origin.cpu);
	if (with_thread && origin.tid != BT_NO_ID)
		append_word(text, "pid=%" PRId32 " tid=%" PRId32, origin.pid, origin.tid);
}

static void append_sample(char *text, const struct perf_event *event, struct reader body)
{
	struct perf_sample sample;

	if (!event || !sample_parse(&event->attr, body, &sample)) {
		append_word(text, "damaged");
		return;
	}
	append_origin(text, sample.origin, true);
	if (event->name)
		append_word(text, "event=%s", event->name);
	if (sample.has_ip)
		append_word(text, "ip=0x%" PRIx64, sample.ip);
	if (sample.period)
		append_word(text, "period=%" PRIu64, sample.period);
	if (sample.has_stack)
		append_word(text, "entries=%" PRIu64, sample.entry_count);
}

static void append_mmap(char *text, const struct perf_record *record)
{
	struct perf_mmap mmap;

	if (!mmap_parse(record, &mmap)) {
		append_word(text, "damaged");
		return;
	}
	append_word(text,
		    "pid=%" PRId32 " tid=%" PRId32 " address=0x%" PRIx64 " size=0x%" PRIx64
		    " offset=0x%" PRIx64,
		    mmap.pid, mmap.tid, mmap.address, mmap.size, mmap.offset);
	if (mmap.id.size)
		append_word(text, "build_id=%s", build_id_text(&mmap.id).hex);
	append_word(text, "path=%s", mmap.path);
}

const char *describe_record(const struct perf_header *header, const struct perf_record *record,
			    char text[DESCRIPTION_SIZE])
{
	const bool known = record->type < ARRAY_SIZE(kinds) && kinds[record->type].name;
	const bool is_switch =
		record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	const struct perf_event *event = header_event_of(header, record);

	*text = '\0';
	if (!known) {
		append_word(text, "type=%" PRIu32, record->type);
		return "UNKNOWN";
	}
	if (record->type == PERF_RECORD_SAMPLE)
		append_sample(text, event, record->body);
	else if (event && record->type < BT_PERF_RECORD_HEADER_ATTR)
		append_origin(text, record_origin(&event->attr, record),
			      is_switch || record->type == PERF_RECORD_AUX);
	if (is_switch)
		append_word(text, record->misc & PERF_RECORD_MISC_SWITCH_OUT ? "out" : "in");
	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
		append_word(text, "exec");
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		append_mmap(text, record);
	append_fields(text, kinds[record->type].layout, record->body);
	return kinds[record->type].name;
}

void describe_entry(const struct bt_stack_entry *entry, char text[DESCRIPTION_SIZE])
{
	static const char *const privileges[8] = { NULL, "user", "kernel", "hypervisor" };
	const char *const words[] = {
		entry->predicted ? "predicted" : NULL,
		entry->mispredicted ? "mispredicted" : NULL,
		entry->not_taken ? "not_taken" : NULL,
		entry->in_transaction ? "in_transaction" : NULL,
		entry->aborted ? "aborted" : NULL,
		bt_stack_entry_type(entry),
		bt_speculation_name(entry->speculation),
		privileges[entry->privilege],
	};

	*text = '\0';
	append_word(text, "from=0x%" PRIx64 " to=0x%" PRIx64, entry->from, entry->to);
	if (entry->cycles)
		append_word(text, "cycles=%u", (unsigned)entry->cycles);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (words[i] && *words[i])
			append_word(text, "%s", words[i]);
}
