/*
 * The packet framing of GDB's remote serial protocol (RSP), on an unnamed Unix socket that has one
 * client at a time.
 */
#ifndef GDB_REPLAY_RSP_H
#define GDB_REPLAY_RSP_H

#include "plugin/text/text.h"

enum {
	MAX_PACKET = 0x4000
};

/*
 * What the proxy of a live process offers in qSupported. GDB 13 has one set of features for all its
 * connections, so a replay beside that process has to offer the same.
 */
#define RSP_PROCESS_TREE_FEATURES                                                                    \
	"multiprocess+;fork-events+;exec-events+;QPassSignals+;QCatchSyscalls+;qXfer:siginfo:read+;" \
	"qXfer:features:read+"

struct rsp_connection {
	int listener;
	int name; /* GDB connects to /proc/self/fd/NAME */
	int client;
	bool acknowledges;
	bool interrupted; /* GDB has sent Ctrl-C; the caller clears this */
	char input[2 * MAX_PACKET];
	size_t used;
	size_t packet_size; /* of the last packet taken, which may contain NULs */
};

void rsp_init(struct rsp_connection *rsp);

/* Starts listening, unless already doing so. Returns false with errno set on failure. */
bool rsp_listen(struct rsp_connection *rsp);
void rsp_hang_up(struct rsp_connection *rsp);
void rsp_close(struct rsp_connection *rsp);

/* Returns the descriptor to poll, or -1. */
int rsp_descriptor(const struct rsp_connection *rsp);

/* Accepts a client, or reads what the client has sent. Never blocks. */
void rsp_receive(struct rsp_connection *rsp);

/* Takes the next complete packet from the input, as a string. Returns false if there is none. */
bool rsp_take_packet(struct rsp_connection *rsp, char packet[MAX_PACKET + 1]);
void rsp_send(struct rsp_connection *rsp, const struct text *packet);

void text_add_hex_bytes(struct text *text, const void *bytes, size_t size);

#endif
