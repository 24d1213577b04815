#include "gdb/bridge/channel.h"

#include "gdb/bridge/anon_file.h"

#include <support/map.h>
#include <support/util.h>

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>

/* A message is a serial number: even for a new command, odd to ask for more of a reply. */
#define CLOSING UINT64_MAX

enum {
	MAX_REQUEST = 1 << 20,
	SERIALS_PER_COMMAND = 1 << 30,
	ARGUMENT_START = 036,
	ARGUMENT_END = 037,
};

bool channel_open(struct channel *channel)
{
	*channel = (struct channel){
		.request = memfd_create("btplug-request", MFD_CLOEXEC),
		.wake = { -1, -1 },
		.fifos = { anon_fifo(), anon_fifo() },
		.previous_reader = -1,
		.reply = memfd_create("btplug-reply", MFD_CLOEXEC),
		.followup_script = memfd_create("btplug-followup", MFD_CLOEXEC),
		.stop = memfd_create("btplug-stop", MFD_CLOEXEC),
	};
	channel->done = fcntl(channel->fifos[0], F_DUPFD_CLOEXEC, 0);
	return channel->request >= 0 && channel->reply >= 0 && channel->followup_script >= 0 &&
	       channel->stop >= 0 && channel->done >= 0 && channel->fifos[1] >= 0 &&
	       !pipe2(channel->wake, O_CLOEXEC | O_NONBLOCK);
}

void channel_close(struct channel *channel)
{
	const int fds[] = { channel->request,         channel->wake[0],
			    channel->wake[1],         channel->done,
			    channel->fifos[0],        channel->fifos[1],
			    channel->previous_reader, channel->reply,
			    channel->followup_script, channel->stop };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close_descriptor(&fds[i]);
}

/*
 * A reply begins with "_btplug-is COMMAND MESSAGE STEP VERDICT", which sets $_btplug_is if the
 * reply answers the current message, and then advances the serial number. GDB makes three system
 * calls for each byte of a reply, so this is a command with a short name, and not part of each
 * reply.
 */
static void define_reply_check(struct text *script)
{
	text_printf(script,
		    "define _btplug-is\n"
		    "  if $_btplug_serial == 0x$arg0 * $_btplug_serials + 0x$arg1\n"
		    "    set $_btplug_serial = $_btplug_serial + 0x$arg2\n"
		    "    set $_btplug_verdict = 0x$arg3\n"
		    "    set $_btplug_is = 0x1\n"
		    "  else\n"
		    "    set $_btplug_is = 0x0\n"
		    "  end\n"
		    "end\n"
		    "document _btplug-is\n" INTERNAL_HELP "end\n"
		    "set $_btplug_serials = (long long) 0x%x\n",
		    SERIALS_PER_COMMAND);
}

/*
 * GDB evaluates expressions in the frame's language, and warns whenever the language changes. So
 * the scripts use only syntax that C, C++, Rust and Fortran share, and values that need C are kept
 * in convenience variables. Numbers are in hexadecimal, so that the input radix does not matter.
 */
void channel_script_support(const struct channel *channel, struct text *script)
{
	define_reply_check(script);
	text_printf(script,
		    "define _btplug-exchange\n"
		    "  set $_btplug_command = $_btplug_command + 0x%x\n"
		    "  set $_btplug_serial = $_btplug_command\n"
		    "  set $_btplug_verdict = 0x%x\n"
		    "  while $_btplug_verdict == 0x%x\n"
		    "    append binary value /proc/self/fd/%d $_btplug_serial\n"
		    "    append binary value /proc/self/fd/%d $_btplug_byte\n"
		    "    source /proc/self/fd/%d\n"
		    "  end\n"
		    "  if $_btplug_verdict\n"
		    "    if $_btplug_verdict == 0x%x\n"
		    "      " FAILING_COMMAND "    end\n"
		    "    with confirm off -- source /proc/self/fd/%d\n"
		    "    set $_btplug_verdict = 0x0\n"
		    "  end\n"
		    "end\n"
		    "document _btplug-exchange\n" INTERNAL_HELP "end\n"
		    "set $_btplug_command = (long long) 0\n"
		    "set $_btplug_serial = $_btplug_command\n"
		    "set $_btplug_zero = 0\n"
		    "set $_btplug_wide_zero = (long long) 0\n"
		    "set $_btplug_byte = (char) 0\n",
		    SERIALS_PER_COMMAND, VERDICT_PENDING, VERDICT_PENDING, channel->wake[1],
		    channel->done, channel->reply, VERDICT_FAILED, channel->followup_script);
}

