#include "cli/doctor.h"

#include "capture/common/install_path.h"
#include "capture/common/proc.h"
#include "capture/hardware.h"
#include "capture/pmu/source.h"
#include "capture/pmu/tracer.h"
#include "capture/software/software.h"
#include "cli/terminal/pager.h"

#include <btplug/perfdata.h>
#include <support/util.h>

#include <linux/capability.h>
#include <sys/mman.h>

enum {
	MAX_FIRST_LINE = 256,
};

struct diagnosis {
	struct text report;
	struct capture trial;
	bool has_scratch; /* there is a place for the trials to write their recordings */
	struct bt_error why_no_scratch;
};

static void report(struct diagnosis *diagnosis, const char *subject, const char *verdict,
		   const char *remark)
{
	text_printf(&diagnosis->report, "%-12s %-*s", subject, *remark ? 5 : 0, verdict);
	text_add_printable(&diagnosis->report, remark);
	text_add(&diagnosis->report, "\n");
}

static const char *yes_if(bool condition)
{
	return condition ? "yes" : "no";
}

static void examine_processor(struct diagnosis *diagnosis)
{
	char line[PROC_MAX_LINE];

	if (proc_read_field(line, "/proc/cpuinfo", "model name"))
		report(diagnosis, "Processor", "", line);
	report(diagnosis, "Intel PT", yes_if(pmu_is_present(PMU_PT)), "");
	report(diagnosis, "PT cycles", yes_if(pmu_is_present(PMU_PT_CYCLES)), "");
	report(diagnosis, "LBR", yes_if(pmu_is_present(PMU_LBR) || pmu_is_present(PMU_HYBRID_LBR)),
	       pmu_is_present(PMU_BRS) ? pmu_name(PMU_BRS) : "");
}

static void examine_attaching(struct diagnosis *diagnosis)
{
	struct bt_error why;
	const bool works = tracer_probe(&why);

	report(diagnosis, "Attaching", yes_if(works),
	       works ? "btplug top -p and btrace-start can trace a running process" : why.message);
}

static void examine_permission(struct diagnosis *diagnosis)
{
	AUTO_FREE struct text remark = { 0 };
	const long level = pmu_setting("paranoid", LONG_MAX);
	/* The levels above 2 are Debian's and Ubuntu's, and CAP_PERFMON does not lift them. */
	const bool is_privileged = pmu_has_capability(CAP_SYS_ADMIN) ||
				   (level <= PMU_MOST_PARANOID && pmu_has_capability(CAP_PERFMON));

	if (level == LONG_MAX) {
		report(diagnosis, "Permission", "no", "this kernel has no perf events");
		return;
	}
	text_printf(&remark, "perf_event_paranoid is %ld", level);
	if (is_privileged)
		text_add(&remark, ", but this user's capabilities override it");
	else if (level > PMU_MOST_PARANOID)
		text_add(&remark, "; allow your own programs: sysctl kernel.perf_event_paranoid=2");
	else
		text_printf(&remark, ": %s",
			    level == PMU_MOST_PARANOID ? "your own programs, in user space"
			    : level == 1               ? "your own programs, with the kernel"
						       : "every CPU, with the kernel");
	report(diagnosis, "Permission", yes_if(is_privileged || level <= PMU_MOST_PARANOID),
	       text_string(&remark));
	diagnosis->report.failed |= remark.failed;
}

/* Runs a command and returns whether it succeeded. Stores the first line that it printed. */
static bool try_command(struct diagnosis *diagnosis, const char *const words[],
			char first_line[MAX_FIRST_LINE])
{
	AUTO_CLOSE int messages = memfd_create("messages", MFD_CLOEXEC);
	const struct process_options options = { &diagnosis->trial.signals,
						 .messages_fd = messages };
	struct bt_error error;
	const bool ok = messages >= 0 &&
			process_run(words, (const char *const[]){ NULL }, &options, &error) == 0;
	const ssize_t size = messages >= 0 ? pread(messages, first_line, MAX_FIRST_LINE - 1, 0) : 0;

	first_line[MAX(size, 0)] = '\0';
	first_line[strcspn(first_line, "\n")] = '\0';
	return ok;
}

static bool examine_program(struct diagnosis *diagnosis, const char *subject, const char *program,
			    const char *option, const char *use)
{
	AUTO_FREE struct text remark = { 0 };
	struct bt_error error;
	char first_line[MAX_FIRST_LINE];
	const bool exists = process_check_program(program, &error) == 0;
	const bool runs =
		exists &&
		try_command(diagnosis, (const char *const[]){ program, option, NULL }, first_line);

	text_add(&remark, exists ? first_line : error.message);
	if (!runs)
		text_printf(&remark, "; it is needed for %s", use);
	report(diagnosis, subject, yes_if(runs), text_string(&remark));
	diagnosis->report.failed |= remark.failed;
	return runs;
}

