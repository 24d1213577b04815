#include "capture/recorder/link.h"

#include <elf.h>

#include "capture/recorder/spool.h"
#include "capture/recorder/standalone.h"

enum {
	MAX_OPTION_SIZE = 32,
	/* Valgrind's headers lack these constants. */
	SEND_WITHOUT_SIGPIPE = 0x4000,
	OPEN_ASYNC = 020000,
};

int __wrap_getpkt(char *packet);
int __wrap_putpkt(char *packet);
int __wrap_putpkt_binary(char *packet, int size);
void __wrap_monitor_output(char *text);
Bool __wrap_remote_connected(void);
void __wrap_remote_open(const HChar *name);
void __wrap_remote_finish(int reason);
void __wrap_remote_close(void);

static Int link_fd = -1, lifeline_fd = -1;
static bool is_attached;

/* The header and descriptor for the next packet, which at the start of a stop is the stop reply. */
static struct link_header next_header;
static Int next_fd = -1;

static Int adopt(const HChar *prefix)
{
	HChar **option = standalone_find_option(prefix);

	return option ? VG_(safe_fd)((Int)VG_(strtoll10)(*option + VG_(strlen)(prefix), NULL)) : -1;
}

static void pass_on(const HChar *prefix, Int fd, char option[MAX_OPTION_SIZE])
{
	VG_(fcntl)(fd, VKI_F_SETFD, 0);
	VG_(snprintf)(option, MAX_OPTION_SIZE, "%s%d", prefix, fd);
	*standalone_find_option(prefix) = option;
}

/* Returns whether a read would not block, which includes the end of the file. */
static bool is_readable(Int fd)
{
	struct vki_pollfd wanted = { .fd = fd, .events = VKI_POLLIN };
	const SysRes ready = VG_(poll)(&wanted, 1, 0);

	return !sr_isError(ready) && sr_Res(ready) > 0;
}

/*
 * Makes the kernel kill this process when the lifeline closes. An open file signals only one
 * process, so the pipe is opened again. That needs /proc.
 */
static void tie_to_lifeline(void)
{
	char path[MAX_OPTION_SIZE];
	Int own;

	VG_(sprintf)(path, "/proc/self/fd/%d", lifeline_fd);
	own = VG_(fd_open)(path, VKI_O_RDONLY | VKI_O_NONBLOCK, 0);
	if (own >= 0) {
		VG_(close)(lifeline_fd);
		lifeline_fd = VG_(safe_fd)(own);
		VG_(fcntl)(lifeline_fd, VKI_F_SETOWN, (Addr)VG_(getpid)());
		VG_(fcntl)(lifeline_fd, VKI_F_SETSIG, VKI_SIGKILL);
		VG_(fcntl)(lifeline_fd, VKI_F_SETFL, OPEN_ASYNC);
	}
	if (is_readable(lifeline_fd))
		system_call(__NR_kill, (UWord)VG_(getpid)(), VKI_SIGKILL, 0, 0);
}

/* A failure needs no handling here, because the next read finds the link closed. */
static void send_message(struct link_header header, const void *body, SizeT size, Int fd)
{
	struct vki_iovec parts[] = { { &header, sizeof(header) }, { (void *)body, size } };
	struct {
		struct vki_cmsghdr header;
		Int fd;
	} rights = { { sizeof(rights.header) + sizeof(fd), VKI_SOL_SOCKET, VKI_SCM_RIGHTS }, fd };
	const struct vki_msghdr message = { .msg_iov = parts,
					    .msg_iovlen = 2,
					    .msg_control = &rights,
					    .msg_controllen = fd < 0 ? 0 : sizeof(rights) };

	system_call(__NR_sendmsg, (UWord)link_fd, (UWord)&message, SEND_WITHOUT_SIGPIPE, 0);
}

/*
 * Waits for a message other than LINK_HALT. Returns its body's size, or -1 if the link is closed.
 */
static Int receive_message(char *body, SizeT room)
{
	struct link_header header;
	struct vki_iovec parts[] = { { &header, sizeof(header) }, { body, room } };
	SysRes result;

	do {
		result = system_call(__NR_readv, (UWord)link_fd, (UWord)parts, 2, 0);
		if (sr_isError(result) || sr_Res(result) < sizeof(header))
			return -1;
	} while (header.kind == LINK_HALT);
	return (Int)(sr_Res(result) - sizeof(header));
}

