/*
 * The entry point that GDB loads: a JIT reader that only unwinds a replay's frames, and a thread
 * that serves the btrace-* commands.
 */
#include "gdb/bridge/anon_file.h"
#include "gdb/bridge/jit_abi.h"
#include "gdb/bridge/reply.h"
#include "gdb/dispatch.h"
#include "gdb/replay/unwinder.h"
#include "plugin/view/malloc_tuning.h"
#include "plugin/view/truncation.h"

#include <support/util.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
	DEFINITIONS_FD = 1000 /* btplug.gdb sources this descriptor */
};

#define THREAD_NAME "btplug"

struct module {
	struct jit_reader reader;
	struct channel channel;
	struct session session;
	pthread_t thread;
	bool serving;
	bool holds_definitions;
};

static enum status run_command(struct session *session, struct reply *reply)
{
	const struct host *host = session_call(session, reply).host;

	/* A replay reads the recording between commands. That does not make this command fail. */
	truncation_check(host, NULL, STATUS_OK);
	return truncation_check(host, NULL, dispatch_command(session, reply));
}

static void *serve(void *context)
{
	struct module *module = context;

	prctl(PR_SET_NAME, THREAD_NAME);
	for (enum message message = channel_receive(&module->channel); message != MESSAGE_CLOSE;) {
		struct reply reply;

		reply_begin(&reply, &module->channel);
		message = reply_end(&reply, message == MESSAGE_COMMAND
						    ? run_command(&module->session, &reply)
						    : STATUS_OK);
	}
	return NULL;
}

/*
 * The soft limit on descriptors is raised only while the file is put in place, so that programs
 * which GDB starts inherit the user's limit.
 */
static bool place_definitions(struct text *script)
{
	struct rlimit limit;
	bool placed;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return false;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	placed = anon_file_replace(DEFINITIONS_FD, script);
	setrlimit(RLIMIT_NOFILE, &limit);
	return placed;
}

static bool publish_definitions(struct module *module)
{
	AUTO_FREE struct text script = { 0 };

	if (fcntl(DEFINITIONS_FD, F_GETFD) >= 0) {
		errno = EBUSY;
		return false;
	}
	dispatch_define_commands(&module->channel, &script);
	module->holds_definitions = place_definitions(&script);
	return module->holds_definitions;
}

/* The thread blocks all signals but its own SIGBUS, so that GDB's thread receives them. */
static bool start_thread(struct module *module)
{
	sigset_t all, before;

	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	truncation_guard_begin(THREAD_NAME);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&module->thread, NULL, serve, module);
	module->serving = !errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return module->serving;
}

static enum jit_status read_symbols(struct jit_reader *reader, void *callbacks, void *memory,
				    long size)
{
	(void)reader, (void)callbacks, (void)memory, (void)size;
	return JIT_DECLINE;
}

static void destroy(struct jit_reader *reader)
{
	struct module *module = reader->data;

	if (module->serving) {
		channel_interrupt(&module->channel);
		pthread_join(module->thread, NULL);
	}
	if (module->holds_definitions)
		close(DEFINITIONS_FD);
	session_free(&module->session);
	channel_close(&module->channel);
	truncation_guard_end();
}

/*
 * GDB does not check the result, so a failure can only be printed. GDB holds one reader at a time,
 * so the state can be static.
 */
struct jit_reader *gdb_init_reader(void)
{
	static struct module module;
	bool opened;

	module = (struct module){ .reader = { JIT_INTERFACE_VERSION, &module, read_symbols,
					      unwind_frame, identify_frame, destroy } };
	set_malloc_thresholds();
	opened = channel_open(&module.channel);
	session_init(&module.session, &module.channel);
	if (!opened || !start_thread(&module) || !publish_definitions(&module))
		fprintf(stderr,
			"btplug: cannot set up its commands: %m. They need /proc, a temporary folder and descriptor %d (see ulimit -Hn).\n",
			DEFINITIONS_FD);
	return &module.reader;
}

/* GDB loads only readers that define this function. The MIT licence is GPL-compatible. */
int plugin_is_GPL_compatible(void)
{
	return 0;
}
