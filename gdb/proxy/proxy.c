#include "gdb/proxy/proxy.h"

#include "gdb/proxy/packets.h"
#include "gdb/proxy/run_control.h"

#include <support/util.h>

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

struct proxy {
	struct process_tree tree;
	pthread_t thread;
	bool has_thread;
};

/* Returns false if the proxy is being freed. */
static bool receive_from_gdb(struct process_tree *tree)
{
	struct pollfd waits[] = { { rsp_descriptor(&tree->rsp), POLLIN, 0 },
				  { tree->cancel, POLLIN, 0 } };

	while (poll(waits, ARRAY_SIZE(waits), -1) < 0 && errno == EINTR)
		continue;
	if (waits[1].revents)
		return false;
	rsp_receive(&tree->rsp);
	return true;
}

static void *serve(void *context)
{
	struct process_tree *tree = context;
	char packet[MAX_PACKET + 1];

	while (receive_from_gdb(tree) && tree->rsp.client >= 0)
		while (rsp_take_packet(&tree->rsp, packet))
			packets_answer(tree, packet, tree->rsp.packet_size);
	rsp_hang_up(&tree->rsp);
	tree_clear(tree);
	return NULL;
}

/* The new thread inherits the caller's mask, which blocks all signals. */
static bool start(struct proxy *proxy, int link)
{
	struct process_tree *tree = &proxy->tree;
	struct live_process *first = run_control_adopt(tree, link);

	if (!first || tree->cancel < 0 || !rsp_listen(&tree->rsp))
		return false;
	first->is_known = true;
	tree->selected = tree->last_stopped = first->pid;
	errno = pthread_create(&proxy->thread, NULL, serve, tree);
	proxy->has_thread = !errno;
	return proxy->has_thread;
}

struct proxy *proxy_start(int link)
{
	struct proxy *proxy = calloc(1, sizeof(*proxy));
	int problem;

	if (!proxy) {
		close(link);
		return NULL;
	}
	rsp_init(&proxy->tree.rsp);
	pthread_mutex_init(&proxy->tree.lock, NULL);
	proxy->tree.cancel = eventfd(0, EFD_CLOEXEC);
	if (start(proxy, link))
		return proxy;
	problem = errno;
	proxy_free(proxy);
	errno = problem;
	return NULL;
}

void proxy_free(struct proxy *proxy)
{
	if (!proxy)
		return;
	if (proxy->has_thread) {
		eventfd_write(proxy->tree.cancel, 1);
		pthread_join(proxy->thread, NULL);
	}
	tree_clear(&proxy->tree);
	vec_free(&proxy->tree.processes);
	text_free(&proxy->tree.pass_signals);
	text_free(&proxy->tree.catch_syscalls);
	rsp_close(&proxy->tree.rsp);
	close_descriptor(&proxy->tree.cancel);
	pthread_mutex_destroy(&proxy->tree.lock);
	free(proxy);
}

bool proxy_has_process(struct proxy *proxy, pid_t pid)
{
	bool found;

	if (!proxy)
		return false;
	pthread_mutex_lock(&proxy->tree.lock);
	found = pid ? tree_find(&proxy->tree, pid) != NULL : proxy->tree.processes.count > 0;
	pthread_mutex_unlock(&proxy->tree.lock);
	return found;
}

void proxy_repeat_stop(struct proxy *proxy)
{
	proxy->tree.repeats_stop = true;
}

int proxy_socket(const struct proxy *proxy)
{
	return proxy->tree.rsp.name;
}