/* Writes a struct selected_stop. Adding the wide zero makes a number 64 bits long. */
static void add_stop(const struct channel *channel, const char *as_c, struct text *script)
{
	text_printf(
		script,
		"%sdump binary value /proc/self/fd/%d $_btplug_wide_zero + $_gthread\n"
		"if $_gthread\n"
		"%sappend binary value /proc/self/fd/%d $_btplug_wide_zero + $_inferior - $_btplug_inferior\n"
		"%sappend binary value /proc/self/fd/%d $pc\n"
		"end\n",
		as_c, channel->stop, as_c, channel->stop, as_c, channel->stop);
}

/*
 * Arguments go through echo, which keeps their quotes; an expression would not. A user's hooks of
 * echo print there too, so each argument is put between two marks. GDB replaces $argc with decimal
 * digits, and the ".0" keeps them decimal in any input radix. $_btplug_word ends as the number of
 * arguments, which call_pass_on reads.
 */
static void add_body(const struct channel *channel, const struct script_command *command,
		     const char *as_c, struct text *script)
{
	text_printf(script, "%sdump binary value /proc/self/fd/%d $_btplug_name_%" PRIx64 "\n",
		    as_c, channel->request, hash_text(command->name));
	if (command->sends_stop)
		add_stop(channel, as_c, script);
	if (command->input)
		text_printf(script, "pipe %s | cat >>/proc/$PPID/fd/%d\n", command->input,
			    channel->request);
	text_printf(
		script,
		"%sset $_btplug_word = 0x0\n"
		"while $_btplug_word < $argc.0\n"
		"%seval \"pipe -d @@@ echo \\\\%03o$arg%%d\\\\%03o @@@ cat >>/proc/$PPID/fd/%d\", $_btplug_word\n"
		"%sset $_btplug_word = $_btplug_word + 0x1\n"
		"end\n"
		"%s_btplug-exchange\n",
		as_c, as_c, ARGUMENT_START, ARGUMENT_END, channel->request, as_c, as_c);
}

/* "$_btplug_zero = 0" is true only in languages where = compares. There the body runs as C. */
void channel_script_command(const struct channel *channel, const struct script_command *command,
			    struct text *script)
{
	const char *name = command->name;

	text_printf(script, "set $_btplug_name_%" PRIx64 " = \"%s\"\n", hash_text(name), name);
	text_printf(script, "define %s\n%sif $_btplug_zero = 0\n", name, command->first_lines);
	add_body(channel, command, "with language c -- ", script);
	text_add(script, "else\n");
	add_body(channel, command, "", script);
	text_printf(script, "end\n%send\n", command->last_lines);
}

void channel_script_output(const struct channel *channel, const char *command, struct text *script)
{
	text_printf(script, "pipe %s | cat >/proc/$PPID/fd/%d\n", command, channel->request);
}

void channel_script_value(const struct channel *channel, const char *expression,
			  struct text *script)
{
	text_printf(script, "dump binary value /proc/self/fd/%d %s\n", channel->request,
		    expression);
}

/* Waits for a message, or for `fd` unless it is -1. Serves the poll sources meanwhile. */
static void wait_for(const struct channel *channel, int fd)
{
	for (bool served = true; served;) {
		struct pollfd waits[ARRAY_SIZE(channel->sources) + 2] = {
			{ channel->wake[0], POLLIN, 0 }, { fd, POLLIN, 0 }
		};
		struct pollfd *sources = waits + 2;

		for (size_t i = 0; i < ARRAY_SIZE(channel->sources); i++)
			sources[i] = (struct pollfd){ channel->sources[i].descriptor(
							      channel->sources[i].context),
						      POLLIN, 0 };
		poll(waits, ARRAY_SIZE(waits), -1);
		for (size_t i = 0; i < ARRAY_SIZE(channel->sources); i++)
			if (sources[i].revents)
				channel->sources[i].serve(channel->sources[i].context);
		/* Keep GDB's order: a command must see that GDB has disconnected from the stub. */
		served = sources[0].revents || !(waits[0].revents || waits[1].revents);
	}
}

/* Reads all waiting messages and returns the newest, or 0 if there is none. */
static uint64_t newest_message(const struct channel *channel)
{
	uint64_t newest = 0;

	for (uint64_t message; newest != CLOSING && read(channel->wake[0], &message,
							 sizeof(message)) == sizeof(message);)
		newest = message;
	return newest;
}

/* Unblocks GDB's open of `done`. Returns once GDB has written to it or has sent another message. */
static void release_gdb(struct channel *channel)
{
	char path[32], byte;
	int fifo;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", channel->done);
	fifo = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fifo >= 0)
		wait_for(channel, fifo);
	while (read(fifo, &byte, 1) == 1)
		continue;
	close_descriptor(&channel->previous_reader);
	channel->previous_reader = fifo;
	channel->turn ^= 1;
	dup3(channel->fifos[channel->turn], channel->done, O_CLOEXEC);
}

