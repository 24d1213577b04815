/*
 * The thread that serves the software recorder as a flight recorder: it bounds the spool, looks
 * up the trigger in each file that is mapped, and writes snapshots and the triggered recording.
 * See struct spool_flight for the protocol.
 */
#ifndef CAPTURE_SOFTWARE_FLIGHT_SERVER_H
#define CAPTURE_SOFTWARE_FLIGHT_SERVER_H

#include <pthread.h>
#include <stdatomic.h>

#include <support/map.h>

#include "capture/common/capture.h"
#include "capture/software/flight_buffer.h"

struct flight_server {
	struct capture *capture;
	struct flight_buffer buffer;
	/* A file's device and inode to a hash of the build that was searched. */
	struct map searched;
	uint32_t site_count;
	pthread_t thread;
	atomic_bool wants_snapshot;
	atomic_bool is_stopping;
	bool has_failed;
	struct bt_error error;
};

/* Call this before the recorder starts. If it succeeds, flight_server_stop must follow. */
bool flight_server_start(struct flight_server *server, struct spool *spool, struct capture *capture,
			 struct bt_error *error);

/* The context is the server. */
void flight_server_request_snapshot(void *context);

/* Ends the thread and collects the spool, which stays valid until flight_server_free. */
bool flight_server_stop(struct flight_server *server, struct bt_error *error);

/* Accepts a zero-initialized server. */
void flight_server_free(struct flight_server *server);

#endif
