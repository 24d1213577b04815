/* The remote protocol's framing, on an unnamed Unix socket with one client at a time. */
#ifndef GDB_REPLAY_RSP_H
#define GDB_REPLAY_RSP_H

#include "plugin/text/text.h"

enum {
	MAX_PACKET = 0x4000
};

struct rsp_connection {
	int listener;
	int name; /* GDB connects to /proc/self/fd/NAME */
	int client;
	bool acknowledges;
	bool interrupted; /* GDB has sent a Ctrl-C; for the user to clear */
	char input[2 * MAX_PACKET];
	size_t used;
};

void rsp_init(struct rsp_connection *rsp);

/* Does nothing the second time. Leaves errno. */
bool rsp_listen(struct rsp_connection *rsp);
void rsp_hang_up(struct rsp_connection *rsp);
void rsp_close(struct rsp_connection *rsp);

/* What to wait on, or -1. */
int rsp_descriptor(const struct rsp_connection *rsp);

/* Takes a client, or what it has sent. Never blocks. */
void rsp_receive(struct rsp_connection *rsp);

/* The next whole packet among what was received, as a string. */
bool rsp_take_packet(struct rsp_connection *rsp, char packet[MAX_PACKET + 1]);
void rsp_send(struct rsp_connection *rsp, const struct text *packet);

void text_add_hex_bytes(struct text *text, const void *bytes, size_t size);

#endif
