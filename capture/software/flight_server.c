#include "capture/software/flight_server.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <support/util.h>

#include "capture/common/function_offsets.h"
#include "capture/software/spool_output.h"

static struct spool_flight *shared(const struct flight_server *server)
{
	return &server->buffer.spool->header->flight;
}

static void futex(_Atomic uint32_t *word, int operation, uint32_t value)
{
	syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
}

static void wake_thread(struct flight_server *server)
{
	shared(server)->requests++;
	futex(&shared(server)->requests, FUTEX_WAKE, 1);
}

static bool add_site(struct flight_server *server, struct spool_site site, struct bt_error *error)
{
	struct spool_flight *flight = shared(server);
	uint32_t slot = 0;

	while (slot < server->site_count && flight->sites[slot].inode)
		slot++;
	if (slot == SPOOL_MAX_TRIGGER_SITES)
		return bt_fail(error, "more than %d functions are called %s; give a fuller name",
			       SPOOL_MAX_TRIGGER_SITES, server->capture->trigger);
	flight->sites[slot] = site;
	flight->site_count = server->site_count = MAX(server->site_count, slot + 1);
	server->capture->has_found_trigger = true;
	return true;
}

/* Looks for the trigger in each file that is mapped for the first time, or has been rebuilt. */
static bool find_trigger(void *context, const struct spool_entry *entry, struct bt_error *error)
{
	struct flight_server *server = context;
	const struct mapped_range *range = &entry->map.range;
	struct spool_site *sites = shared(server)->sites;
	struct function_offsets offsets;
	uint64_t build;

	if (!server->capture->trigger || entry->kind != SPOOL_MAP || !entry->name[0])
		return true;
	memcpy(&build, entry->map.id.bytes, sizeof(build));
	build = hash_pair(build, hash_text(entry->name)) | 1;
	if (map_get(&server->searched, range->device, range->inode) == build)
		return true;
	if (!map_put(&server->searched, range->device, range->inode, build))
		return bt_fail_no_memory(error);
	for (uint32_t i = 0; i < server->site_count; i++)
		if (sites[i].device == range->device && sites[i].inode == range->inode)
			sites[i].inode = 0;
	if (!function_offsets_find(entry->name, server->capture->trigger, &offsets, error))
		return false;
	for (size_t i = 0; i < offsets.count; i++)
		if (!add_site(server,
			      (struct spool_site){ range->device, range->inode, offsets.items[i],
						   offsets.sizes[i] },
			      error))
			return false;
	return true;
}

static void save_snapshot(struct flight_server *server)
{
	struct capture *capture = server->capture;
	const struct spool_output output = { server->buffer.spool, capture };
	struct bt_error error;

	if (capture->is_triggered)
		fprintf(capture->notes,
			"btplug: no snapshot: the trigger has ended the recording\n");
	else if (!flight_buffer_collect(&server->buffer, &error) ||
		 !capture_save_snapshot(capture, spool_output_write, &output, &error))
		fprintf(capture->notes, "btplug: no snapshot: %s\n", error.message);
	else if (capture->value_bytes)
		fprintf(capture->notes,
			"btplug: a snapshot has values only for processes that have ended\n");
}

static bool serve(struct flight_server *server, struct bt_error *error)
{
	const struct spool_output output = { server->buffer.spool, server->capture };
	/* This is read first, so that the update sees all that led up to the trigger. */
	const bool is_due = shared(server)->is_triggered && !server->capture->is_triggered;

	if (!flight_buffer_update(&server->buffer, find_trigger, server, error))
		return false;
	if (is_due && !(flight_buffer_collect(&server->buffer, error) &&
			capture_save_trigger(server->capture, spool_output_write, &output, error)))
		return false;
	if (atomic_exchange(&server->wants_snapshot, false))
		save_snapshot(server);
	return true;
}

/* After a failure the thread still answers every request, so that the program runs on. */
static void *run(void *context)
{
	struct flight_server *server = context;
	struct spool_flight *flight = shared(server);

	for (bool is_last = false; !is_last;) {
		const uint32_t requests = flight->requests;

		is_last = server->is_stopping;
		if (!server->has_failed && !serve(server, &server->error)) {
			capture_tell_failure(server->capture, &server->error);
			server->has_failed = true;
			server->buffer.spool->header->closed = 1;
		}
		flight->served = requests;
		futex(&flight->served, FUTEX_WAKE, INT_MAX);
		if (!is_last)
			futex(&flight->requests, FUTEX_WAIT, requests);
	}
	return NULL;
}

bool flight_server_start(struct flight_server *server, struct spool *spool, struct capture *capture,
			 struct bt_error *error)
{
	int problem;

	*server = (struct flight_server){ .capture = capture };
	flight_buffer_init(&server->buffer, spool, capture->buffer_bytes);
	shared(server)->trigger_count = capture->trigger ? capture->trigger_count : 0;
	problem = fcntl(spool->trace_fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) != 0
			  ? errno
			  : pthread_create(&server->thread, NULL, run, server);
	return !problem || bt_fail_os(error, problem, "cannot start the flight recorder");
}

void flight_server_request_snapshot(void *context)
{
	struct flight_server *server = context;

	server->wants_snapshot = true;
	wake_thread(server);
}

bool flight_server_stop(struct flight_server *server, struct bt_error *error)
{
	server->is_stopping = true;
	wake_thread(server);
	pthread_join(server->thread, NULL);
	fcntl(server->buffer.spool->trace_fd, F_SETLK, &(struct flock){ .l_type = F_UNLCK });
	server->capture->trigger_calls = shared(server)->trigger_calls;
	if (server->has_failed)
		*error = server->error;
	return !server->has_failed && flight_buffer_collect(&server->buffer, error);
}

void flight_server_free(struct flight_server *server)
{
	flight_buffer_free(&server->buffer);
	map_free(&server->searched);
}
