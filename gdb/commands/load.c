#include "gdb/commands/load.h"

#include "gdb/commands/hooks.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/session/histories.h"
#include "gdb/session/info_target.h"
#include "gdb/session/query.h"
#include "plugin/commands.h"
#include "plugin/view/notices.h"

#include <limits.h>

void load_describe(struct text *help)
{
	text_add(
		help,
		"Load a recording for the other btrace-* commands.\n"
		"Usage: btrace-load [FILE...] [OPTIONS]\n\n"
		"FILE is a perf.data with Intel PT or branch stacks; the default is ./perf.data. It takes\n"
		"the place of the recording that was loaded before. No program needs to be running.\n"
		"Several files add up to one profile, which cannot be replayed.\n\nOptions:\n");
	options_describe(OPTIONS_CODE, help);
	text_add(help, "\nExample: btrace-load perf.data --symfs ./binaries\n");
}

static void announce(const struct call *call, const struct bt_summary *summary)
{
	AUTO_FREE struct text line = { 0 };

	text_add(&line, "Loaded ");
	text_add_printable(&line, summary->path);
	text_add(&line, ": ");
	text_add_grouped(&line,
			 summary->source == BT_SOURCE_PT ? summary->trace_bytes : summary->samples);
	text_add(&line, summary->source == BT_SOURCE_PT ? " bytes of Intel PT" : " samples");
	text_add(&line, summary->source == BT_SOURCE_LBR ? " with branch stacks" : "");
	text_add(&line, summary->software ? " from the software recorder.\n" : ".\n");
	reply_check_text(call->reply, &line);
	call->host->write(call->host->context, line.bytes.items, line.bytes.count);
}

/* Binaries are read on first use, and GDB's working directory may have changed by then. */
static const char *absolute(const char *path, char buffer[PATH_MAX])
{
	return path && realpath(path, buffer) ? buffer : path;
}

static enum status open_for(struct call *call, struct request *request)
{
	const struct host *host = call->host;
	AUTO_FREE struct text target = { 0 };
	char symfs[PATH_MAX];
	struct bt_recording *recording;

	query_output(call, "info target", &target);
	if (reply_is_cancelled(call->reply))
		return STATUS_UNUSABLE;
	request->open.symfs = absolute(request->open.symfs, symfs);
	recording = open_requested(host, request);
	request->open.symfs = NULL;
	if (!recording)
		return STATUS_UNUSABLE;
	target_offer_files(recording, text_string(&target));
	replay_exit(call);
	hooks_request(call);
	histories_load(call, recording);
	announce(call, bt_recording_summary(recording));
	if (bt_recording_summary(recording)->source == BT_SOURCE_NONE)
		tell_no_branches(host, bt_recording_summary(recording));
	return STATUS_OK;
}

static enum status load(struct call *call, struct request *request)
{
	const struct host *host = call->host;
	const word_list *words = &call->words;
	AUTO_FREE struct text help = { 0 };
	struct bt_error error;

	if (!request_parse(request, OPTIONS_INPUT, words->items, words->count, &error) ||
	    (request->argument && request->input &&
	     !bt_fail(&error, "only one recording can be loaded"))) {
		host_tell(host, "%s; see help btrace-load", error.message);
		return STATUS_USAGE;
	}
	if (request->help) {
		load_describe(&help);
		reply_check_text(call->reply, &help);
		host->write(host->context, help.bytes.items, help.bytes.count);
		return STATUS_OK;
	}
	if (request->argument)
		request->input = request->argument;
	return open_for(call, request);
}

enum status load_run(struct call *call)
{
	struct request request = { 0 };
	const enum status status = load(call, &request);

	request_free(&request);
	return status;
}
