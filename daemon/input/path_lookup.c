#include "input/path_lookup.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <stdint.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "input/reopen.h"

#define MOST_SYMLINKS 40
#define DEEPEST_PATH 128
#define MOST_STEPS 1024

struct path_lookup {
	const struct reader_rights *rights;
	int flags;
	/* This is openat2(RESOLVE_IN_ROOT), which systemd's RestrictSUIDSGID= takes away. */
	bool in_root;
	int dirs[DEEPEST_PATH]; /* dirs[0] is the caller's, which ".." cannot pop in a root */
	size_t depth;
	unsigned symlinks;
	GString *rest;
};

static void close_down_to(struct path_lookup *lookup, size_t depth)
{
	while (lookup->depth > depth)
		close(lookup->dirs[--lookup->depth]);
}

/* Takes over the descriptor if it succeeds. */
static int enter(struct path_lookup *lookup, int *folder_fd)
{
	if (!reader_rights_allow(lookup->rights, *folder_fd))
		return -EACCES;
	if (lookup->depth == DEEPEST_PATH)
		return -ENAMETOOLONG;
	lookup->dirs[lookup->depth++] = fd_move(folder_fd);
	return 0;
}

static int restart_if_absolute(struct path_lookup *lookup)
{
	if (lookup->rest->str[0] != '/')
		return 0;
	close_down_to(lookup, 1);
	if (lookup->in_root)
		return 0;

	AUTO_FD fd = open("/", O_PATH | O_CLOEXEC);

	return fd < 0 ? -errno : enter(lookup, &fd);
}

static int follow(struct path_lookup *lookup, int link_fd)
{
	char target[PATH_MAX];
	const ssize_t length = readlinkat(link_fd, "", target, sizeof(target));

	if (length <= 0)
		return length < 0 ? -errno : -ENOENT;
	if (++lookup->symlinks > MOST_SYMLINKS)
		return -ELOOP;

	g_string_prepend_len(lookup->rest, target, length);
	return restart_if_absolute(lookup);
}

/* Their files look regular, but reading one can block, consume events or expose memory. */
static bool on_kernel_filesystem(int fd)
{
	static const uint32_t magics[] = {
		PROC_SUPER_MAGIC, SYSFS_MAGIC,	      DEBUGFS_MAGIC,	   TRACEFS_MAGIC,
		SECURITYFS_MAGIC, CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, EFIVARFS_MAGIC,
	};
	struct statfs filesystem;

	if (fstatfs(fd, &filesystem) < 0)
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(magics); i++)
		if ((uint32_t)filesystem.f_type == magics[i])
			return true;
	return false;
}

/* Takes the next name. Sets `ret_fd` when that is the file. */
static int step(struct path_lookup *lookup, const char *name, int *ret_fd)
{
	const int dir_fd = lookup->dirs[lookup->depth - 1];
	struct stat status;

	if (lookup->in_root && g_str_equal(name, "..")) {
		close_down_to(lookup, MAX(lookup->depth - 1, 1));
		return 0;
	}

	AUTO_FD fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (S_ISLNK(status.st_mode) && (lookup->rest->len > 0 || !(lookup->flags & O_NOFOLLOW)))
		return follow(lookup, fd);
	if (S_ISDIR(status.st_mode))
		return enter(lookup, &fd);
	if (lookup->rest->len > 0 || lookup->flags & O_DIRECTORY)
		return -ENOTDIR;
	if (lookup->in_root && on_kernel_filesystem(fd))
		return -EBADFD;

	AUTO_FD opened = reopen_regular(fd, dir_fd, name);

	if (opened < 0)
		return opened;
	if (!reader_rights_allow(lookup->rights, opened))
		return -EACCES;
	*ret_fd = fd_move(&opened);
	return 0;
}

static int end_at_folder(const struct path_lookup *lookup)
{
	if (!(lookup->flags & O_DIRECTORY))
		return -EISDIR;

	const int fd = openat(lookup->dirs[lookup->depth - 1], ".", O_PATH | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int resolve(struct path_lookup *lookup)
{
	for (unsigned steps = 0; steps < MOST_STEPS; steps++) {
		const size_t start = strspn(lookup->rest->str, "/");
		const size_t length = strcspn(lookup->rest->str + start, "/");
		g_autofree char *name = g_strndup(lookup->rest->str + start, length);
		int fd = -1;

		if (length == 0)
			return end_at_folder(lookup);

		g_string_erase(lookup->rest, 0, (gssize)(start + length));
		const int r = g_str_equal(name, ".") ? 0 : step(lookup, name, &fd);

		if (r < 0 || fd >= 0)
			return r < 0 ? r : fd;
	}
	return -ELOOP;
}

int path_lookup_open(const struct reader_rights *rights, int dir_fd, const char *path, int flags)
{
	g_autoptr(GString) rest = g_string_new(path);
	struct path_lookup lookup = {
		.rights = rights, .flags = flags, .dirs = { dir_fd }, .depth = 1, .rest = rest
	};
	const int r = restart_if_absolute(&lookup) ?: resolve(&lookup);

	close_down_to(&lookup, 1);
	return r;
}

int path_lookup_open_in_root(const struct reader_rights *rights, int root_fd, const char *path,
			     size_t *ret_absent_length)
{
	g_autoptr(GString) rest = g_string_new(path);
	struct path_lookup lookup = {
		.rights = rights, .in_root = true, .dirs = { root_fd }, .depth = 1, .rest = rest
	};
	const int r = resolve(&lookup);

	close_down_to(&lookup, 1);
	if (r == -ENOENT && lookup.symlinks == 0 && rest->len > 0)
		*ret_absent_length = strlen(path) - rest->len;
	return r;
}

int path_lookup_open_within(int root_fd, const char *path, int flags)
{
	g_autoptr(GString) rest = g_string_new(path);
	struct path_lookup lookup = { &READER_RIGHTS_UNLIMITED, flags,	    .in_root = true,
				      .dirs = { root_fd },	.depth = 1, .rest = rest };
	AUTO_FD fd = resolve(&lookup);

	close_down_to(&lookup, 1);
	return fd >= 0 && flags & O_DIRECTORY && on_kernel_filesystem(fd) ? -EBADFD : fd_move(&fd);
}
