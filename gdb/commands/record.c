#include "gdb/commands/record.h"

#include "capture/common/proc.h"
#include "gdb/commands/hooks.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/session/histories.h"
#include "gdb/session/query.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"
#include "plugin/view/option_values.h"

#include <support/util.h>

#include <inttypes.h>
#include <sys/stat.h>

enum {
	KIB = 1024,
};

static enum status trace(const struct call *call, pid_t pid, const char *target)
{
	struct text *followup = &call->reply->followup_script;
	struct bt_error error;

	if (!live_trace(&call->recorder->live,
			&(struct tracer_options){ .pid = pid,
						  .buffer_bytes = call->recorder->buffer_bytes },
			&error)) {
		host_tell(call->host,
			  "%s. btrace-run records a new run in software, on any machine.",
			  error.message);
		return STATUS_UNUSABLE;
	}
	histories_restart_live(call);
	histories_hold_files(call, target);
	call->recorder->is_recording = true;
	hooks_request(call);
	/*
	 * Displaced stepping runs a copy of an instruction, which the decoder cannot find in any
	 * file.
	 */
	text_add(followup, RESTORE_STEPPING);
	text_add(followup,
		 QUIETLY_IN_C("set $_btplug_stepping = $_gdb_setting_str(\"displaced-stepping\")"));
	text_add(followup, "set displaced-stepping off\n"
			   "set $_btplug_holds_stepping = 0x1\n"
			   "set $_btplug_live = $_inferior\n");
	if (tracer_passed_over(call->recorder->live.tracer))
		host_tell(call->host, "%s", tracer_passed_over(call->recorder->live.tracer));
	host_tell(
		call->host, "recording process %d with %s, in %" PRIu64 " KiB for each CPU%s.", pid,
		tracer_name(call->recorder->live.tracer),
		tracer_buffer_bytes(call->recorder->live.tracer) / KIB,
		tracer_has_samples(call->recorder->live.tracer)
			? ". The samples end before each stop; btrace-run --software records every branch"
			: "");
	return STATUS_OK;
}

static enum status run_start(struct call *call)
{
	AUTO_FREE struct text target = { 0 };
	const char *problem;
	pid_t pid;

	if (call->words.count)
		return call_usage_error(call, "btrace-start takes no arguments");
	query_output(call, "info target", &target);
	pid = proc_status_id(query_thread(call), "Tgid");
	if (call->replay->entered)
		problem = "this is a replay; btrace-leave ends it";
	else if (pid && pid == call->recorder->live.pid && call->recorder->is_recording &&
		 !live_has_ended(&call->recorder->live))
		problem = "this process is being recorded already";
	else if (!pid || !strstr(text_string(&target), "Native process:"))
		problem =
			"btrace-start needs a process on this machine that GDB runs or has attached to; btrace-run starts one";
	else
		return trace(call, pid, text_string(&target));
	host_tell(call->host, "%s", problem);
	return STATUS_UNUSABLE;
}

static enum status run_stop(struct call *call)
{
	if (call->words.count)
		return call_usage_error(call, "btrace-stop takes no arguments");
	if (call->recorder->live.debuggee && !live_has_ended(&call->recorder->live)) {
		host_tell(call->host,
			  "the software recorder runs the program, and stops only with it");
		return STATUS_UNUSABLE;
	}
	if (!call->recorder->live.tracer || !call->recorder->is_recording) {
		host_tell(call->host, "nothing is being recorded");
		return STATUS_UNUSABLE;
	}
	tracer_stop(call->recorder->live.tracer);
	call->recorder->is_recording = false;
	text_add(&call->reply->followup_script, RESTORE_STEPPING);
	host_tell(call->host, "recording has stopped; the history stays.");
	return STATUS_OK;
}

static bool has_live(const struct call *call)
{
	if (!call->recorder->live.pid)
		host_tell(call->host,
			  "there is no live history; btrace-run or btrace-start makes one");
	return call->recorder->live.pid != 0;
}

static enum status run_save(struct call *call)
{
	const char *path = call->words.count == 1 ? call->words.items[0] : "";
	struct bt_error error;
	struct stat status;

