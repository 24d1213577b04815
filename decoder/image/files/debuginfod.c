#include "decoder/image/files/debuginfod.h"

#include "decoder/image/files/download_timeout.h"

#include <support/util.h>

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <time.h>

#define LOOK_UP(library, name) ((typeof(&(name)))dlsym(library, #name))

struct transfer {
	typeof(&debuginfod_get_url) get_url;
	struct download_timeout timeout;
};

/* The progress callback is not passed this state, but runs on the thread that made the request. */
static _Thread_local struct transfer transfer;

static time_t seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static int should_stop(debuginfod_client *client, long done, long total)
{
	(void)total;
	/* Until a server has answered there is no URL, and `done` only counts these calls. */
	download_timeout_note(&transfer.timeout, seconds_now(),
			      transfer.get_url(client) ? done : transfer.timeout.bytes);
	return transfer.timeout.expired != NULL;
}

/* Returns a descriptor of the downloaded file, or a negative errno value. */
static int request_file(void *library, const struct build_id *id, enum download_kind kind,
			char **path)
{
	typeof(&debuginfod_find_executable) find =
		kind == DOWNLOAD_EXECUTABLE ? LOOK_UP(library, debuginfod_find_executable)
					    : LOOK_UP(library, debuginfod_find_debuginfo);
	debuginfod_client *client;
	int result;

	transfer = (struct transfer){ LOOK_UP(library, debuginfod_get_url),
				      download_timeout_from(seconds_now()) };
	/* This is the newest function used here, so a library that has it has the others too. */
	if (!transfer.get_url)
		return -ENOSYS;
	client = LOOK_UP(library, debuginfod_begin)();
	if (!client)
		return -ENOMEM;
	LOOK_UP(library, debuginfod_set_progressfn)(client, should_stop);
	result = find(client, id->bytes, id->size, path);
	LOOK_UP(library, debuginfod_end)(client);
	return result;
}

char *download(struct downloader *downloader, const struct build_id *id, enum download_kind kind)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	char *path = NULL;
	void *library;
	int result;

	if (!id->size || !urls || !*urls || *downloader->failure.message)
		return NULL;
	/* The library initializes libcurl, which is not safe to unload. */
	errno = 0;
	library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW | RTLD_NODELETE);
	if (!library) {
		bt_fail_as(&downloader->failure, errno == ENOMEM ? BT_ERROR_NO_MEMORY : BT_ERROR_OS,
			   "debuginfod needs %s", DEBUGINFOD_SONAME);
		return NULL;
	}
	result = request_file(library, id, kind, &path);
	dlclose(library);
	if (result >= 0)
		close(result);
	else if (transfer.timeout.expired)
		bt_fail_as(&downloader->failure, BT_ERROR_OS, "debuginfod failed: it %s",
			   transfer.timeout.expired);
	else if (result != -ENOENT && result != -EFBIG)
		bt_fail_os(&downloader->failure, -result, "debuginfod failed");
	return result >= 0 ? path : NULL;
}
