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
#include "input/reopen.h"

#define MOST_SYMLINKS 40
#define DEEPEST_PATH 128
#define MOST_STEPS 1024

/* This is openat2(RESOLVE_IN_ROOT), which systemd's RestrictSUIDSGID= takes away. */
struct walk {
	int dirs[DEEPEST_PATH]; /* dirs[0] is the root; ".." pops, and so cannot leave it */
	size_t depth;
	unsigned symlinks;
	GString *rest;
};

static void walk_up(struct walk *walk, size_t depth)
{
	while (walk->depth > depth)
		close(walk->dirs[--walk->depth]);
}

static int follow(struct walk *walk, int link_fd)
{
	char target[PATH_MAX];
	const ssize_t length = readlinkat(link_fd, "", target, sizeof(target));

	if (length <= 0)
		return length < 0 ? -errno : -ENOENT;
	if (++walk->symlinks > MOST_SYMLINKS)
		return -ELOOP;

	if (target[0] == '/')
		walk_up(walk, 1);
	g_string_prepend_len(walk->rest, target, length);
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
static int step(struct walk *walk, const char *name, int *ret_fd)
{
	const int dir_fd = walk->dirs[walk->depth - 1];
	struct stat status;

	if (g_str_equal(name, "..")) {
		walk_up(walk, MAX(walk->depth - 1, 1));
		return 0;
	}

	AUTO_FD fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (S_ISLNK(status.st_mode))
		return follow(walk, fd);
	if (S_ISDIR(status.st_mode)) {
		if (walk->depth == DEEPEST_PATH)
			return -ENAMETOOLONG;
		walk->dirs[walk->depth++] = fd_move(&fd);
		return 0;
	}
	if (walk->rest->len > 0)
		return -ENOTDIR;
	if (on_kernel_filesystem(fd))
		return -EBADFD;

	*ret_fd = reopen_regular(fd, dir_fd, name);
	return MIN(*ret_fd, 0);
}

static int resolve(struct walk *walk)
{
	for (unsigned steps = 0; steps < MOST_STEPS; steps++) {
		const size_t start = strspn(walk->rest->str, "/");
		const size_t length = strcspn(walk->rest->str + start, "/");
		g_autofree char *name = g_strndup(walk->rest->str + start, length);
		int fd = -1;

		if (length == 0)
			return -EISDIR;

		g_string_erase(walk->rest, 0, (gssize)(start + length));
		const int r = g_str_equal(name, ".") ? 0 : step(walk, name, &fd);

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

int image_root_open(const struct image_root *root, const char *path)
{
	if (root->kind == IMAGE_ROOT_VMLINUX)
		return *path ? -ENOTDIR : open_regular(AT_FDCWD, root->path, 0);

	g_autoptr(GString) rest = g_string_new(path);
	struct walk walk = { .depth = 1, .rest = rest };

	walk.dirs[0] = open(root->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (walk.dirs[0] < 0)
		return -errno;

	const int r = resolve(&walk);

	walk_up(&walk, 0);
	if (r >= 0 && root->kind == IMAGE_ROOT_HOST && !may_hold_code(r, path)) {
		close(r);
		return -ENOEXEC;
	}
	return r;
}
