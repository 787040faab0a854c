#include "spool/perf_maps.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>

#include "input/input.h"
#include "input/reopen.h"
#include "verdict/entry.h"

#define TEMPORARY_NAME ".perfvet.copy"
#define COPY_STEP_BYTES (16 << 20)

/* The pieces from `perf record --switch-output` all need the same map. */
static bool has_other_recordings(const struct spool_item *recording)
{
	AUTO_FD fd = openat(recording->folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	bool found = false;

	if (!dir)
		return true;
	fd_move(&fd);
	while (!found && (entry = readdir(dir)))
		found = !g_str_equal(entry->d_name, recording->name) &&
			input_is_recording_name(entry->d_name);
	closedir(dir);
	return found;
}

static int copy_file(int source_fd, int to_folder_fd, const char *name)
{
	struct stat source;
	ssize_t copied;

	if (fstat(source_fd, &source) < 0)
		return -errno;

	(void)unlinkat(to_folder_fd, TEMPORARY_NAME, 0);
	AUTO_FD fd = openat(to_folder_fd, TEMPORARY_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			    source.st_mode & 0644);
	if (fd < 0)
		return -errno;

	while ((copied = sendfile(fd, source_fd, NULL, COPY_STEP_BYTES)) > 0)
		continue;
	if (copied == 0 && renameat(to_folder_fd, TEMPORARY_NAME, to_folder_fd, name) == 0)
		return 0;

	const int r = -errno;

	(void)unlinkat(to_folder_fd, TEMPORARY_NAME, 0);
	return r;
}

static int collect_one(const struct spool_item *recording, const char *name)
{
	g_autofree char *folder = g_strconcat(recording->name, INPUT_MAPS_SUFFIX, NULL);
	AUTO_FD map_fd = open_regular(recording->folder_fd, name, O_NOFOLLOW);
	struct stat status;

	/* It has been collected before, or the worker found it somewhere else. */
	if (map_fd == -ENOENT || map_fd == -EBADFD || map_fd == -EISDIR)
		return 0;
	if (map_fd < 0)
		return map_fd;
	if (mkdirat(recording->folder_fd, folder, 0777) < 0 && errno != EEXIST)
		return -errno;

	AUTO_FD folder_fd = openat(recording->folder_fd, folder,
				   O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder_fd < 0)
		return -errno;
	if (fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	if (has_other_recordings(recording))
		return copy_file(map_fd, folder_fd, name);
	return renameat(recording->folder_fd, name, folder_fd, name) < 0 ? -errno : 0;
}

int perf_maps_collect(const struct spool_item *recording, json_object *summary)
{
	json_object *names = entry_member(summary, "perf_maps", json_type_array);
	int r = 0;

	for (size_t i = 0; r == 0 && names && i < json_object_array_length(names); i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(names, i));

		/* The list comes from a worker, which is not trusted with other names. */
		if (name && input_is_perf_map_name(name))
			r = collect_one(recording, name);
	}
	return r;
}

bool perf_maps_is_folder(const struct spool_item *item)
{
	if (!g_str_has_suffix(item->name, INPUT_MAPS_SUFFIX))
		return false;

	g_autofree char *recording =
		g_strndup(item->name, strlen(item->name) - strlen(INPUT_MAPS_SUFFIX));
	struct stat status;

	return input_is_recording_name(recording) &&
	       fstatat(item->folder_fd, recording, &status, AT_SYMLINK_NOFOLLOW) == 0;
}
