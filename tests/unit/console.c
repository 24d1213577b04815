/* Tests the console's progress line, with a pseudo-terminal as standard error. */
#include "plugin/text/host.h"
#include "tests/unit/unit.h"

#include <support/util.h>

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

static int open_terminal(int master)
{
	REQUIRE(master >= 0 && !unlockpt(master));
	return open(ptsname(master), O_WRONLY | O_NOCTTY);
}

/*
 * Returns whether progress that is due is still due after a row is written to `output`. An `output`
 * of -1 means the terminal.
 */
static bool stays_due(int output)
{
	AUTO_CLOSE const int master = posix_openpt(O_RDWR | O_NOCTTY);
	AUTO_CLOSE const int terminal = open_terminal(master);
	AUTO_CLOSE const int own_output = dup(STDOUT_FILENO), own_error = dup(STDERR_FILENO);
	struct console console;
	bool is_due;

	REQUIRE(terminal >= 0 && own_output >= 0 && own_error >= 0);
	dup2(output < 0 ? terminal : output, STDOUT_FILENO);
	dup2(terminal, STDERR_FILENO);
	console_init(&console, "");
	console.next_progress = 0;
	console.host.write(&console, "row\n", 4);
	is_due = !console.next_progress && console.host.progress &&
		 console.host.progress(&console, 1, 2) && console.shows_progress;
	dup2(own_output, STDOUT_FILENO);
	dup2(own_error, STDERR_FILENO);
	return is_due;
}

TEST(console, rows_for_a_file_leave_the_terminal_to_progress)
{
	AUTO_CLOSE const int file = memfd_create("rows", 0), null = open("/dev/null", O_WRONLY);

	CU_ASSERT(stays_due(file));
	CU_ASSERT(stays_due(null));
}

TEST(console, rows_that_may_be_seen_put_progress_off)
{
	int ends[2];

	REQUIRE(!pipe(ends));
	CU_ASSERT(!stays_due(ends[1]));
	CU_ASSERT(!stays_due(-1));
	close(ends[0]);
	close(ends[1]);
}
