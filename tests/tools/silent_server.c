/*
 * silent_server: prints a port of the loopback, then the requests that come to it. It answers none.
 */
#include "tests/fixture/must.h"

#include <netinet/in.h>
#include <unistd.h>

enum {
	LIFE_SECONDS = 120
};

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	const int listener = socket(AF_INET, SOCK_STREAM, 0);

	MUST(listener >= 0 && !bind(listener, (struct sockaddr *)&address, size));
	MUST(!listen(listener, 8) && !getsockname(listener, (struct sockaddr *)&address, &size));
	dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
	alarm(LIFE_SECONDS);
	for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
		char request[1024];
		const ssize_t length = read(client, request, sizeof(request));

		if (length > 0)
			dprintf(STDOUT_FILENO, "%.*s\n", (int)length, request);
	}
	return 1;
}
