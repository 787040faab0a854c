#include "input/image_root.h"

#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "input/input.h"
#include "input/path_lookup.h"
#include "input/reopen.h"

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

	AUTO_FD root_fd = open(root->path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root_fd < 0)
		return -errno;

	const int r = path_lookup_open_in_root(&READER_RIGHTS_UNLIMITED, root_fd, path,
					       ret_absent_length);

	if (r >= 0 && root->kind == IMAGE_ROOT_HOST && !may_hold_code(r, path)) {
		close(r);
		return -ENOEXEC;
	}
	return r;
}
