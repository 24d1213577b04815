#include "gdb/session/session.h"

#include "gdb/session/histories.h"
#include "gdb/session/query.h"

#include <support/util.h>

#include <inttypes.h>

void expand_home(struct text *path)
{
	const char *home = getenv("HOME");
	struct text whole = { 0 };

	if (!home || !starts_with(text_string(path), "~/"))
		return;
	text_printf(&whole, "%s%s", home, text_string(path) + 1);
	text_free(path);
	*path = whole;
}

struct bt_walk call_walk(const struct call *call)
{
	return (struct bt_walk){ .progress = call->host->progress, .context = call->host->context };
}

struct bt_index *call_index(const struct call *call)
{
	struct session *session = call->session;
	const struct bt_walk walk = call_walk(call);
	struct bt_error error;

	if (!session->index && !(session->index = bt_index_new(session->recording, &walk, &error)))
		host_tell(call->host, "%s", error.message);
	return session->index;
}

bool call_take_flag(struct call *call, const char *name)
{
	word_list *words = &call->words;

	for (size_t i = 0; i < words->count; i++) {
		if (strcmp(words->items[i], name) != 0)
			continue;
		free(words->items[i]);
		memmove(words->items + i, words->items + i + 1,
			(--words->count - i) * sizeof(char *));
		return true;
	}
	return false;
}

enum status call_usage_error(const struct call *call, const char *problem)
{
	host_tell(call->host, "%s; see help %s", problem, call->name);
	return STATUS_USAGE;
}

void call_pass_on(const struct call *call, const char *command, size_t first)
{
	/* A word with \n in it has become two lines, so they are counted where they were typed. */
	const uint64_t count = query_value(call, "$_btplug_word");
	struct text *followup = &call->reply->followup_script;

	text_printf(followup, "pipe with language c -- set $_btplug_passed = \"%s", command);
	for (uint64_t i = first; i < count; i++)
		text_printf(followup, " $\" \"arg%" PRIu64, i);
	text_add(followup, "\" | cat >/dev/null\nset $_btplug_goes_on = 0x1\n");
}

static int stub_descriptor(void *context)
{
	return rsp_descriptor(&((const struct session *)context)->stub.rsp);
}

/* A file that was overwritten must not be read. The next command says what happened. */
static void serve_stub(void *context)
{
	struct session *session = context;
	const uint64_t now = milliseconds_now();

	if (now >= session->next_check && session_is_replaying(session)) {
		session->next_check = now + 1;
		if (bt_recording_stale_file(session->recording))
			rsp_hang_up(&session->stub.rsp);
	}
	stub_serve(&session->stub);
}

static int tracer_descriptor_of(void *context)
{
	const struct tracer *tracer = ((const struct session *)context)->live.tracer;

	return tracer ? tracer_descriptor(tracer) : -1;
}

static void serve_tracer(void *context)
{
	tracer_drain(((struct session *)context)->live.tracer);
}

void session_init(struct session *session, struct channel *channel)
{
	*session = (struct session){ .channel = channel, .fake_frames_fd = -1 };
	rsp_init(&session->stub.rsp);
	channel->sources[0] = (struct poll_source){ stub_descriptor, serve_stub, session };
	channel->sources[1] = (struct poll_source){ tracer_descriptor_of, serve_tracer, session };
}

void session_free(struct session *session)
{
	histories_free(session);
	vec_free(&session->annotations);
	text_free(&session->stub_program);
	text_free(&session->displays);
	rsp_close(&session->stub.rsp);
	close_descriptor(&session->fake_frames_fd);
	text_free(&session->listed.words);
}
