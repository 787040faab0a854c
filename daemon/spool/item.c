#include "spool/item.h"

#include <fcntl.h>
#include <string.h>

#include "base/each.h"
#include "base/path.h"

const struct spool_settings *spool_containing(const struct settings *settings, const char *path)
{
	FOR_EACH_POINTER (const struct spool_settings, spool, settings->spools)
		if (path_within(path, spool->path))
			return spool;
	return NULL;
}

const char *spool_relative_path(const struct spool_settings *spool, const char *path)
{
	return path_within(path, spool->path);
}

int spool_open_folder(const struct spool_settings *spool, const char *folder)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	g_auto(GStrv) names = g_strsplit(spool_relative_path(spool, folder), "/", -1);
	AUTO_FD fd = open(spool->path, flags);

	for (char **name = names; fd >= 0 && *name; name++) {
		AUTO_FD parent_fd = fd_move(&fd);

		fd = openat(parent_fd, *name, flags | O_NOFOLLOW);
	}
	return fd < 0 ? -errno : fd_move(&fd);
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
