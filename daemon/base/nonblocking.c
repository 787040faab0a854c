#include "base/nonblocking.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

/* A terminal that polls as writable may have room for only one byte. */
static ssize_t write_to_terminal(int fd, const char *bytes, size_t size)
{
	const int flags = fcntl(fd, F_GETFL);

	(void)fcntl(fd, F_SETFL, flags | O_NONBLOCK);

	const ssize_t written = write(fd, bytes, size);
	const ssize_t r = written < 0 ? -errno : written;

	(void)fcntl(fd, F_SETFL, flags);
	return r;
}

ssize_t write_nonblocking(int fd, const char *bytes, size_t size)
{
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0) <= 0)
		return -EAGAIN;
	if (isatty(fd))
		return write_to_terminal(fd, bytes, size);

	/* A pipe or socket that polls as writable has room for this much. */
	const ssize_t written = write(fd, bytes, MIN(size, PIPE_BUF));

	return written < 0 ? -errno : written;
}
