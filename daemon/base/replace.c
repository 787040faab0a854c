#include "base/replace.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"

/* The same each time, so that a crash leaves nothing behind for long. */
static char *hidden_name(const char *name)
{
	return g_strdup_printf(".perfvet.%08x", g_str_hash(name));
}

int replace_begin(int dir_fd, const char *name)
{
	g_autofree char *hidden = hidden_name(name);

	(void)unlinkat(dir_fd, hidden, 0);

	const int fd = openat(dir_fd, hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd;
}

int replace_end(int dir_fd, const char *name, int status)
{
	g_autofree char *hidden = hidden_name(name);

	if (status == 0 && renameat(dir_fd, hidden, dir_fd, name) < 0)
		status = -errno;
	if (status < 0)
		(void)unlinkat(dir_fd, hidden, 0);
	return status;
}

int file_replace(int dir_fd, const char *name, const char *text, mode_t mode)
{
	AUTO_FD fd = replace_begin(dir_fd, name);
	int r = fd < 0 ? fd : write_fully_at(fd, 0, text, strlen(text));

	/* Some network filesystems have no modes to change. */
	if (r == 0)
		(void)fchmod(fd, mode);
	if (r == 0 && close(fd_move(&fd)) < 0)
		r = -errno;
	return replace_end(dir_fd, name, r);
}
