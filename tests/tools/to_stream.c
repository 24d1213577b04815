/* to_stream: the perf.data on standard input in the form of a pipe. perf inject would drop its
 * features. */
#include "tests/fixture/must.h"

#include <btplug/tail.h>

#include <unistd.h>

int main(void)
{
	struct bt_tail *tail = bt_tail_new(SIZE_MAX);
	struct bt_error error;

	MUST(tail);
	MUST(bt_tail_add_file(tail, STDIN_FILENO, 0, &error));
	MUST(bt_tail_write(tail, STDOUT_FILENO, &error));
	bt_tail_free(tail);
	return 0;
}
