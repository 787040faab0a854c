#include "base/replace.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

static int fill(int fd, const char *text, mode_t mode)
{
	for (size_t left = strlen(text); left > 0;) {
		const ssize_t written = write(fd, text, left);

		if (written < 0)
			return -errno;
		text += written;
		left -= (size_t)written;
	}
	/* Some network filesystems have no modes to change. */
	(void)fchmod(fd, mode);
	return 0;
}

int file_replace(int dir_fd, const char *name, const char *text, mode_t mode)
{
	/* The same name each time, so that a crash leaves nothing behind for long. */
	g_autofree char *temporary = g_strdup_printf(".perfvet.%08x", g_str_hash(name));

	(void)unlinkat(dir_fd, temporary, 0);
	AUTO_FD fd = openat(dir_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return -errno;

	int r = fill(fd, text, mode);
	if (r == 0 && (close(fd_move(&fd)) < 0 || renameat(dir_fd, temporary, dir_fd, name) < 0))
		r = -errno;
	if (r < 0)
		(void)unlinkat(dir_fd, temporary, 0);
	return r;
}
