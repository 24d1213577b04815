#include "cli/record.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <btplug/perfdata.h>
#include <support/util.h>

#include "capture/perf_record.h"
#include "capture/software/software.h"

struct record_settings {
	const char *path;
	bool software;
	bool help;
	char **command;
};

static const char default_path[] = "perf.data";

static const struct option_spec options[] = {
	{ "-o", "--output", "FILE", "the recording to write (default perf.data)",
	  OPTION_STRING(struct record_settings, path) },
	{ "--software", NULL, NULL, "use the software recorder even where there is hardware",
	  OPTION_FLAG(struct record_settings, software) },
	{ 0 },
};

static bool parse(char **words, size_t count, struct record_settings *settings,
		  struct bt_error *error)
{
	struct option_parser parser = { .tables = { { options, settings } },
					.style = OPTIONS_COME_FIRST | OPTIONS_LIKE_GETOPT };

	if (!options_parse(&parser, words, count, error))
		return false;
	settings->help = parser.wants_help;
	settings->command = words + parser.first_operand;
	if (strcmp(settings->path, "-") == 0)
		return bt_fail(error,
			       "-o needs a file name, because the command keeps standard output");
	return settings->help || *settings->command ||
	       bt_fail(error, "record needs a command to run");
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

static bool record(const struct record_settings *settings, struct capture *capture,
		   struct bt_error *error)
{
	const struct perf_source *source = NULL;
	struct bt_error why = { "--software was given" };

	if (!settings->software)
		source = perf_record_choose(capture, &why);
	if (source) {
		fprintf(stderr, "btplug: recording with %s, which this machine has, through perf\n",
			perf_source_name(source));
		return perf_record_run(source, capture, error);
	}
	fprintf(stderr, "btplug: recording in software, without cycles or prediction: %s\n",
		why.message);
	return software_record(capture, error);
}

static void report_written(const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0)
		fprintf(stderr, "btplug: wrote %s (%.3f MB)\n", path, (double)status.st_size / 1e6);
}

static void report_signal(const char *program, int signal, const char *path)
{
	const bool is_default = !strcmp(path, default_path);

	if (signal)
		fprintf(stderr,
			"btplug: %s was ended by signal %d (%s); btplug history -n 20%s%s shows how it got there\n",
			program, signal, strsignal(signal), is_default ? "" : " -i ",
			is_default ? "" : path);
}

static int run(const struct record_settings *settings)
{
	char **command = settings->command;
	struct capture capture = {
		.command = (const char *const *)command,
		.notes = stderr,
		.status = EXIT_FAILURE,
	};
	struct bt_error error;
	char program[PATH_MAX];
	int status = process_find_program(command[0], program, &error);

	if (status != 0) {
		fprintf(stderr, "btplug: %s\n", error.message);
		return status;
	}
	process_hold_signals(&capture.signals);
	if (atomic_file_init(&capture.output, settings->path, &error) &&
	    check_not_part_of_command(settings->path, program, command + 1, &error) &&
	    record(settings, &capture, &error)) {
		if (atomic_file_keep(&capture.output, &error)) {
			report_written(settings->path);
			report_signal(command[0], capture.killed_by, settings->path);
			return capture.status;
		}
		capture.status = EXIT_FAILURE;
	}
	atomic_file_discard(&capture.output);
	fprintf(stderr, "btplug: %s\n", error.message);
	return capture.status;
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
	.usage = "[--software] [-o FILE] -- COMMAND...",
	.summary = "Run a program and record its branch history.",
	.details =
		"Records COMMAND with its threads and children. Uses Intel PT or LBR through perf where the\n"
		"machine has them, and the software recorder otherwise. Exits with COMMAND's status.\n",
	.example = "-o sort.data -- sort words.txt",
	.options = { { options } },
	.run = record_command,
};
