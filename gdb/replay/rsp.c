#include "gdb/replay/rsp.h"

#include "gdb/bridge/anon_file.h"

#include <support/util.h>

#include <errno.h>
#include <sys/socket.h>

enum {
	CTRL_C = 3,
	CHECKSUM_SIZE = 2,
};

void wire_init(struct wire *wire)
{
	wire->listener = wire->name = wire->client = -1;
}

bool wire_listen(struct wire *wire)
{
	int problem;

	if (wire->listener >= 0)
		return true;
	wire->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (wire->listener >= 0 && (wire->name = unnamed_socket_name(wire->listener)) >= 0 &&
	    !listen(wire->listener, 1))
		return true;
	problem = errno;
	wire_close(wire);
	errno = problem;
	return false;
}

void wire_hang_up(struct wire *wire)
{
	close_descriptor(&wire->client);
	wire->client = -1;
	wire->used = 0;
}

void wire_close(struct wire *wire)
{
	wire_hang_up(wire);
	close_descriptor(&wire->name);
	close_descriptor(&wire->listener);
	wire_init(wire);
}

int wire_descriptor(const struct wire *wire)
{
	return wire->client >= 0 ? wire->client : wire->listener;
}

/* Between packets there are only acknowledgements and Ctrl-C. */
static void drop(struct wire *wire, size_t count)
{
	for (; count < wire->used && wire->input[count] != '$'; count++)
		wire->interrupted |= wire->input[count] == CTRL_C;
	wire->used -= count;
	memmove(wire->input, wire->input + count, wire->used);
}

void wire_receive(struct wire *wire)
{
	ssize_t size;

	if (wire->client < 0) {
		wire->client = accept4(wire->listener, NULL, NULL, SOCK_CLOEXEC);
		wire->acknowledges = true;
		wire->interrupted = false;
		return;
	}
	size = recv(wire->client, wire->input + wire->used, sizeof(wire->input) - wire->used,
		    MSG_DONTWAIT);
	if (size > 0) {
		wire->used += (size_t)size;
		drop(wire, 0);
	} else if (!size || errno != EAGAIN) {
		wire_hang_up(wire);
	}
}

static void send_bytes(struct wire *wire, const char *bytes, size_t size)
{
	if (send(wire->client, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
		wire_hang_up(wire);
}

/* A local socket damages nothing, so checksums go unchecked. */
bool wire_take_packet(struct wire *wire, char packet[MAX_PACKET + 1])
{
	const char *end = memchr(wire->input, '#', wire->used);
	const size_t whole = end ? (size_t)(end - wire->input) + 1 + CHECKSUM_SIZE : SIZE_MAX;
	size_t size;

	if (whole > wire->used)
		return false;
	size = MIN(whole - CHECKSUM_SIZE - 2, MAX_PACKET);
	memcpy(packet, wire->input + 1, size);
	packet[size] = '\0';
	drop(wire, whole);
	if (wire->acknowledges)
		send_bytes(wire, "+", 1);
	return true;
}

void wire_send(struct wire *wire, const struct text *packet)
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
		wire_hang_up(wire);
	else
		send_bytes(wire, framed.bytes.items, framed.bytes.count);
}

void text_add_hex_bytes(struct text *text, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (const uint8_t *byte = bytes; size--; byte++)
		text_add_bytes(text, (const char[]){ digits[*byte >> 4], digits[*byte & 15] }, 2);
}
