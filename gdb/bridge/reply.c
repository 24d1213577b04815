#include "gdb/bridge/reply.h"

#include "gdb/bridge/anon_file.h"

#include <termios.h>
#include <unistd.h>

enum {
	CHUNK_MS = 100,
	CHUNK_SIZE = 64 << 10,
};

/* Escapes whatever GDB could take as syntax: newlines, backslashes, quotes and $arg0. */
static void add_echo(struct text *script, const char *line, size_t size)
{
	text_add(script, "echo ");
	for (size_t i = 0; i < size; i++) {
		const unsigned char byte = (unsigned char)line[i];

		if (byte < ' ' || byte > '~' || strchr("\\$\"", byte) || (byte == ' ' && !i))
			text_printf(script, "\\%03o", byte);
		else
			text_add_bytes(script, &line[i], 1);
	}
	text_add(script, "\n");
}

/*
 * GDB's printf has no octal escapes. A $ could be expanded as $arg0, and other bytes could be
 * misread, so such lines need echo.
 */
static bool suits_printf(const char *line, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (line[i] == '$' || line[i] > '~' ||
		    (line[i] < ' ' && line[i] != '\n' && line[i] != '\t'))
			return false;
	return true;
}

/* Extends the script's last command, if that is a printf of output. */
static void add_printf(struct reply *reply, const char *line, size_t size)
{
	static const char special[] = "\n\t\\\"%", end[] = "\"\n";
	static const char *const escapes[] = { "\\n", "\\t", "\\\\", "\\\"", "%%" };
	struct text *script = &reply->script;

	if (reply->printf_end && reply->printf_end == script->bytes.count && !script->failed)
		script->bytes.count -= strlen(end);
	else
		text_add(script, "printf \"");
	for (size_t i = 0; i < size; i++) {
		const char *found = strchr(special, line[i]);

		if (found)
			text_add(script, escapes[found - special]);
		else
			text_add_bytes(script, &line[i], 1);
	}
	text_add(script, end);
	reply->printf_end = reply->joins_lines ? script->bytes.count : 0;
}

static bool send_chunk(struct reply *reply, enum verdict verdict)
{
	if (reply->script.bytes.count || verdict != VERDICT_PENDING)
		console_erase_progress(&reply->console);
	if (reply->next == MESSAGE_MORE)
		reply->next = channel_reply(reply->channel, &reply->script, verdict);
	text_clear(&reply->script);
	reply->printf_end = 0;
	reply->due = milliseconds_now() + CHUNK_MS;
	return reply->next == MESSAGE_MORE;
}

bool reply_flush(struct reply *reply)
{
	return send_chunk(reply, VERDICT_PENDING);
}

static bool write_lines(void *context, const char *bytes, size_t size)
{
	struct reply *reply = context;

	while (size && reply->next == MESSAGE_MORE) {
		const char *end = memchr(bytes, '\n', size);
		const size_t length = end ? (size_t)(end - bytes) + 1 : size;

		if (suits_printf(bytes, length))
			add_printf(reply, bytes, length);
		else
			add_echo(&reply->script, bytes, length);
		bytes += length;
		size -= length;
		if (reply->script.bytes.count >= CHUNK_SIZE)
			send_chunk(reply, VERDICT_PENDING);
	}
	return reply->next == MESSAGE_MORE;
}

static void tell(void *context, const char *line)
{
	write_lines(context, line, strlen(line));
	write_lines(context, "\n", 1);
}

/* Progress would disturb GDB's TUI, which can be recognized by the terminal's raw mode. */
static bool can_show_progress(const struct console *console)
{
	struct termios modes;

	return console->host.progress && !tcgetattr(STDERR_FILENO, &modes) &&
	       (modes.c_lflag & ICANON);
}

static bool report_progress(void *context, uint64_t done, uint64_t total)
{
	struct reply *reply = context;

	if (milliseconds_now() >= reply->due && can_show_progress(&reply->console))
		reply->console.host.progress(reply->console.host.context, done, total);
	return milliseconds_now() < reply->due ? reply->next == MESSAGE_MORE
					       : send_chunk(reply, VERDICT_PENDING);
}

void reply_begin(struct reply *reply, struct channel *channel)
{
	*reply = (struct reply){
		.host = { write_lines, tell, report_progress, reply, .prefix = "btrace-",
			  .is_debugger = true },
		.channel = channel,
		.due = milliseconds_now() + CHUNK_MS,
		.next = MESSAGE_MORE,
	};
	console_init(&reply->console, reply->host.prefix);
	/* GDB sets COLUMNS itself, even without a terminal, so that variable says nothing here. */
	reply->host.width = terminal_width();
}

enum message reply_end(struct reply *reply, enum status status)
{
	enum verdict verdict = status == STATUS_OK ? VERDICT_DONE : VERDICT_FAILED;

	reply_check_text(reply, &reply->followup_script);
	if (verdict == VERDICT_DONE && reply->followup_script.bytes.count) {
		verdict = VERDICT_FOLLOWUP;
		reply->script.failed |= !anon_file_replace(reply->channel->followup_script,
							   &reply->followup_script);
	}
	send_chunk(reply, verdict);
	text_free(&reply->followup_script);
	text_free(&reply->script);
	return reply->next;
}
