/* One process under the software recorder, as the proxy sees it through the process's link. */
#ifndef GDB_PROXY_PROCESS_H
#define GDB_PROXY_PROCESS_H

#include "capture/software/link_format.h"
#include "plugin/text/text.h"

#include <sys/types.h>

enum process_state {
	PROCESS_STOPPED,
	PROCESS_RUNNING,
	PROCESS_EXECUTING, /* between an exec and the new program's first stop */
	PROCESS_GONE,      /* ended, or no longer under the recorder */
};

struct live_process {
	pid_t pid;
	int link;
	int cancel; /* not owned; every wait ends once this descriptor is readable */
	enum process_state state;
	uint32_t thread;           /* of the last stop */
	uint32_t resumed;          /* the thread that the gdbserver was last told to resume */
	struct text event;         /* a stop reply that GDB has yet to get, or empty */
	bool is_event_a_trap;      /* the event is a breakpoint or the end of a step */
	char signal[sizeof("00")]; /* of the last stop, in GDB's numbering; empty if it had none */
	struct text note;          /* for the user, together with the event */
	struct text program;       /* the path of its ELF file */
	pid_t unreported_child;    /* of the fork that the event reports, or 0 */
	bool is_known;             /* to GDB */
	bool has_breakpoints;      /* GDB has inserted some into this program */
	bool has_died_stopped;     /* it was killed during a stop */
	bool is_halting;           /* it has been sent LINK_HALT since it was resumed */
	bool has_settings;         /* it knows which signals to pass and which calls to catch */
};

struct link_message {
	struct link_header header;
	struct text body; /* owned by the caller */
	int fd;           /* attached to the message, or -1 */
};

/* Takes ownership of `link`. Returns NULL on allocation failure. */
struct live_process *live_process_new(int link, int cancel);

/* Closes the link, upon which a process that is still alive runs on unrecorded. */
void live_process_free(struct live_process *process);

void live_process_send(const struct live_process *process, enum link_kind kind, const char *body,
		       size_t size);

/* Waits for a message. Returns false if the link has closed or the wait has been cancelled. */
bool live_process_receive(struct live_process *process, struct link_message *message);

/* Sends a packet to a stopped process, and gets its first answer, which is E01 after a failure. */
void live_process_ask(struct live_process *process, const char *packet, size_t size,
		      struct text *answer);

/* Gets the next answer, after one that was output of a monitor command. */
void live_process_next_answer(struct live_process *process, struct text *answer);

/* Makes a process that has been sent LINK_HALT look at its link, even if it is blocked. */
void live_process_wake(const struct live_process *process);

/* Waits briefly for a dying process to close its link, by when its history is complete. */
void live_process_await_end(struct live_process *process);

#endif
