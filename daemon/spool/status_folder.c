#include "spool/status_folder.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "input/reopen.h"
#include "spool/audience.h"
#include "spool/sorter.h"
#include "spool/staging.h"

#define UNFINISHED_FOLDER ".perfvet.unfinished-folder"

int folder_open_like(int source_fd, int parent_fd, const char *name)
{
	AUTO_FD fd = open_subfolder(parent_fd, name);

	if (fd != -ENOENT)
		return fd_move(&fd);

	const mode_t mask = umask(0);

	umask(mask);
	(void)unlinkat(parent_fd, UNFINISHED_FOLDER, AT_REMOVEDIR);
	if (mkdirat(parent_fd, UNFINISHED_FOLDER, 0700) < 0)
		return -errno;
	fd = open_subfolder(parent_fd, UNFINISHED_FOLDER);

	const int r = fd < 0 ? fd
			     : audience_copy(source_fd, fd, ~mask)
				       ?: move_no_replace(parent_fd, UNFINISHED_FOLDER, parent_fd,
							  name);

	return r < 0 ? r : fd_move(&fd);
}

static bool is_same_file(int a_fd, int b_fd)
{
	struct stat a, b;

	return fstat(a_fd, &a) == 0 && fstat(b_fd, &b) == 0 && same_inode(&a, &b);
}

int status_folder_open(const struct spool_item *item, const char *status, const char *subfolders)
{
	const char *present_status = sorter_status_of(item->spool, item->path);
	g_auto(GStrv) names = g_strsplit(subfolders, "/", -1);
	AUTO_FD arrival_fd = spool_open_folder(item->spool, item->spool->path);

	if (arrival_fd < 0)
		return arrival_fd;
	/* The way to it leads through the spool, so it is open to no more people than that. */
	if (mkdirat(arrival_fd, status, 0777) < 0 && errno != EEXIST)
		return -errno;

	AUTO_FD source_fd = open_subfolder(arrival_fd, present_status ?: ".");
	AUTO_FD fd = open_subfolder(arrival_fd, status);

	for (char **name = names; *name && fd >= 0; name++) {
		AUTO_FD parent_fd = fd_move(&fd);

		folder_descend(&source_fd, *name);
		folder_descend(&arrival_fd, *name);
		if (source_fd < 0)
			return source_fd == -ENOENT ? -ESTALE : source_fd;

		fd = folder_open_like(source_fd, parent_fd, *name);

		int r = fd < 0 ? fd : audience_narrow(source_fd, fd);
		if (r == 0 && present_status && arrival_fd >= 0)
			r = audience_narrow(arrival_fd, fd);
		if (r < 0)
			return r;
	}
	/* Otherwise the rights would be those of a folder that has taken the name since. */
	return fd < 0 || is_same_file(source_fd, item->folder_fd) ? fd_move(&fd) : -ESTALE;
}

/* A user whom the user database does not know can have entered the spool only by its group. */
static bool admits_as_spool_does(const struct reader_rights *rights, int spool_fd, int status_fd)
{
	struct stat spool, status;

	return !reader_rights_allow(rights, spool_fd) && fstat(spool_fd, &spool) == 0 &&
	       fstat(status_fd, &status) == 0 && status.st_gid == spool.st_gid &&
	       (status.st_mode & spool.st_mode & S_IXGRP);
}

int spool_open_as(const struct reader_rights *rights, const struct spool_settings *spool,
		  const char *path, int flags)
{
	const char *status = sorter_status_of(spool, path);
	const char *relative = path_within(path, spool->path);

	if (!relative)
		return -ENOENT;

	AUTO_FD spool_fd = spool_open_folder(spool, spool->path);
	AUTO_FD status_fd = status ? open_subfolder(spool_fd, status) : -1;

	if (spool_fd < 0 || !*relative)
		return fd_move(&spool_fd);
	if (status_fd >= 0 && admits_as_spool_does(rights, spool_fd, status_fd))
		return reader_rights_open(rights, status_fd, path_within(relative, status),
					  flags | O_NOFOLLOW);
	return reader_rights_open(rights, spool_fd, relative, flags | O_NOFOLLOW);
}
