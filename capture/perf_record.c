#include "capture/perf_record.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <btplug/perfdata.h>
#include <support/util.h>

#include "capture/common/descriptor.h"

enum {
	KIB = 1024,
	PAGE = 4096,
	MAX_SOURCE_OPTIONS = 6,
	FIXED_WORDS = 9, /* of perf's command line */
	MAX_WORDS = FIXED_WORDS + MAX_SOURCE_OPTIONS + 3,
	MAX_WORD = 32,
	MAX_MESSAGE = 300,
	SIDEBAND_RING = 128 * KIB, /* beside an AUX ring */
	MIN_RING = 32 * KIB,
	MAX_SAMPLE_RING = 16 * KIB * KIB,
	MAX_AUX_RING = 128 * KIB * KIB,
};

#define LBR_OPTIONS "-e", "cycles:u", "-j", "any,save_type,u"

static const char *const source_options[PMU_KINDS][MAX_SOURCE_OPTIONS] = {
	[PMU_PT_CYCLES] = { "-e", "intel_pt/cyc/u" },
	[PMU_PT] = { "-e", "intel_pt//u" },
	[PMU_BRS] = { "-e", "cpu/branch-brs/u", "-c", "1000003", "-j", "any,u" },
	[PMU_LBR] = { LBR_OPTIONS },
	[PMU_HYBRID_LBR] = { LBR_OPTIONS },
};

/* Reads the start of what perf printed, and joins it into one line. */
static void read_message(int fd, char text[MAX_MESSAGE])
{
	ssize_t size = pread(fd, text, MAX_MESSAGE - 1, 0);
	size_t length = 0;

	for (ssize_t i = 0; i < size; i++) {
		if (!isspace((unsigned char)text[i]))
			text[length++] = text[i];
		else if (length > 0 && text[length - 1] != ' ')
			text[length++] = ' ';
	}
	text[length - (length > 0 && text[length - 1] == ' ')] = '\0';
}

/* perf's own default for an ordinary user holds about a millisecond of PT. */
static uint64_t largest_ring(enum pmu_kind kind)
{
	const uint64_t other = PAGE + (pmu_is_pt(kind) ? SIDEBAND_RING : 0);
	const uint64_t allowed = MIN(pmu_lockable_per_cpu(), pmu_memory_per_cpu());
	uint64_t size = pmu_is_pt(kind) ? MAX_AUX_RING : MAX_SAMPLE_RING;

	while (size > MIN_RING && size + other > allowed)
		size /= 2;
	return size;
}

static bool spawn(struct perf_record *perf, const struct capture *capture, pid_t pid, int control,
		  struct bt_error *error)
{
	const struct process_options options = { &capture->signals, perf->messages,
						 .is_helper = true };
	const bool is_pt = pmu_is_pt(perf->kind);
	char target[MAX_WORD], channel[MAX_WORD], data_ring[MAX_WORD], aux_ring[MAX_WORD];
	const char *words[MAX_WORDS] = { "perf",   "record", "-o",        capture->output.draft,
					 "-p",     target,   "--control", channel,
					 data_ring };
	size_t count = FIXED_WORDS;

	snprintf(target, sizeof(target), "%d", pid);
	snprintf(channel, sizeof(channel), "fd:%d,%d", control, control);
	snprintf(data_ring, sizeof(data_ring), "-m%" PRIu64 "K",
		 (is_pt ? SIDEBAND_RING : perf->ring_bytes) / KIB);
	snprintf(aux_ring, sizeof(aux_ring), "-m,%" PRIu64 "K", perf->ring_bytes / KIB);

	if (is_pt)
		words[count++] = aux_ring;
	if (capture->skips_cache)
		words[count++] = "--no-buildid-cache";
	memcpy(words + count, source_options[perf->kind], sizeof(source_options[perf->kind]));
	if (!process_fork(&perf->process, words, &options, error))
		return false;
	process_release(&perf->process);
	return true;
}

static bool send_command(const struct perf_record *perf, const char *command)
{
	return send(perf->control, command, strlen(command), MSG_NOSIGNAL) > 0;
}

/* perf answers a ping only when its events are enabled. If perf fails first, the socket closes. */
static bool is_recording(const struct perf_record *perf)
{
	char answer[MAX_WORD];

	return send_command(perf, "ping\n") && read(perf->control, answer, sizeof(answer)) > 0;
}

static void await_exit(struct perf_record *perf)
{
	int status;

	while (!perf->process.has_ended && waitpid(perf->process.pid, &status, 0) > 0)
		process_note_status(&perf->process, status);
}

void perf_record_cancel(struct perf_record *perf)
{
	process_close(&perf->process);
	reset_descriptor(&perf->control);
	reset_descriptor(&perf->messages);
}

/* Returns the end that perf inherits, which must not stand in for a standard stream, or -1. */
static int open_control(struct perf_record *perf, struct bt_error *error)
{
	int ends[2] = { -1, -1 };
	const int inherited = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0
				      ? fcntl(ends[1], F_DUPFD, STDERR_FILENO + 1)
				      : -1;

	if (inherited < 0)
		bt_fail_os(error, errno, "cannot start perf");
	perf->control = ends[0];
	reset_descriptor(&ends[1]);
	return inherited;
}

