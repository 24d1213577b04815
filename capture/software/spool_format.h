/*
 * The spool is the software recorder's raw output, which btplug converts to a perf.data. It is
 * three unlinked files that every recorded process inherits, so it needs no cleanup and survives
 * SIGKILL, chroot and dropped privileges.
 *
 *   trace    a struct spool_header, then chunks of PT, all mapped shared
 *   journal  struct spool_entry after struct spool_entry, each appended in one write
 *   log      Valgrind's messages
 */
#ifndef CAPTURE_SOFTWARE_SPOOL_FORMAT_H
#define CAPTURE_SOFTWARE_SPOOL_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/common/mapping.h"

/* The recorder's options. Each takes the number of a descriptor. */
#define SPOOL_TRACE_OPTION "--trace-fd="
#define SPOOL_JOURNAL_OPTION "--journal-fd="
#define SPOOL_LOG_OPTION "--log-fd="

/* The environment variable that raises the limit on the threads of a process. */
#define SPOOL_THREADS_VARIABLE "BTPLUG_MAX_THREADS"

enum {
	SPOOL_FAILURE_STATUS = 125, /* of a process in which the recorder has failed */
	SPOOL_MAX_TRIGGER_SITES = 96,
	SPOOL_MAX_FRAMES = 1 << 14, /* the innermost frames that a chunk's entry holds */
	SPOOL_PAGE = 4096,
	SPOOL_MAX_CHUNK = 1 << 20,
	SPOOL_PSB_PERIOD = 16 << 10,
	SPOOL_DEBUGGER_PSB_PERIOD = 2 << 10, /* each stop decodes the last two segments */
};

/* The sizes of the undo log of each process. */
#define DEFAULT_VALUE_BYTES (UINT64_C(256) << 20)
#define MIN_VALUE_BYTES (UINT64_C(1) << 20)

/* btplug sets the first member, and the recorder the rest. */
struct spool_values {
	uint64_t log_bytes; /* 0 if no values are kept */
	uint64_t root;      /* the address of struct value_root, the same in every process */
	int32_t first_pid;
	_Atomic uint32_t omitted_images;
	_Atomic uint64_t image_bytes;
};

/* The entry of a trigger function. */
struct spool_site {
	uint64_t device;
	uint64_t inode; /* 0 in a free slot */
	uint64_t offset;
	uint64_t size; /* of the function, or 0 if unknown */
};

/*
 * The state of a flight recorder, in which btplug reads the journal while the program runs. After
 * an entry that needs attention, a recorder increments `requests`. btplug sets `served` to a value
 * of `requests` once it has handled all that was written before. Both are futexes.
 */
struct spool_flight {
	_Atomic uint32_t requests;
	_Atomic uint32_t served;
	_Atomic uint32_t chunk_limit; /* the size of new chunks; 0 without a flight recorder */
	_Atomic uint64_t spare; /* the offset of a dropped chunk plus its size in pages, or 0 */
	uint64_t trigger_count; /* which call ends the recording; 0 for none */
	_Atomic uint64_t trigger_calls;
	_Atomic bool is_triggered;
	_Atomic uint32_t site_count;
	struct spool_site sites[SPOOL_MAX_TRIGGER_SITES];
};

/* The first page of the trace file. */
struct spool_header {
	_Atomic uint64_t clock;      /* the last time given out, in nanoseconds */
	_Atomic uint64_t end;        /* where the next chunk goes */
	uint64_t file_size_limit;    /* btplug's own RLIMIT_FSIZE */
	_Atomic int32_t write_error; /* an errno; nothing is recorded after it */
	_Atomic int32_t closed;      /* set by btplug, for processes that outlive the command */
	struct spool_values values;

	struct spool_flight flight;

	/*
	 * Under a debugger only the first process is recorded, and old chunks become holes in
	 * the file, which read as empty chunks. btplug sets the first three members, and the
	 * recorder the rest.
	 */
	int32_t debugger; /* its pid, or 0 */
	bool lacks_xml;
	uint64_t capacity; /* for the chunks, in bytes */
	_Atomic uint64_t stops;
	_Atomic int32_t stop_signal;  /* the signal that caused the last stop, or 0 */
	_Atomic bool stop_is_in_call; /* the stop is inside a call by the debugger */
	_Atomic uint64_t written;     /* bytes of packets, including dropped ones */
	_Atomic bool has_dropped;
};

_Static_assert(sizeof(struct spool_header) <= SPOOL_PAGE, "the header is one page");

/* A piece of one thread's trace. It begins with a PSB, and ends between packets. */
struct spool_chunk {
	_Atomic uint64_t used;
	uint8_t packets[];
};

enum spool_kind {
	SPOOL_EXEC,   /* name is the new comm */
	SPOOL_RENAME, /* likewise */
	SPOOL_FORK,   /* of a thread or a process */
	SPOOL_START,  /* a thread's trace begins */
	SPOOL_EXIT,
	SPOOL_MAP, /* name is the file, or empty */
	SPOOL_CHUNK,
	SPOOL_COMMAND,      /* name is the command line of a process, from now on */
	SPOOL_END,          /* of a process or its history; name is a detail, or empty */
	SPOOL_REAPED,       /* a parent has waited for the process in `task` */
	SPOOL_DROPPED,      /* in btplug's memory: a chunk that the flight recorder has dropped */
	SPOOL_FILE_CHANGED, /* the file of `map` and name may not hold the code that ran */
	SPOOL_IMAGE,        /* the values of a process, as in support/value_log.h */
};

enum spool_end_kind {
	SPOOL_EXITED,     /* the code is the exit status */
	SPOOL_SIGNALED,   /* the code is the signal, and `task` the thread that took it */
	SPOOL_UNRECORDED, /* the process runs on */
	SPOOL_RECORDER_FAILED,
	SPOOL_STOPPED, /* like SPOOL_SIGNALED, but the debugger holds the signal back */
	SPOOL_RESUMED, /* withdraws SPOOL_STOPPED */
};

struct spool_end {
	enum spool_end_kind how;
	int32_t code;
	uint64_t trace_time; /* of the last TSC packet of the thread that took a signal */
};

struct spool_task {
	uint32_t pid;
	uint32_t tid;
};

struct spool_map {
	struct mapped_range range;
	struct file_build_id id;
};

/* A place in the trace file. */
struct spool_image {
	uint64_t offset;
	uint64_t size;
};

struct spool_entry {
	uint32_t size; /* with the name, its NUL and padding to 8 bytes */
	enum spool_kind kind;
	uint64_t time; /* unique; the journal is not sorted by it */
	struct spool_task task;
	union {
		struct spool_task parent; /* FORK, EXIT */
		struct spool_map map;
		struct spool_end end; /* END, REAPED */
		struct spool_image image;
		struct {
			uint64_t chunk_offset;
			uint32_t chunk_size;
			uint32_t frame_count; /* see spool_frames */
		};
	};
	char name[];
};

/* A call as one word. A size of 0 stands for a signal that interrupted the instruction there. */
static inline uint64_t spool_call(uint64_t address, uint8_t size)
{
	return address << 8 | size;
}

/*
 * In place of a name, a flight recorder's chunk has the calls open at its start, outermost first.
 */
static inline const uint64_t *spool_frames(const struct spool_entry *entry)
{
	return (const uint64_t *)(entry + 1);
}

#endif
