#include "gdb/proxy/tree.h"

#include <support/util.h>

#include <inttypes.h>

bool tree_add(struct process_tree *tree, struct live_process *process)
{
	bool added;

	pthread_mutex_lock(&tree->lock);
	added = vec_push(&tree->processes, process);
	pthread_mutex_unlock(&tree->lock);
	if (!added)
		live_process_free(process);
	return added;
}

static void remove_one(struct process_tree *tree, struct live_process *process)
{
	size_t kept = 0;

	pthread_mutex_lock(&tree->lock);
	vec_each(other, &tree->processes)
		if (*other != process)
			tree->processes.items[kept++] = *other;
	tree->processes.count = kept;
	pthread_mutex_unlock(&tree->lock);
	live_process_free(process);
}

void tree_remove(struct process_tree *tree, struct live_process *process)
{
	remove_one(tree, tree_find(tree, process->unreported_child));
	remove_one(tree, process);
}

void tree_clear(struct process_tree *tree)
{
	while (tree->processes.count)
		tree_remove(tree, tree->processes.items[0]);
}

struct live_process *tree_find(const struct process_tree *tree, int64_t pid)
{
	vec_each(process, &tree->processes)
		if ((*process)->pid == pid)
			return *process;
	return NULL;
}

static int64_t take_number(const char **text)
{
	char *end;
	const int64_t number = strtoll(*text, &end, 16);

	*text = end;
	return number;
}

struct thread_id thread_id_take(const char **text)
{
	struct thread_id id = { 0 };

	if (**text == 'p') {
		++*text;
		id.pid = take_number(text);
		if (**text != '.')
			return id;
		++*text;
	}
	id.tid = take_number(text);
	return id;
}

void thread_id_add(struct text *text, pid_t pid, uint32_t tid)
{
	text_printf(text, "p%x.%" PRIx32, (unsigned)pid, tid);
}

void tree_tell(struct process_tree *tree, const char *line)
{
	AUTO_FREE struct text packet = { 0 };

	text_add(&packet, "O");
	text_add_hex_bytes(&packet, "btplug: ", strlen("btplug: "));
	text_add_hex_bytes(&packet, line, strlen(line));
	text_add_hex_bytes(&packet, "\n", 1);
	rsp_send(&tree->rsp, &packet);
}