enum message channel_receive(struct channel *channel)
{
	for (;;) {
		uint64_t message;

		wait_for(channel, -1);
		message = newest_message(channel);
		if (message == CLOSING)
			return MESSAGE_CLOSE;
		if (message && message != channel->serial) {
			channel->serial = message;
			return message & 1 ? MESSAGE_MORE : MESSAGE_COMMAND;
		}
		if (message)
			release_gdb(channel);
	}
}

/* Decodes the C escape sequence that follows a backslash, and advances past it. */
static char take_escape(const char **text)
{
	static const char letters[] = "abefnrtv", bytes[] = "\a\b\033\f\n\r\t\v";
	const char *letter = strchr(letters, **text);
	unsigned octal = 0, digits = 0;

	for (; digits < 3 && **text >= '0' && **text <= '7'; digits++)
		octal = octal * 8 + (unsigned)(*(*text)++ - '0');
	if (digits)
		return (char)octal;
	(*text)++;
	return *(letter ? &bytes[letter - letters] : *text - 1);
}

/*
 * Under MI, newer GDBs pipe a command's output as MI records, one ~"TEXT" per line. Decodes any
 * such records in place, and returns the text's length.
 */
static size_t unwrap_records(char *text)
{
	const char *from = text;
	char *to = text;

	while (starts_with(from, "~\"")) {
		for (from += 2; *from && *from != '"'; to++) {
			*to = *from++;
			if (*to == '\\' && *from)
				*to = take_escape(&from);
		}
		from += strspn(from, "\"\n");
	}
	return from == text ? strlen(text) : (size_t)(to - text);
}

static void read_sent(const struct channel *channel, bool has_name, struct text *sent)
{
	char *room = text_room(sent, MAX_REQUEST);
	const ssize_t size = room ? pread(channel->request, room, MAX_REQUEST, 0) : -1;
	size_t name_size;

	if (size <= 0)
		return;
	room[size] = '\0';
	name_size = has_name ? MIN(strlen(room) + 1, (size_t)size) : 0;
	sent->bytes.count += name_size + unwrap_records(room + name_size);
}

/* Copies each marked argument as a line, and returns the size of the copy. */
static size_t copy_arguments(char *to, const char *from)
{
	size_t size = 0;

	for (; from; from = strchr(from, ARGUMENT_START)) {
		for (from++; *from && *from != ARGUMENT_END; from++)
			to[size++] = *from;
		to[size++] = '\n';
	}
	return size;
}

void channel_read_request(const struct channel *channel, struct text *request)
{
	const char *mark;
	size_t start;

	read_sent(channel, true, request);
	start = MIN(strlen(text_string(request)) + 1, request->bytes.count);
	mark = request->failed ? NULL : strchr(request->bytes.items + start, ARGUMENT_START);
	if (mark)
		request->bytes.count = start + copy_arguments(request->bytes.items + start, mark);
}

void channel_read_output(const struct channel *channel, struct text *output)
{
	read_sent(channel, false, output);
}

uint64_t channel_read_value(const struct channel *channel)
{
	uint64_t value = 0;

	return pread(channel->request, &value, sizeof(value), 0) > 0 ? value : 0;
}

struct selected_stop channel_read_stop(const struct channel *channel)
{
	struct selected_stop stop = { 0 };

	return pread(channel->stop, &stop, sizeof(stop), 0) > 0 ? stop
								: (struct selected_stop){ 0 };
}

static bool publish_reply(const struct channel *channel, const char *script, enum verdict verdict)
{
	AUTO_FREE struct text reply = { 0 };

	text_printf(&reply, "_btplug-is %" PRIx64 " %" PRIx64 " %x %x\nif $_btplug_is\n",
		    channel->serial / SERIALS_PER_COMMAND, channel->serial % SERIALS_PER_COMMAND,
		    channel->serial & 1 ? 2 : 1, verdict);
	text_add(&reply, script);
	text_add(&reply, "end\n");
	return anon_file_replace(channel->reply, &reply);
}

enum message channel_reply(struct channel *channel, struct text *script, enum verdict verdict)
{
	if (script->failed || !publish_reply(channel, text_string(script), verdict))
		publish_reply(channel, "echo btplug: out of memory\\n\n", VERDICT_FAILED);
	release_gdb(channel);
	return channel_receive(channel);
}

void channel_interrupt(const struct channel *channel)
{
	const uint64_t message = CLOSING;

	while (write(channel->wake[1], &message, sizeof(message)) < 0)
		poll(&(struct pollfd){ channel->wake[1], POLLOUT, 0 }, 1, -1);
}