static void report_hook_path(struct diagnosis *diagnosis)
{
	AUTO_FREE struct text remark = { 0 };
	struct bt_error error;
	char path[PATH_MAX];

	text_add(&remark, "perf does not find a bare btplug.so: ");
	if (!path_beside("btplug.so", path, &error))
		text_add(&remark, error.message);
	else
		text_printf(&remark, access(path, R_OK) ? "%s is missing" : "use --dlfilter=%s",
			    path);
	report(diagnosis, "perf hook", "no", text_string(&remark));
	diagnosis->report.failed |= remark.failed;
}

/* Runs perf in the root folder, because perf also looks for a filter in the current folder. */
static void examine_hook(struct diagnosis *diagnosis)
{
	const uint64_t empty_stream[] = { BT_PERF_MAGIC, sizeof(empty_stream[0]) * 2 };
	AUTO_CLOSE int input = memfd_create("perf.data", 0);
	char option[64], first_line[MAX_FIRST_LINE];
	const char *const words[] = { "env",     "-C",     "/",
				      "perf",    "script", "--dlfilter=btplug.so",
				      "--dlarg", "--help", option,
				      NULL };

	snprintf(option, sizeof(option), "--input=/proc/self/fd/%d", input);
	if (input < 0 || write(input, empty_stream, sizeof(empty_stream)) != sizeof(empty_stream))
		report(diagnosis, "perf hook", "-", "the input for a trial could not be created");
	else if (try_command(diagnosis, words, first_line))
		report(diagnosis, "perf hook", "yes",
		       "perf script --dlfilter=btplug.so works in any folder");
	else
		report_hook_path(diagnosis);
}

static bool examine_recorder(struct diagnosis *diagnosis)
{
	struct bt_error error = diagnosis->why_no_scratch;
	const bool works = diagnosis->has_scratch && software_record(&diagnosis->trial, &error);

	atomic_file_discard(&diagnosis->trial.output);
	error.message[strcspn(error.message, "\n")] = '\0';
	report(diagnosis, "Recorder", diagnosis->has_scratch ? yes_if(works) : "-",
	       works ? "it recorded a trial program" : error.message);
	return works;
}

/* Reports how to record on this machine. Returns whether there is any way to record. */
static bool advise(struct diagnosis *diagnosis, bool has_recorder)
{
	struct bt_error why = diagnosis->why_no_scratch;
	const char *source =
		diagnosis->has_scratch ? hardware_probe(&diagnosis->trial, &why) : NULL;
	struct text *text = &diagnosis->report;

	if (source || has_recorder)
		text_add(text, "\nRecord with: btplug record -- COMMAND\n");
	if (source) {
		text_printf(text, "The recording will use %s, through perf.\n", source);
		return true;
	}
	text_add(text,
		 has_recorder
			 ? "The recording will be made in software, without cycles or prediction: "
			 : "\nNothing can be recorded here: ");
	text_add_printable(text, why.message);
	text_add(text, ".\n");
	if (!has_recorder && diagnosis->has_scratch)
		text_add(
			text,
			"The software recorder needs no hardware: install Valgrind, and build btplug again.\n");
	return has_recorder;
}

static bool examine(struct diagnosis *diagnosis)
{
	const char *folder = getenv("TMPDIR"), *gdb = getenv("BTPLUG_GDB");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/btplug-trial", folder && *folder ? folder : "/tmp");
	diagnosis->has_scratch =
		atomic_file_init(&diagnosis->trial.output, path, &diagnosis->why_no_scratch);
	examine_processor(diagnosis);
	examine_permission(diagnosis);
	examine_attaching(diagnosis);
	if (examine_program(diagnosis, "perf", "perf", "--version",
			    "recording in hardware, and the hook"))
		examine_hook(diagnosis);
	examine_program(diagnosis, "GDB", gdb && *gdb ? gdb : "gdb", "--version",
			"the btrace-* commands");
	examine_program(diagnosis, "Graphviz", "dot", "-V", "plots as SVG");
	examine_program(diagnosis, "Valgrind", "valgrind", "--version",
			"recording in software under GDB");
	return advise(diagnosis, examine_recorder(diagnosis));
}

static int run(int argc, char **argv)
{
	static const char *const trial[] = { "/bin/sh", "-c", ":", NULL };
	struct diagnosis diagnosis = {
		.trial = { .command = trial, .skips_cache = true, .notes = stderr }
	};
	enum status status;
	bool can_record;

	if (argc > 1)
		return is_help_option(argv[1])
			       ? subcommand_print_help(&doctor_subcommand)
			       : subcommand_refuse(&doctor_subcommand,
						   "doctor takes no argument such as '%s'",
						   argv[1]);
	process_hold_signals(&diagnosis.trial.signals);
	can_record = examine(&diagnosis);
	sigprocmask(SIG_SETMASK, &diagnosis.trial.signals.mask, NULL);
	pager_disable();
	status = page_text(&diagnosis.report);
	text_free(&diagnosis.report);
	return can_record ? (int)status : STATUS_UNUSABLE;
}

const struct subcommand doctor_subcommand = {
	.name = "doctor",
	.usage = "",
	.summary = "Say what this machine can do, and how best to record on it.",
	.details =
		"Looks for Intel PT, cycle counts and LBR, and tries perf, its hook, GDB and the software\n"
		"recorder. Exits with 1 if nothing can be recorded.\n",
	.example = "",
	.run = run,
};
