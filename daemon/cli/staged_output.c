#include "cli/staged_output.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/each.h"
#include "base/file.h"
#include "base/format.h"
#include "base/path.h"
#include "input/reopen.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

static FTS *walk_tree(const char *top)
{
	return fts_open((char *[]){ (char *)top, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			NULL);
}

static int fail(int negative_errno, const char *action, char **ret_error)
{
	return FAIL(ret_error, negative_errno, "cannot %s: %s", action,
		    g_strerror(-negative_errno));
}

/* Absolute and free of symlinks. The last name need not exist. NULL and errno on failure. */
static char *resolve(const char *path)
{
	char *whole = realpath(path, NULL);

	if (whole || errno != ENOENT)
		return whole;

	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *before = g_strndup(path, (size_t)(g_strrstr(path, name) - path));
	g_autofree char *parent = realpath(*before ? before : ".", NULL);

	return parent ? g_build_filename(parent, name, NULL) : NULL;
}

static bool is_file_of(const struct input *input, const struct stat *file)
{
	g_autoptr(GArray) fds = input_fds(input);
	struct stat own;

	FOR_EACH_IN_ARRAY (const int, fd, fds)
		if (fstat(*fd, &own) == 0 && same_inode(&own, file))
			return true;
	return false;
}

static bool lies_in(const char *target, const char *directory)
{
	g_autofree char *resolved = realpath(directory, NULL);

	return resolved && path_within(target, resolved);
}

static bool is_empty_directory(const char *path)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);

	return dir && !g_dir_read_name(dir);
}

/* Why the target must not be written; NULL if it may be. */
static const char *objection(const struct input *input, const char *input_path,
			     const struct staged_output *staged)
{
	const char *target = staged->target;
	struct stat status;
	const bool exists = lstat(target, &status) == 0;

	if ((exists && is_file_of(input, &status)) ||
	    (input->files.directory && lies_in(target, input_path)))
		return "it is the input or a part of it, which repair never changes";
	if (!exists)
		return NULL;
	if (staged->directory)
		return is_empty_directory(target) ? NULL
						  : "it exists, and a directory recording replaces "
						    "only an empty directory";
	if (S_ISDIR(status.st_mode))
		return "it is a directory; name the file to write";
	return S_ISREG(status.st_mode) ? NULL : "it is not a regular file";
}

/* Recordings hold addresses and stack contents, so a copy is no more public than its original. */
static mode_t mode_like(const struct stat *original)
{
	return S_IRUSR | S_IWUSR | (S_ISREG(original->st_mode) ? original->st_mode & 0066 : 0);
}

static int create_file(const char *path, mode_t mode)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	return fd < 0 ? -errno : fd;
}

static int copy_file(const FTSENT *entry, const char *copy)
{
	AUTO_FD from = open_regular(AT_FDCWD, entry->fts_path, O_NOFOLLOW);
	AUTO_FD to = from < 0 ? from : create_file(copy, mode_like(entry->fts_statp));
	const int64_t r = to < 0 ? to : file_copy(from, to, INT64_MAX);

	if (r < 0)
		return (int)r;
	return fsync(to) < 0 ? -errno : 0;
}

static int copy_entry(const FTSENT *entry, const char *copy)
{
	g_autofree char *link = NULL;

	switch (entry->fts_info) {
	case FTS_D:
		return mkdir(copy, S_IRWXU | (entry->fts_statp->st_mode & 0077)) < 0 ? -errno : 0;
	case FTS_DP:
		return 0;
	case FTS_F:
		return copy_file(entry, copy);
	case FTS_SL:
	case FTS_SLNONE:
		link = g_file_read_link(entry->fts_path, NULL);
		return !link || symlink(link, copy) < 0 ? -errno : 0;
	default:
		return entry->fts_errno ? -entry->fts_errno : -EBADFD;
	}
}