	if (!*path || *path == '-')
		return call_usage_error(call, "name one file");
	if (!has_live(call))
		return STATUS_UNUSABLE;
	if (!live_save(&call->recorder->live, path, &error)) {
		host_tell(call->host, "%s", error.message);
		return STATUS_UNUSABLE;
	}
	if (!stat(path, &status))
		host_tell(call->host, "wrote %s (%.3f MB)", path, (double)status.st_size / 1e6);
	histories_tell_dropped(call);
	return STATUS_OK;
}

struct buffer_settings {
	bool values;
};

static const struct option_spec buffer_options[] = {
	{ "--values", NULL, NULL, "set the size of the log of values",
	  OPTION_FLAG(struct buffer_settings, values) },
	{ 0 },
};

static enum status run_buffer(struct call *call)
{
	AUTO_FREE struct text line = { 0 };
	struct buffer_settings settings = { 0 };
	uint64_t bytes = 0;

	if (!call_parse_options(call, buffer_options, &settings, 0))
		return STATUS_USAGE;
	if (call->operand_count > 1 ||
	    (call->operand_count && strcmp(call->operands[0], "default") != 0 &&
	     (!parse_buffer_size(call->operands[0], &bytes) ||
	      (settings.values && bytes < MIN_VALUE_BYTES))))
		return call_usage_error(call, settings.values
						      ? "give a size from 1M to 64G, or default"
						      : "give a size from 128K to 64G, or default");
	if (call->operand_count)
		*(settings.values ? &call->recorder->value_bytes : &call->recorder->buffer_bytes) =
			bytes;
	text_printf(
		&line, "The next btrace-run or btrace-start keeps %" PRIu64 " KiB of trace%s.\n",
		(call->recorder->buffer_bytes ? call->recorder->buffer_bytes
					      : DEFAULT_SOFTWARE_BUFFER) /
			KIB,
		call->recorder->buffer_bytes ? "; in hardware, for each CPU"
					     : " in software; in hardware, what the kernel allows");
	text_printf(&line, "In software, its log of values has %" PRIu64 " KiB for each process.\n",
		    value_log_bytes(call->recorder) / KIB);
	reply_check_text(call->reply, &line);
	call->host->write(call->host->context, line.bytes.items, line.bytes.count);
	return STATUS_OK;
}

static enum status run_live(struct call *call)
{
	if (call->words.count)
		return call_usage_error(call, "btrace-live takes no arguments");
	if (!call->replay->entered && !has_live(call))
		return STATUS_UNUSABLE;
	call->histories->shows_live = call->recorder->live.pid != 0;
	replay_exit(call);
	return STATUS_OK;
}

const struct command start_command = {
	"btrace-start", run_start,
	.help = "Record the branches of the process that GDB runs or has attached to.\n"
		"Usage: btrace-start\n\n"
		"It needs Intel PT or LBR, and records every thread from here on. The btrace-* views then\n"
		"show that history, and reverse-* commands enter it. Without the hardware, use btrace-run.\n"
};

const struct command stop_command = {
	"btrace-stop", run_stop,
	.help = "End a recording in hardware, and keep its history.\nUsage: btrace-stop\n"
};

const struct command save_command = {
	"btrace-save", run_save,
	.help = "Write the live history to a file.\nUsage: btrace-save FILE\n\n"
		"FILE is a perf.data for btplug, btrace-load and perf script. If writing fails, an earlier\n"
		"file of that name stays whole.\n"
};

const struct command buffer_command = {
	"btrace-buffer", run_buffer,
	.help = "Show or set how much trace a live history keeps.\nUsage: btrace-buffer [--values] [SIZE | default]\n\n"
		"SIZE is in bytes, or has K, M or G after it. It applies from the next btrace-run or\n"
		"btrace-start on. The oldest history is dropped first. With --values, SIZE is that of the log\n"
		"of registers and memory, which takes about 6 bytes an instruction.\n\nExample: btrace-buffer 256M\n"
};

const struct command live_command = {
	"btrace-live", run_live,
	.help = "Return from a replay to the live process, which is as it was.\nUsage: btrace-live\n\n"
		"Going forward to the end of its history does the same. After a btrace-load, this also has\n"
		"the views show the live history again.\n"
};
