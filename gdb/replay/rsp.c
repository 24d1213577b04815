#include "gdb/replay/rsp.h"

#include "gdb/bridge/anon_file.h"

#include <support/util.h>

#include <errno.h>
#include <sys/socket.h>

enum {
	CTRL_C = 3,
	CHECKSUM_SIZE = 2,
};

void rsp_init(struct rsp_connection *rsp)
{
	rsp->listener = rsp->name = rsp->client = -1;
}

bool rsp_listen(struct rsp_connection *rsp)
{
	int problem;

	if (rsp->listener >= 0)
		return true;
	rsp->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (rsp->listener >= 0 && (rsp->name = anon_socket_bind(rsp->listener)) >= 0 &&
	    !listen(rsp->listener, 1))
		return true;
	problem = errno;
	rsp_close(rsp);
	errno = problem;
	return false;
}

void rsp_hang_up(struct rsp_connection *rsp)
{
	close_descriptor(&rsp->client);
	rsp->client = -1;
	rsp->used = 0;
}

void rsp_close(struct rsp_connection *rsp)
{
	rsp_hang_up(rsp);
	close_descriptor(&rsp->name);
	close_descriptor(&rsp->listener);
	rsp_init(rsp);
}

int rsp_descriptor(const struct rsp_connection *rsp)
{
	return rsp->client >= 0 ? rsp->client : rsp->listener;
}

/* Drops `count` bytes and whatever precedes the next packet: acknowledgements and Ctrl-C. */
static void drop(struct rsp_connection *rsp, size_t count)
{
	for (; count < rsp->used && rsp->input[count] != '$'; count++)
		rsp->interrupted |= rsp->input[count] == CTRL_C;
	rsp->used -= count;
	memmove(rsp->input, rsp->input + count, rsp->used);
}

void rsp_receive(struct rsp_connection *rsp)
{
	ssize_t size;

	if (rsp->client < 0) {
		rsp->client = accept4(rsp->listener, NULL, NULL, SOCK_CLOEXEC);
		rsp->acknowledges = true;
		rsp->interrupted = false;
		return;
	}
	size = recv(rsp->client, rsp->input + rsp->used, sizeof(rsp->input) - rsp->used,
		    MSG_DONTWAIT);
	if (size > 0) {
		rsp->used += (size_t)size;
		drop(rsp, 0);
	} else if (!size || errno != EAGAIN) {
		rsp_hang_up(rsp);
	}
}

static void send_bytes(struct rsp_connection *rsp, const char *bytes, size_t size)
{
	if (send(rsp->client, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
		rsp_hang_up(rsp);
}

/* Checksums are not verified, because a Unix socket does not corrupt data. */
bool rsp_take_packet(struct rsp_connection *rsp, char packet[MAX_PACKET + 1])
{
	const char *end = memchr(rsp->input, '#', rsp->used);
	const size_t whole = end ? (size_t)(end - rsp->input) + 1 + CHECKSUM_SIZE : SIZE_MAX;
	size_t size;

	if (whole > rsp->used)
		return false;
	size = MIN(whole - CHECKSUM_SIZE - 2, MAX_PACKET);
	memcpy(packet, rsp->input + 1, size);
	packet[size] = '\0';
	rsp->packet_size = size;
	drop(rsp, whole);
	if (rsp->acknowledges)
		send_bytes(rsp, "+", 1);
	return true;
}

void rsp_send(struct rsp_connection *rsp, const struct text *packet)
{
	AUTO_FREE struct text framed = { 0 };
	uint8_t sum = 0;

	text_add(&framed, "$");
	vec_each(byte, &packet->bytes) {
		const char escaped[] = { '}', (char)(*byte ^ 0x20) };

		if (*byte && strchr("$#}*", *byte))
			text_add_bytes(&framed, escaped, sizeof(escaped));
		else
			text_add_bytes(&framed, byte, 1);
	}
	for (size_t i = 1; i < framed.bytes.count; i++)
		sum += (uint8_t)framed.bytes.items[i];
	text_printf(&framed, "#%02x", sum);
	if (framed.failed || packet->failed)
		rsp_hang_up(rsp);
	else
		send_bytes(rsp, framed.bytes.items, framed.bytes.count);
}

void text_add_hex_bytes(struct text *text, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (const uint8_t *byte = bytes; size--; byte++)
		text_add_bytes(text, (const char[]){ digits[*byte >> 4], digits[*byte & 15] }, 2);
}