static bool holds_records(const struct input *input, const char *name)
{
	for (size_t i = 0; i < input->files.part_count; i++)
		if (g_str_equal(name, input->files.parts[i].name))
			return true;
	return g_str_equal(name, "data");
}

static int copy_all_but_records(const struct staged_output *staged, const struct input *input,
				const char *input_path, char **ret_error)
{
	g_autofree char *top = realpath(input_path, NULL);
	g_autoptr(FTS) tree = top ? walk_tree(top) : NULL;

	if (!tree)
		return fail(-errno, "list the input", ret_error);

	for (const FTSENT *entry; (entry = fts_read(tree));) {
		g_autofree char *copy =
			g_build_filename(staged->path, entry->fts_path + strlen(top), NULL);
		const int r = entry->fts_level == 1 && holds_records(input, entry->fts_name)
				      ? 0
				      : copy_entry(entry, copy);

		if (r < 0)
			return FAIL(ret_error, r, "cannot copy %s: %s", entry->fts_path,
				    open_regular_error(r));
	}
	return 0;
}

static int create_outputs(struct staged_output *staged, const struct input *input, char **ret_error)
{
	const struct recording_files *files = &input->files;

	for (size_t i = 0; i <= (staged->directory ? files->part_count : 0); i++) {
		const char *name = i > 0 ? files->parts[i - 1].name : "data";
		g_autofree char *path =
			g_build_filename(staged->path, staged->directory ? name : NULL, NULL);
		const int fd = create_file(path, mode_like(&input->stat));

		if (fd < 0)
			return fail(fd, "create it", ret_error);
		g_array_append_vals(staged->fds, &fd, 1);
	}
	return 0;
}

int staged_output_new(const struct input *input, const char *input_path, const char *target,
		      bool directory, struct staged_output **ret, char **ret_error)
{
	AUTO(staged_output) staged = g_new0(struct staged_output, 1);

	staged->fds = g_array_new(false, false, sizeof(int));
	g_array_set_clear_func(staged->fds, (GDestroyNotify)fd_close);
	staged->directory = directory;
	staged->target = resolve(target);
	if (!staged->target)
		return fail(-errno, "create it", ret_error);

	const char *reason = objection(input, input_path, staged);

	if (reason)
		return FAIL(ret_error, -EINVAL, "%s", reason);

	/* Spools and `check` pass over hidden names. */
	g_autofree char *parent = g_path_get_dirname(staged->target);
	g_autofree char *folder = g_build_filename(parent, ".perfvet-repair.XXXXXX", NULL);

	if (!g_mkdtemp(folder))
		return fail(-errno, "create it", ret_error);

	staged->folder = g_steal_pointer(&folder);
	staged->path = g_build_filename(staged->folder, "output", NULL);

	int r = directory ? copy_all_but_records(staged, input, input_path, ret_error) : 0;

	if (r == 0)
		r = create_outputs(staged, input, ret_error);
	if (r == 0)
		*ret = g_steal_pointer(&staged);
	return r;
}

int staged_output_publish(struct staged_output *staged, char **ret_error)
{
	FOR_EACH_IN_ARRAY (const int, fd, staged->fds)
		if (fsync(*fd) < 0)
			return fail(-errno, "write it", ret_error);

	g_array_set_size(staged->fds, 0);
	return rename(staged->path, staged->target) < 0 ? fail(-errno, "put it in place", ret_error)
							: 0;
}

void staged_output_free(struct staged_output *staged)
{
	if (!staged)
		return;
	g_array_unref(staged->fds);

	g_autoptr(FTS) tree = staged->folder ? walk_tree(staged->folder) : NULL;

	for (const FTSENT *entry; tree && (entry = fts_read(tree));)
		if (entry->fts_info != FTS_D)
			(void)remove(entry->fts_path);
	g_free(staged->path);
	g_free(staged->folder);
	g_free(staged->target);
	g_free(staged);
}