/* Starts perf with the kind and the ring size in `perf`. */
static bool try_once(struct perf_record *perf, struct capture *capture, pid_t pid,
		     struct bt_error *error)
{
	char message[MAX_MESSAGE];
	bool has_started;
	int fd;

	atomic_file_discard(&capture->output);
	fd = atomic_file_draft(&capture->output, error);
	if (fd < 0)
		return false;
	close(fd);
	perf->process = (struct process){ .gate = -1, .signals = -1, .exit_fd = -1 };
	perf->control = -1;
	perf->messages = atomic_file_scratch(&capture->output, error);
	fd = perf->messages < 0 ? -1 : open_control(perf, error);
	has_started = fd >= 0 && spawn(perf, capture, pid, fd, error);
	reset_descriptor(&fd);
	if (has_started && is_recording(perf))
		return true;
	if (has_started) {
		await_exit(perf);
		read_message(perf->messages, message);
		bt_fail_as(error, BT_ERROR_OS, "perf cannot use %s (%s)", pmu_name(perf->kind),
			   message);
	}
	perf_record_cancel(perf);
	atomic_file_discard(&capture->output);
	return false;
}

/* The user's other tracers may have taken some of the lockable memory. */
static bool try_kind(struct perf_record *perf, struct capture *capture, pid_t pid,
		     struct bt_error *error)
{
	if (process_check_program("perf", error) != 0)
		return bt_fail(
			error,
			"this machine has %s, but perf is not installed; --buffer records without perf",
			pmu_name(perf->kind));
	for (perf->ring_bytes = largest_ring(perf->kind); perf->ring_bytes >= MIN_RING;
	     perf->ring_bytes /= 2) {
		if (try_once(perf, capture, pid, error))
			return true;
		if (!strstr(error->message, "error mapping pages") &&
		    !strstr(error->message, "failed to mmap"))
			break;
	}
	return false;
}

bool perf_record_start(struct perf_record *perf, struct capture *capture, pid_t pid,
		       struct bt_error *error)
{
	struct bt_error later;

	*perf = (struct perf_record){ .passed_over = { "" } };
	for (perf->kind = 0; perf->kind < PMU_KINDS; perf->kind++) {
		const bool is_best = !*perf->passed_over.message;

		if (!pmu_is_present(perf->kind))
			continue;
		if (try_kind(perf, capture, pid, is_best ? error : &later))
			return true;
		perf->passed_over = *error;
	}
	return *perf->passed_over.message ? false : bt_fail(error, PMU_NONE);
}

/*
 * Counts the records that report a loss. Returns false if the file is incomplete, which perf's
 * exit status does not always tell.
 */
static bool count_losses(const char *path, uint64_t *losses)
{
	struct bt_perf_file_header header;
	FILE *file = fopen(path, "re");
	const bool is_complete = file && fread(&header, sizeof(header), 1, file) == 1 &&
				 header.magic == BT_PERF_MAGIC && header.data.size != 0;
	struct {
		struct perf_event_header header;
		uint64_t words[3];
	} record;

	*losses = 0;
	for (uint64_t at = 0; is_complete && at < header.data.size; at += record.header.size) {
		if (fseeko(file, (off_t)(header.data.offset + at), SEEK_SET) != 0 ||
		    fread(&record, sizeof(record), 1, file) != 1 || !record.header.size)
			break;
		*losses += pmu_reports_loss(&record.header);
		if (record.header.type == BT_PERF_RECORD_AUXTRACE)
			at += record.words[0];
	}
	if (file)
		fclose(file);
	return is_complete;
}

static void report_losses(const struct perf_record *perf, uint64_t losses, FILE *notes)
{
	const bool could_be_larger = pmu_lockable_per_cpu() != UINT64_MAX;

	fprintf(notes,
		"btplug: trace was lost %" PRIu64 " %s, because a buffer of %" PRIu64
		" KiB for each "
		"CPU filled faster than perf could write it. %s, or keep only the latest history with --buffer\n",
		losses, losses == 1 ? "time" : "times", perf->ring_bytes / KIB,
		could_be_larger ? "Raise `ulimit -l` or kernel.perf_event_mlock_kb"
				: "Write to a faster disk");
}

bool perf_record_finish(struct perf_record *perf, struct capture *capture, struct bt_error *error)
{
	char message[MAX_MESSAGE];
	uint64_t losses;

	/* perf may have seen the process end, and be finishing already. */
	send_command(perf, "stop\n");
	await_exit(perf);
	read_message(perf->messages, message);
	perf_record_cancel(perf);
	if (perf->process.status != 0 || !count_losses(capture->output.draft, &losses))
		return bt_fail(error,
			       "perf record ended with status %d and no complete recording (%s); "
			       "--buffer and --software record without perf",
			       perf->process.status, message);
	capture->has_samples = !pmu_is_pt(perf->kind);
	if (losses)
		report_losses(perf, losses, capture->notes);
	return true;
}
