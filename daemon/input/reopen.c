#include "input/reopen.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"

int reopen_regular(int fd, int dir_fd, const char *name)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	g_autofree char *link = fd_link(fd);
	struct stat wanted;
	struct stat got;

	if (fstat(fd, &wanted) < 0)
		return -errno;
	if (!S_ISREG(wanted.st_mode))
		return S_ISDIR(wanted.st_mode) ? -EISDIR : -EBADFD;

	/* Through /proc, nobody can swap the file in between. A bare chroot has only the name. */
	AUTO_FD opened = open(link, flags);

	if (opened < 0 && errno == ENOENT)
		opened = openat(dir_fd, name, flags);
	if (opened < 0 || fstat(opened, &got) < 0)
		return -errno;
	return same_inode(&got, &wanted) ? fd_move(&opened) : -ESTALE;
}

int open_regular(int dir_fd, const char *name, int flags)
{
	AUTO_FD found = openat(dir_fd, name, O_PATH | O_CLOEXEC | flags);

	return found < 0 ? -errno : reopen_regular(found, dir_fd, name);
}

int open_subfolder(int parent_fd, const char *name)
{
	const int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

DIR *list_subfolder(int parent_fd, const char *name)
{
	AUTO_FD fd = open_subfolder(parent_fd, name);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (dir)
		fd_move(&fd);
	return dir;
}

const char *open_regular_error(int negative_errno)
{
	return negative_errno == -EBADFD ? "not a regular file" : g_strerror(-negative_errno);
}
