#include "cli/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <btplug/perfdata.h>
#include <support/util.h>

#include "capture/hardware.h"
#include "capture/software/software.h"
#include "capture/software/spool_format.h"
#include "plugin/view/option_values.h"

enum {
	DEFAULT_TRIGGER_BUFFER = 64 << 20
};

struct record_settings {
	const char *path;
	bool software;
	bool values;
	bool help;
	bool has_second_trigger;
	char **command;
	struct capture capture;
};

static const char default_path[] = "perf.data";

static bool take_buffer(const struct option_use *use)
{
	return parse_buffer_size(use->value, use->member);
}

static bool take_value_log(const struct option_use *use)
{
	return take_buffer(use) && *(const uint64_t *)use->member >= MIN_VALUE_BYTES;
}

/* Takes "FUNC" or "FUNC:N". A C++ name has colons too, but no part of it is a number. */
static bool take_trigger(const struct option_use *use)
{
	struct record_settings *settings = use->settings;
	struct capture *capture = use->member;
	char *colon = strrchr(use->value, ':');

	settings->has_second_trigger = capture->trigger != NULL;
	capture->trigger = use->value;
	capture->trigger_count = 1;
	if (!colon || (colon[1] && !strchr("-0123456789", colon[1])))
		return true;
	if (colon == use->value || !parse_number(colon + 1, 1, UINT64_MAX, &capture->trigger_count))
		return false;
	*colon = '\0';
	return true;
}

static const struct option_spec options[] = {
	{ "-o", "--output", "FILE", "the recording to write (default perf.data)",
	  OPTION_STRING(struct record_settings, path) },
	{ "--software", NULL, NULL, "use the software recorder even where there is hardware",
	  OPTION_FLAG(struct record_settings, software) },
	{ "--values", NULL, NULL, "also store registers and memory, for GDB; records in software",
	  OPTION_FLAG(struct record_settings, values) },
	{ "--value-log", NULL, "SIZE", "--values with a log of 1M to 64G (default 256M)",
	  OPTION_CUSTOM(struct record_settings, capture.value_bytes, take_value_log) },
	{ "--buffer", NULL, "SIZE",
	  "keep only the latest 128K to 64G of trace; SIGUSR2 writes a snapshot",
	  OPTION_CUSTOM(struct record_settings, capture.buffer_bytes, take_buffer) },
	{ "--trigger", NULL, "FUNC[:N]", "end the recording at the first, or the Nth, call of FUNC",
	  OPTION_CUSTOM(struct record_settings, capture, take_trigger) },
	{ "-p", "--pid", "PID",
	  "record a running process, in hardware, until Ctrl-C or the trigger",
	  OPTION_NUMBER(struct record_settings, capture.pid, 1, INT_MAX) },
	{ "-N", "--no-buildid-cache", NULL, "do not copy the binaries to perf's build-id cache",
	  OPTION_FLAG(struct record_settings, capture.skips_cache) },
	{ 0 },
};

static bool parse(char **words, size_t count, struct record_settings *settings,
		  struct bt_error *error)
{
	struct option_parser parser = { .tables = { { options, .settings = settings } },
					.style = OPTIONS_COME_FIRST | OPTIONS_LIKE_GETOPT };

	if (!options_parse(&parser, words, count, error))
		return false;
	settings->help = parser.wants_help;
	settings->command = words + parser.first_operand;
	if (strcmp(settings->path, "-") == 0)
		return bt_fail(error,
			       "-o needs a file name, because the command keeps standard output");
	if (settings->help)
		return true;
	if (settings->has_second_trigger)
		return bt_fail(error, "--trigger can be given only once");
	if (settings->capture.pid && *settings->command)
		return bt_fail(error, "give either -p or a command to run, not both");
	if (settings->values && !settings->capture.value_bytes)
		settings->capture.value_bytes = DEFAULT_VALUE_BYTES;
	if (settings->capture.pid && (settings->software || settings->capture.value_bytes))
		return bt_fail(
			error,
			"-p needs hardware: the software recorder cannot attach to a running process");
	return settings->capture.pid || *settings->command ||
	       bt_fail(error, "record needs a command to run, or -p PID");
}

/*
 * Refuses to overwrite the program or one of its arguments, which may be a script or an input. An
 * earlier recording may be replaced.
 */
static bool check_not_part_of_command(const char *path, const char *program, char *const *arguments,
				      struct bt_error *error)
{
	bool is_used = is_same_file(path, program);

