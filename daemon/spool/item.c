#include "spool/item.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/each.h"
#include "base/path.h"
#include "input/reopen.h"

const struct spool_settings *spool_containing(const struct settings *settings, const char *path)
{
	FOR_EACH_POINTER (const struct spool_settings, spool, settings->spools)
		if (path_within(path, spool->path))
			return spool;
	return NULL;
}

bool folder_has(int folder_fd, const char *name)
{
	struct stat status;

	return fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

void folder_descend(int *fd, const char *name)
{
	AUTO_FD parent_fd = fd_move(fd);

	*fd = open_subfolder(parent_fd, name);
}

int spool_open_folder(const struct spool_settings *spool, const char *folder)
{
	g_auto(GStrv) names = g_strsplit(path_within(folder, spool->path), "/", -1);
	int fd = open(spool->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	for (char **name = names; fd >= 0 && *name; name++)
		folder_descend(&fd, *name);
	return fd;
}

int spool_item_open(const struct settings *settings, const char *path, struct spool_item *ret)
{
	g_autofree char *folder = g_path_get_dirname(path);
	const struct spool_settings *spool = spool_containing(settings, folder);
	const int fd = spool ? spool_open_folder(spool, folder) : -ENOENT;

	if (fd < 0)
		return fd == -ENOTDIR || fd == -ELOOP ? -ENOENT : fd;
	*ret = (struct spool_item){ spool, path, strrchr(path, '/') + 1, fd };
	return 0;
}

struct spool_item spool_item_beside(const struct spool_item *item, const char *path)
{
	return (struct spool_item){ item->spool, path, strrchr(path, '/') + 1, item->folder_fd };
}

void spool_item_done(struct spool_item *item)
{
	fd_close(&item->folder_fd);
}
