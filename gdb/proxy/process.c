#include "gdb/proxy/process.h"

#include <support/util.h>

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>

enum {
	/* An exec-wrapper that forks may hold the link open for longer than the process. */
	END_MILLISECONDS = 2000
};

struct live_process *live_process_new(int link, int cancel)
{
	struct live_process *process = malloc(sizeof(*process));

	if (process)
		*process = (struct live_process){ .link = link,
						  .cancel = cancel,
						  .state = PROCESS_RUNNING };
	else
		close(link);
	return process;
}

void live_process_free(struct live_process *process)
{
	if (!process)
		return;
	close(process->link);
	text_free(&process->event);
	text_free(&process->note);
	text_free(&process->program);
	free(process);
}

/* A failure needs no handling here, because the next read finds the link closed. */
void live_process_send(const struct live_process *process, enum link_kind kind, const char *body,
		       size_t size)
{
	struct link_header header = { .kind = kind };
	struct iovec parts[] = { { &header, sizeof(header) }, { (char *)body, size } };

	sendmsg(process->link, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, MSG_NOSIGNAL);
}

static bool wait_for_link(const struct live_process *process, int milliseconds)
{
	struct pollfd waits[] = { { process->link, POLLIN, 0 }, { process->cancel, POLLIN, 0 } };

	while (poll(waits, ARRAY_SIZE(waits), milliseconds) < 0 && errno == EINTR)
		continue;
	return waits[0].revents && !waits[1].revents;
}

/* The pid comes from the kernel, because a process in another namespace sees a different one. */
static void read_control(struct live_process *process, struct msghdr *envelope, int *fd)
{
	for (struct cmsghdr *item = CMSG_FIRSTHDR(envelope); item;
	     item = CMSG_NXTHDR(envelope, item)) {
		struct ucred sender;

		if (item->cmsg_type == SCM_RIGHTS) {
			memcpy(fd, CMSG_DATA(item), sizeof(*fd));
		} else if (item->cmsg_type == SCM_CREDENTIALS && !process->pid) {
			memcpy(&sender, CMSG_DATA(item), sizeof(sender));
			process->pid = sender.pid;
		}
	}
}

bool live_process_receive(struct live_process *process, struct link_message *message)
{
	_Alignas(struct cmsghdr) char
		control[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
	char body[LINK_MAX_BODY];
	struct iovec parts[] = { { &message->header, sizeof(message->header) },
				 { body, sizeof(body) } };
	struct msghdr envelope = { .msg_iov = parts,
				   .msg_iovlen = ARRAY_SIZE(parts),
				   .msg_control = control,
				   .msg_controllen = sizeof(control) };
	ssize_t size = -1;

	message->fd = -1;
	text_clear(&message->body);
	/*
	 * A process that dies with a message unread causes one ECONNRESET. Its final messages can
	 * still be read after that.
	 */
	while (wait_for_link(process, -1) &&
	       (size = recvmsg(process->link, &envelope, MSG_CMSG_CLOEXEC)) < 0 &&
	       errno == ECONNRESET)
		continue;
	if (size < (ssize_t)sizeof(message->header))
		return false;
	read_control(process, &envelope, &message->fd);
	text_add_bytes(&message->body, body, (size_t)size - sizeof(message->header));
	return true;
}

void live_process_next_answer(struct live_process *process, struct text *answer)
{
	struct link_message message = { .body = *answer };
	const bool answered =
		process->state == PROCESS_STOPPED && live_process_receive(process, &message);

	*answer = message.body;
	if (answered)
		return;
	process->has_died_stopped |= process->state == PROCESS_STOPPED;
	text_clear(answer);
	text_add(answer, "E01");
}

void live_process_ask(struct live_process *process, const char *packet, size_t size,
		      struct text *answer)
{
	if (process->state == PROCESS_STOPPED)
		live_process_send(process, LINK_PACKET, packet, size);
	live_process_next_answer(process, answer);
}

static bool is_stopped_by_signal(pid_t pid)
{
	char line[128];
	const char *end_of_name = NULL;
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/stat", pid);
	status = fopen(line, "re");
	if (!status)
		return false;
	if (fgets(line, sizeof(line), status))
		end_of_name = strrchr(line, ')');
	fclose(status);
	return end_of_name && starts_with(end_of_name, ") T");
}

/* The recorder cannot catch SIGSTOP, and cannot answer until it has been continued. */
void live_process_wake(const struct live_process *process)
{
	if (process->state == PROCESS_RUNNING)
		sigqueue(process->pid, LINK_WAKE_SIGNAL,
			 (union sigval){ .sival_int = LINK_WAKE_VALUE });
	if (is_stopped_by_signal(process->pid))
		kill(process->pid, SIGCONT);
}

void live_process_await_end(struct live_process *process)
{
	wait_for_link(process, END_MILLISECONDS);
	process->state = PROCESS_GONE;
}
