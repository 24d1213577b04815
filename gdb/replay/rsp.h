/* The remote protocol's framing, on an unnamed Unix socket with one client at a time. */
#ifndef GDB_REPLAY_RSP_H
#define GDB_REPLAY_RSP_H

#include "plugin/text/text.h"

enum {
	MAX_PACKET = 0x4000
};

struct wire {
	int listener;
	int name; /* GDB connects to /proc/self/fd/NAME */
	int client;
	bool acknowledges;
	bool interrupted; /* GDB has sent a Ctrl-C; for the user to clear */
	char input[2 * MAX_PACKET];
	size_t used;
};

void wire_init(struct wire *wire);

/* Does nothing the second time. Leaves errno. */
bool wire_listen(struct wire *wire);
void wire_hang_up(struct wire *wire);
void wire_close(struct wire *wire);

/* What to wait on, or -1. */
int wire_descriptor(const struct wire *wire);

/* Takes a client, or what it has sent. Never blocks. */
void wire_receive(struct wire *wire);

/* The next whole packet among what was received, as a string. */
bool wire_take_packet(struct wire *wire, char packet[MAX_PACKET + 1]);
void wire_send(struct wire *wire, const struct text *packet);

void text_add_hex_bytes(struct text *text, const void *bytes, size_t size);

#endif