	for (; *arguments; arguments++)
		is_used |= is_same_file(path, *arguments);
	return !is_used || file_begins_with(path, &(uint64_t){ BT_PERF_MAGIC }, sizeof(uint64_t)) ||
	       bt_fail(error, "%s is part of the command, and would be lost; name another file",
		       path);
}

static bool record(struct capture *capture, bool wants_software, struct bt_error *error)
{
	enum hardware_outcome outcome = HARDWARE_UNAVAILABLE;

	if (capture->value_bytes)
		bt_fail(error, "only the software recorder keeps values");
	else if (wants_software)
		bt_fail(error, "--software was given");
	else
		outcome = hardware_record(capture, error);
	if (outcome != HARDWARE_UNAVAILABLE)
		return outcome == HARDWARE_RECORDED;
	if (capture->pid)
		return bt_fail_as(error, bt_error_code_of(error),
				  "cannot attach: %s. The software recorder needs a command to run",
				  error->message);
	fprintf(stderr, "btplug: recording in software, without cycles or prediction: %s\n",
		error->message);
	return software_record(capture, error);
}

static void report_missed_trigger(const struct capture *capture)
{
	fprintf(stderr, "btplug: the trigger did not fire: ");
	if (!capture->has_found_trigger)
		fprintf(stderr, "no mapped file has a function called %s", capture->trigger);
	else if (!capture->trigger_calls)
		fprintf(stderr, "%s was not called", capture->trigger);
	else
		fprintf(stderr, "%s had only %" PRIu64 " of %" PRIu64 " calls", capture->trigger,
			capture->trigger_calls, capture->trigger_count);
	fprintf(stderr, "; the recording has the latest history\n");
}

static void report_signal(const struct capture *capture)
{
	const bool is_default = !strcmp(capture->name, default_path);

	fprintf(stderr, "btplug: %s was ended by signal %d (%s)", capture->command[0],
		capture->killed_by, strsignal(capture->killed_by));
	if (capture->is_triggered)
		fprintf(stderr, ", after the recording had ended\n");
	else if (capture->has_samples)
		fprintf(stderr,
			"; samples end before that moment, but --software records up to it\n");
	else
		fprintf(stderr, "; btplug backtrace%s%s shows where\n", is_default ? "" : " -i ",
			is_default ? "" : capture->name);
}

static bool finish(struct capture *capture, struct bt_error *error)
{
	if (capture->trigger && !capture->is_triggered)
		report_missed_trigger(capture);
	if (!capture->is_triggered && !capture_keep(capture, error)) {
		capture->status = EXIT_FAILURE;
		return false;
	}
	if (capture->killed_by)
		report_signal(capture);
	return true;
}

static int run(struct record_settings *settings)
{
	struct capture *capture = &settings->capture;
	char **command = capture->pid ? NULL : settings->command;
	struct bt_error error;
	char program[PATH_MAX];
	const int status = command ? process_find_program(command[0], program, &error) : 0;

	if (status != 0) {
		fprintf(stderr, "btplug: %s\n", error.message);
		return status;
	}
	capture->command = (const char *const *)command;
	capture->name = settings->path;
	capture->notes = stderr;
	capture->status = EXIT_FAILURE;
	if (capture->trigger && !capture->buffer_bytes)
		capture->buffer_bytes = DEFAULT_TRIGGER_BUFFER;
	process_hold_signals(&capture->signals);
	if (!atomic_file_init(&capture->output, settings->path, &error) ||
	    (command && !check_not_part_of_command(settings->path, program, command + 1, &error)) ||
	    !record(capture, settings->software, &error) || !finish(capture, &error)) {
		atomic_file_discard(&capture->output);
		fprintf(stderr, "btplug: %s\n", error.message);
	}
	return capture->status;
}

static int record_command(int argc, char **argv)
{
	struct record_settings settings = { .path = default_path };
	struct bt_error error;

	if (!parse(argv + 1, (size_t)argc - 1, &settings, &error))
		return subcommand_fail_parse(&record_subcommand, &error);
	return settings.help ? subcommand_print_help(&record_subcommand) : run(&settings);
}

const struct subcommand record_subcommand = {
	.name = "record",
	.usage = "[OPTIONS] (-- COMMAND... | -p PID)",
	.summary = "Run a program and record its branch history.",
	.details =
		"Records COMMAND with its threads and children. Uses Intel PT or LBR where the machine has\n"
		"them, and the software recorder otherwise. Exits with COMMAND's status. With --buffer or\n"
		"--trigger it is a flight recorder, which can run for hours and keeps only the latest history.\n",
	.example = "-o sort.data -- sort words.txt",
	.options = { { .options = options } },
	.run = record_command,
};