static void detach(void)
{
	spool_give_up("GDB detached from it");
	if (link_fd >= 0)
		VG_(close)(link_fd);
	link_fd = -1;
	is_attached = false;
}

/* For a script this is the interpreter, which is what GDB needs. */
static const HChar *program_file(void)
{
	for (const UWord *entry = VG_(client_auxv); entry[0] != AT_NULL; entry += 2) {
		const NSegment *code =
			entry[0] == AT_ENTRY ? VG_(am_find_nsegment)(entry[1]) : NULL;

		if (code && VG_(am_get_filename)(code))
			return VG_(am_get_filename)(code);
	}
	return VG_(args_the_exename);
}

void link_open(void)
{
	const HChar *program = program_file();

	link_fd = adopt(LINK_OPTION);
	lifeline_fd = adopt(LIFELINE_OPTION);
	tie_to_lifeline();
	link_attach();
	send_message((struct link_header){ .kind = LINK_PROGRAM }, program, VG_(strlen)(program),
		     -1);
}

bool link_is_attached(void)
{
	return is_attached;
}

void link_begin_stop(struct link_header header, Int fd)
{
	next_header = header;
	next_fd = fd;
}

/* A running process is sent nothing but LINK_HALT. It also stops to detach from a closed link. */
bool link_wants_halt(void)
{
	return is_attached && is_readable(link_fd);
}

void link_forked(Int fd)
{
	tie_to_lifeline();
	if (link_fd >= 0)
		VG_(close)(link_fd);
	link_fd = fd;
	is_attached = false;
	if (fd < 0)
		detach();
}

void link_attach(void)
{
	is_attached = link_fd >= 0;
}

void link_before_exec(const HChar *path, const char *reason)
{
	static char link_option[MAX_OPTION_SIZE], lifeline_option[MAX_OPTION_SIZE];
	char note[VKI_PATH_MAX] = "";

	if (!is_attached)
		return;
	if (reason) {
		VG_(snprintf)(note, sizeof(note), "%s, because %s", path, reason);
	} else {
		pass_on(LINK_OPTION, link_fd, link_option);
		pass_on(LIFELINE_OPTION, lifeline_fd, lifeline_option);
	}
	send_message((struct link_header){ .kind = LINK_EXECUTING }, note, VG_(strlen)(note), -1);
	/* A wake signal would kill the new program. Valgrind discards those that are pending. */
	receive_message(NULL, 0);
}

static int make_up_packet(char *packet, const char *text)
{
	return (int)VG_(strlen)(VG_(strcpy)(packet, text));
}

/* The gdbserver reports a program's first stop only if asked, and resumes only if told to. */
int __wrap_getpkt(char *packet)
{
	Int size;

	if (next_header.kind != LINK_PACKET)
		return make_up_packet(packet, "?");
	size = receive_message(packet, LINK_MAX_BODY);
	if (size < 0) {
		detach();
		return make_up_packet(packet, "c");
	}
	packet[size] = '\0';
	return size;
}

int __wrap_putpkt_binary(char *packet, int size)
{
	send_message(next_header, packet, (SizeT)size, next_fd);
	if (next_fd >= 0)
		VG_(close)(next_fd);
	link_begin_stop((struct link_header){ .kind = LINK_PACKET }, -1);
	return 1;
}

int __wrap_putpkt(char *packet)
{
	return __wrap_putpkt_binary(packet, (int)VG_(strlen)(packet));
}

/* Sends the output of a monitor command, in pieces of any convenient size. */
void __wrap_monitor_output(char *text)
{
	char packet[256] = "O";

	while (*text) {
		SizeT size = 1;

		while (*text && size + sizeof("xx") <= sizeof(packet))
			size += VG_(sprintf)(packet + size, "%02x", (UInt)(UChar)*text++);
		send_message((struct link_header){ .kind = LINK_PACKET }, packet, size, -1);
	}
}

Bool __wrap_remote_connected(void)
{
	return is_attached;
}

/* The link is open from the start of the process to its end, so there is nothing to do. */
void __wrap_remote_open(const HChar *name UNUSED)
{
}

void __wrap_remote_finish(int reason UNUSED)
{
}

void __wrap_remote_close(void)
{
}
