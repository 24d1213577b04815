#include "gdb/session/session.h"

#include "gdb/session/machine_interface.h"

#include <support/util.h>

static int stub_descriptor(void *context)
{
	return rsp_descriptor(&((const struct session *)context)->replay.stub.rsp);
}

/* Keeps the stub from reading an overwritten file. */
static void serve_stub(void *context)
{
	struct session *session = context;
	const uint64_t now = milliseconds_now();

	if (now >= session->next_stale_check && replay_is_active(&session->replay)) {
		session->next_stale_check = now + 1;
		if (bt_recording_stale_file(session->histories.shown))
			session->replay.stub.is_stale = true;
	}
	stub_serve(&session->replay.stub);
}

static int tracer_descriptor_of(void *context)
{
	const struct live *live = context;

	return live->tracer ? tracer_descriptor(live->tracer) : -1;
}

static void serve_tracer(void *context)
{
	tracer_drain(((struct live *)context)->tracer);
}

void session_init(struct session *session, struct channel *channel)
{
	*session =
		(struct session){ .replay.fake_frames_fd = -1, .histories.results.is_kept = true };
	session->uses_mi = uses_machine_interface();
	rsp_init(&session->replay.stub.rsp);
	channel->sources[0] = (struct poll_source){ stub_descriptor, serve_stub, session };
	channel->sources[1] =
		(struct poll_source){ tracer_descriptor_of, serve_tracer, &session->recorder.live };
}

static void free_replay_state(struct replay_state *state)
{
	stub_reset(&state->stub);
	rsp_close(&state->stub.rsp);
	close_descriptor(&state->fake_frames_fd);
	text_free(&state->stub_program);
	text_free(&state->displays);
	vec_free(&state->watchpoint_notes);
}

void session_free(struct session *session)
{
	free_replay_state(&session->replay);
	proxy_free(session->recorder.proxy);
	live_free(&session->recorder.live);
	hit_trackers_free(&session->recorder.hit_trackers);
	map_free(&session->recorder.tids);
	histories_free(&session->histories);
	vec_free(&session->annotations.list);
	text_free(&session->listing.words);
	map_free(&session->shown_notes);
	vec_free(&session->listing.positions);
	words_free(&session->listing.calls_words);
}

struct call session_call(struct session *session, struct reply *reply)
{
	reply->joins_lines = !session->uses_mi;
	reply->host.shown_notes = &session->shown_notes;
	reply->host.results = &session->histories.results;
	return (struct call){ .reply = reply,
			      .host = &reply->host,
			      .name = "",
			      .input = "",
			      .histories = &session->histories,
			      .recorder = &session->recorder,
			      .replay = &session->replay,
			      .annotations = &session->annotations,
			      .listing = &session->listing,
			      .has_hooks = &session->has_hooks };
}
