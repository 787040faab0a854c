#include "cli/build_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/each.h"
#include "base/search.h"
#include "input/reopen.h"

/* .build-id, the id's first byte, and its rest. */
#define FOLDER_LEVELS 3

struct cached_file {
	char *path;
	struct timespec needed;
	uint64_t size_bytes;
};

int build_cache_lock(const char *path)
{
	if (g_mkdir_with_parents(path, 0700) < 0)
		return -errno;

	AUTO_FD fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || flock(fd, LOCK_EX) < 0 ? -errno : fd_move(&fd);
}

static char *path_of(const struct plan_item *item)
{
	return g_build_filename(".build-id", (char[]){ item->id[0], item->id[1], 0 }, item->id + 2,
				item_file_name(item->kind), NULL);
}

/* Whoever may write to the cache, such as the fetch timer's user, may write to its folders too. */
static int make_folder(int parent_fd, const char *name)
{
	struct stat parent;

	if (fstat(parent_fd, &parent) < 0 || mkdirat(parent_fd, name, 0700) < 0)
		return -errno;

	const int fd = open_subfolder(parent_fd, name);

	if (fd >= 0 && fchown(fd, parent.st_uid, parent.st_gid) == 0)
		(void)fchmod(fd, parent.st_mode & 0775);
	return fd;
}

/* The folder that the file at `path` is in. */
static int open_folder_of(int cache_fd, const char *path, bool create)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);
	int fd = fcntl(cache_fd, F_DUPFD_CLOEXEC, 0);

	for (size_t i = 0; fd >= 0 && names[i + 1]; i++) {
		AUTO_FD parent_fd = fd;

		fd = open_subfolder(parent_fd, names[i]);
		if (fd == -ENOENT && create)
			fd = make_folder(parent_fd, names[i]);
	}
	return fd;
}

int build_cache_open_folder(int cache_fd, const struct plan_item *item)
{
	g_autofree char *path = path_of(item);

	return open_folder_of(cache_fd, path, true);
}

int64_t build_cache_touch(int cache_fd, const struct plan_item *item)
{
	g_autofree char *path = path_of(item);
	AUTO_FD folder_fd = open_folder_of(cache_fd, path, false);
	struct stat status;

	/* In perf's own cache, the folder is a link and the file a hard link to the original. */
	if (folder_fd >= 0)
		(void)utimensat(folder_fd, item_file_name(item->kind), NULL, AT_SYMLINK_NOFOLLOW);
	return fstatat(cache_fd, path, &status, 0) < 0 ? -errno : status.st_size;
}

static void list_files(int parent_fd, const char *path, unsigned levels, GArray *files)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autoptr(DIR) dir = list_subfolder(parent_fd, name);
	struct stat status;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		g_autofree char *below = g_build_filename(path, entry->d_name, NULL);

		if (levels > 1 && entry->d_name[0] != '.')
			list_files(dirfd(dir), below, levels - 1, files);
		else if (levels == 1 &&
			 fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
			 S_ISREG(status.st_mode))
			g_array_append_vals(files,
					    &(struct cached_file){ g_steal_pointer(&below),
								   status.st_mtim,
								   (uint64_t)status.st_size },
					    1);
	}
}

static int newest_first(const void *left, const void *right)
{
	const struct timespec a = ((const struct cached_file *)left)->needed;
	const struct timespec b = ((const struct cached_file *)right)->needed;

	return COMPARE(b.tv_sec, a.tv_sec) ?: COMPARE(b.tv_nsec, a.tv_nsec);
}

static void remove_entry(int cache_fd, const char *path, int flags)
{
	g_autofree char *name = g_path_get_basename(path);
	AUTO_FD folder_fd = open_folder_of(cache_fd, path, false);

	(void)unlinkat(folder_fd, name, flags);
}

static void cached_file_clear(void *file)
{
	g_free(((struct cached_file *)file)->path);
}

void build_cache_trim(int cache_fd, const GPtrArray *kept, uint64_t most_bytes)
{
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct cached_file));
	g_autoptr(GHashTable) kept_paths =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	uint64_t total_bytes = 0;

	g_array_set_clear_func(files, cached_file_clear);
	for (size_t i = 0; i < kept->len; i++)
		g_hash_table_add(kept_paths, path_of(kept->pdata[i]));
	list_files(cache_fd, ".build-id", FOLDER_LEVELS, files);
	g_array_sort(files, newest_first);
	FOR_EACH_IN_ARRAY (const struct cached_file, file, files) {
		if (g_hash_table_contains(kept_paths, file->path))
			continue;
		total_bytes += file->size_bytes;
		if (total_bytes <= most_bytes)
			continue;

		g_autofree char *folder = g_path_get_dirname(file->path);

		remove_entry(cache_fd, file->path, 0);
		remove_entry(cache_fd, folder, AT_REMOVEDIR);
	}
}
