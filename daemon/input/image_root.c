#include "input/image_root.h"

#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "input/input.h"
#include "input/reopen.h"

#define MOST_SYMLINKS 40
#define DEEPEST_PATH 128
#define MOST_STEPS 1024

/* This is openat2(RESOLVE_IN_ROOT), which systemd's RestrictSUIDSGID= takes away. */
struct path_lookup {
	int dirs[DEEPEST_PATH]; /* dirs[0] is the root; ".." pops, and so cannot leave it */
	size_t depth;
	unsigned symlinks;
	GString *rest;
};

static void close_down_to(struct path_lookup *lookup, size_t depth)
{
	while (lookup->depth > depth)
		close(lookup->dirs[--lookup->depth]);
}

static int follow(struct path_lookup *lookup, int link_fd)
{
	char target[PATH_MAX];
	const ssize_t length = readlinkat(link_fd, "", target, sizeof(target));

	if (length <= 0)
		return length < 0 ? -errno : -ENOENT;
	if (++lookup->symlinks > MOST_SYMLINKS)
		return -ELOOP;

	if (target[0] == '/')
		close_down_to(lookup, 1);
	g_string_prepend_len(lookup->rest, target, length);
	return 0;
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

	if (g_str_equal(name, "..")) {
		close_down_to(lookup, MAX(lookup->depth - 1, 1));
		return 0;
	}

	AUTO_FD fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (S_ISLNK(status.st_mode))
		return follow(lookup, fd);
	if (S_ISDIR(status.st_mode)) {
		if (lookup->depth == DEEPEST_PATH)
			return -ENAMETOOLONG;
		lookup->dirs[lookup->depth++] = fd_move(&fd);
		return 0;
	}
	if (lookup->rest->len > 0)
		return -ENOTDIR;
	if (on_kernel_filesystem(fd))
		return -EBADFD;

	*ret_fd = reopen_regular(fd, dir_fd, name);
	return MIN(*ret_fd, 0);
}

static int resolve(struct path_lookup *lookup)
{
	for (unsigned steps = 0; steps < MOST_STEPS; steps++) {
		const size_t start = strspn(lookup->rest->str, "/");
		const size_t length = strcspn(lookup->rest->str + start, "/");
		g_autofree char *name = g_strndup(lookup->rest->str + start, length);
		int fd = -1;

		if (length == 0)
			return -EISDIR;

		g_string_erase(lookup->rest, 0, (gssize)(start + length));
		const int r = g_str_equal(name, ".") ? 0 : step(lookup, name, &fd);

		if (r < 0 || fd >= 0)
			return r < 0 ? r : fd;
	}
	return -ELOOP;
}

/* The daemon may read every file of the host, and a recording can name any of them. */
static bool may_hold_code(int fd, const char *path)
{
	char magic[SELFMAG];

	if (pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0)
		return true;
	return g_str_has_suffix(path, ".ko.gz") || g_str_has_suffix(path, ".ko.xz") ||
	       g_str_has_suffix(path, ".ko.zst");
}

/* Others may write to these folders, so a link is not followed to whatever it might name. */
static int open_perf_map(const char *folder, int folder_flags, const char *name)
{
	if (!input_is_perf_map_name(name))
		return -ENOENT;

	AUTO_FD folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC | folder_flags);

	return folder_fd < 0 ? -errno : open_regular(folder_fd, name, O_NOFOLLOW);
}

static bool describes_running_kernel(const char *path)
{
	return g_str_equal(path, HOST_KALLSYMS) || g_str_equal(path, HOST_KERNEL_NOTES) ||
	       g_str_equal(path, HOST_KERNEL_RELEASE);
}

int image_root_open(const struct image_root *root, const char *path, size_t *ret_absent_length)
{
	*ret_absent_length = 0;
	if (root->kind == IMAGE_ROOT_VMLINUX || root->kind == IMAGE_ROOT_BINARY)
		return *path ? -ENOTDIR : open_regular(AT_FDCWD, root->path, 0);
	if (root->kind == IMAGE_ROOT_BESIDE)
		return open_perf_map(root->path, 0, path);
	if (root->kind == IMAGE_ROOT_SORTED_MAPS)
		return open_perf_map(root->path, O_NOFOLLOW, path);
	if (root->kind == IMAGE_ROOT_HOST && describes_running_kernel(path))
		return open_regular(AT_FDCWD, path, O_NOFOLLOW);
	if (root->kind == IMAGE_ROOT_HOST &&
	    input_is_perf_map_name(path_within(path, "/tmp") ?: ""))
		return open_perf_map("/tmp", 0, path_within(path, "/tmp"));

	g_autoptr(GString) rest = g_string_new(path);
	struct path_lookup lookup = { .depth = 1, .rest = rest };

	lookup.dirs[0] = open(root->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (lookup.dirs[0] < 0)
		return -errno;

	const int r = resolve(&lookup);

	close_down_to(&lookup, 0);
	if (r == -ENOENT && lookup.symlinks == 0 && rest->len > 0)
		*ret_absent_length = strlen(path) - rest->len;
	if (r >= 0 && root->kind == IMAGE_ROOT_HOST && !may_hold_code(r, path)) {
		close(r);
		return -ENOEXEC;
	}
	return r;
}
