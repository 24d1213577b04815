#include "gdb/mailbox.h"

#include <support/util.h>

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* A message is a serial number, doubled, plus 1 if it asks for more. */
#define CLOSING UINT64_MAX

enum {
	MAX_REQUEST = 1 << 20
};

static int unnamed_fifo_in(const char *folder)
{
	char path[PATH_MAX];
	size_t length;
	int fd;

	snprintf(path, sizeof(path) - sizeof("/fifo"), "%s/btplug.XXXXXX", folder);
	if (!mkdtemp(path))
		return -1;
	length = strlen(path);
	memcpy(path + length, "/fifo", sizeof("/fifo"));
	fd = mkfifo(path, 0600) ? -1 : open(path, O_PATH | O_CLOEXEC);
	unlink(path);
	path[length] = '\0';
	rmdir(path);
	return fd;
}

static int unnamed_fifo(void)
{
	const char *const folders[] = { getenv("TMPDIR"), "/tmp", "/dev/shm" };
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < COUNT_OF(folders); i++)
		if (folders[i] && *folders[i])
			fd = unnamed_fifo_in(folders[i]);
	return fd;
}

bool mailbox_open(struct mailbox *mailbox)
{
	*mailbox = (struct mailbox){
		.request = memfd_create("btplug-request", MFD_CLOEXEC),
		.wake = { -1, -1 },
		.fifos = { unnamed_fifo(), unnamed_fifo() },
		.lingering = -1,
		.reply = memfd_create("btplug-reply", MFD_CLOEXEC),
	};
	mailbox->done = fcntl(mailbox->fifos[0], F_DUPFD_CLOEXEC, 0);
	return mailbox->request >= 0 && mailbox->reply >= 0 && mailbox->done >= 0 &&
	       mailbox->fifos[1] >= 0 && !pipe2(mailbox->wake, O_CLOEXEC | O_NONBLOCK);
}

void mailbox_close(struct mailbox *mailbox)
{
	const int fds[] = {
		mailbox->request,  mailbox->wake[0],  mailbox->wake[1],   mailbox->done,
		mailbox->fifos[0], mailbox->fifos[1], mailbox->lingering, mailbox->reply
	};

	for (size_t i = 0; i < COUNT_OF(fds); i++)
		close_descriptor(&fds[i]);
}

/* Expressions are C's whatever the frame's language, and numbers hexadecimal whatever the radix. */
void mailbox_script_support(const struct mailbox *mailbox, struct text *script)
{
	text_printf(script,
		    "define _btplug-exchange\n"
		    "  set $_btplug_serial = $_btplug_serial + 0x2 & ~0x1\n"
		    "  set $_btplug_verdict = 0x%x\n"
		    "  while $_btplug_verdict == 0x%x\n"
		    "    append binary value /proc/self/fd/%d (long long) $_btplug_serial\n"
		    "    append binary value /proc/self/fd/%d (char) 0\n"
		    "    source /proc/self/fd/%d\n"
		    "  end\n"
		    "  if $_btplug_verdict == 0x%x\n"
		    "    info address btplug: the command failed\n"
		    "  end\n"
		    "end\n"
		    "document _btplug-exchange\nPart of btplug; not to be called directly.\nend\n"
		    "with language c -- set $_btplug_serial = 0\n",
		    VERDICT_PENDING, VERDICT_PENDING, mailbox->wake[1], mailbox->done,
		    mailbox->reply, VERDICT_FAILED);
}

/* echo passes an argument as it was typed; no expression would survive its quotes. */
void mailbox_script_command(const struct mailbox *mailbox, const char *name, struct text *script)
{
	text_printf(
		script,
		"  with language c -- dump binary value /proc/self/fd/%d \"%s\"\n"
		"  with language c -- set $_btplug_left = 0d$argc\n"
		"  while $_btplug_left\n"
		"    with language c -- eval \"pipe -d @@@ echo $arg%%d\\\\n @@@ cat >>/proc/$PPID/fd/%d\", 0d$argc - $_btplug_left--\n"
		"  end\n"
		"  with language c -- _btplug-exchange\n",
		mailbox->request, name, mailbox->request);
}

/* The newest of the messages that wait, or 0. */
static uint64_t newest_message(const struct mailbox *mailbox)
{
	uint64_t newest = 0;

	for (uint64_t message; newest != CLOSING && read(mailbox->wake[0], &message,
							 sizeof(message)) == sizeof(message);)
		newest = message;
	return newest;
}

/* Lets GDB through `done`, and returns when it has gone through or has sent another message. */
static void announce(struct mailbox *mailbox)
{
	struct pollfd waits[2] = { { mailbox->wake[0], POLLIN, 0 }, { -1, POLLIN, 0 } };
	char path[32], byte;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", mailbox->done);
	waits[1].fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	poll(waits, COUNT_OF(waits), waits[1].fd < 0 ? 0 : -1);
	while (read(waits[1].fd, &byte, 1) == 1)
		continue;
	close_descriptor(&mailbox->lingering);
	mailbox->lingering = waits[1].fd;
	mailbox->turn ^= 1;
	dup3(mailbox->fifos[mailbox->turn], mailbox->done, O_CLOEXEC);
}

enum message mailbox_receive(struct mailbox *mailbox)
{
	for (;;) {
		uint64_t message;

		poll(&(struct pollfd){ mailbox->wake[0], POLLIN, 0 }, 1, -1);
		message = newest_message(mailbox);
		if (message == CLOSING)
			return MESSAGE_CLOSE;
		if (message && message != mailbox->serial) {
			mailbox->serial = message;
			return message & 1 ? MESSAGE_MORE : MESSAGE_COMMAND;
		}
		if (message)
			announce(mailbox);
	}
}

void mailbox_read_request(const struct mailbox *mailbox, struct text *request)
{
	char *room = text_room(request, MAX_REQUEST);
	const ssize_t size = room ? pread(mailbox->request, room, MAX_REQUEST, 0) : -1;

	request->bytes.count += size > 0 ? (size_t)size : 0;
}

bool publish(int fd, struct text *text)
{
	AUTO_CLOSE const int fresh = memfd_create("btplug-script", MFD_CLOEXEC);

	return !text->failed &&
	       write(fresh, text->bytes.items, text->bytes.count) == (ssize_t)text->bytes.count &&
	       dup3(fresh, fd, O_CLOEXEC) == fd;
}

static bool publish_reply(const struct mailbox *mailbox, const char *script, enum verdict verdict)
{
	AUTO_FREE struct text reply = { 0 };

	text_printf(&reply,
		    "if $_btplug_serial == 0x%" PRIx64 "\nset $_btplug_serial = 0x%" PRIx64
		    "\nset $_btplug_verdict = 0x%x\n",
		    mailbox->serial, (mailbox->serial + 2) | 1, verdict);
	text_add(&reply, script);
	text_add(&reply, "end\n");
	return publish(mailbox->reply, &reply);
}

enum message mailbox_reply(struct mailbox *mailbox, struct text *script, enum verdict verdict)
{
	if (script->failed || !publish_reply(mailbox, text_string(script), verdict))
		publish_reply(mailbox, "echo btplug: out of memory\\n\n", VERDICT_FAILED);
	announce(mailbox);
	return mailbox_receive(mailbox);
}

void mailbox_interrupt(const struct mailbox *mailbox)
{
	const uint64_t message = CLOSING;

	while (write(mailbox->wake[1], &message, sizeof(message)) < 0)
		poll(&(struct pollfd){ mailbox->wake[1], POLLOUT, 0 }, 1, -1);
}
