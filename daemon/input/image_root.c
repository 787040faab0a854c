#include "input/image_root.h"

#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "input/input.h"
#include "input/live_host.h"
#include "input/path_lookup.h"

/* The daemon may read every file of the host, and a recording can name any of them. */
static bool may_hold_code(int fd, const char *path)
{
	return file_has_elf_magic(fd) > 0 || g_str_has_suffix(path, ".ko.gz") ||
	       g_str_has_suffix(path, ".ko.xz") || g_str_has_suffix(path, ".ko.zst");
}

/*
 * The way to NAME.maps counts as open only while the user's own NAME lies there, since the path can
 * be made to lead elsewhere. One that the daemon has made admits the uploaders' group, which no
 * database need list.
 */
static int open_maps_folder(const struct reader_rights *rights, const char *path)
{
	g_autofree char *parent_path = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *recording_name =
		g_strndup(name, (size_t)((strrchr(name, '.') ?: name) - name));
	AUTO_FD parent_fd = open(parent_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat parent, recording, maps;

	if (fstat(parent_fd, &parent) < 0 ||
	    fstatat(parent_fd, recording_name, &recording, AT_SYMLINK_NOFOLLOW) < 0 ||
	    recording.st_uid != rights->uid)
		return reader_rights_open(rights, AT_FDCWD, path, O_DIRECTORY | O_NOFOLLOW);

	AUTO_FD fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &maps) < 0)
		return -errno;
	if (maps.st_uid == geteuid() && maps.st_gid == parent.st_gid && maps.st_mode & S_IXGRP)
		return fd_move(&fd);
	return reader_rights_allow(rights, fd) ? fd_move(&fd) : -EACCES;
}

static int open_folder(const struct image_root *image_root, const struct reader_rights *rights)
{
	if (image_root->kind == IMAGE_ROOT_SORTED_MAPS)
		return open_maps_folder(rights, image_root->path);

	/* The owner got to the recording's folder. The daemon looks again at maps from there. */
	return reader_rights_open(image_root->kind == IMAGE_ROOT_BESIDE ? &READER_RIGHTS_UNLIMITED
									: rights,
				  AT_FDCWD, image_root->path, O_DIRECTORY);
}

/* Others may write to these folders, so a link is not followed to whatever it might name. */
static int open_perf_map(const struct image_root *image_root, const struct reader_rights *rights,
			 const char *name)
{
	if (!input_is_perf_map_name(name) &&
	    !(image_root->kind == IMAGE_ROOT_SORTED_MAPS && g_str_equal(name, MANIFEST_NAME)))
		return -ENOENT;

	AUTO_FD folder_fd = open_folder(image_root, rights);

	return folder_fd < 0 ? folder_fd : reader_rights_open(rights, folder_fd, name, O_NOFOLLOW);
}

static bool describes_running_kernel(const char *path)
{
	return g_str_equal(path, HOST_KALLSYMS) || g_str_equal(path, HOST_KERNEL_NOTES) ||
	       g_str_equal(path, HOST_KERNEL_RELEASE);
}

static bool sysctl_is_at_most(const char *path, long most)
{
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) && strtol(text, NULL, 10) <= most;
}

/* Everyone may open /proc/kallsyms, but see kallsyms_show_value() in the kernel. */
static bool kernel_addresses_are_public(void)
{
	return sysctl_is_at_most("/proc/sys/kernel/kptr_restrict", 0) &&
	       sysctl_is_at_most("/proc/sys/kernel/perf_event_paranoid", 1);
}

static int open_kernel_file(const struct reader_rights *rights, const char *path)
{
	if (g_str_equal(path, HOST_KALLSYMS) && !reader_rights_are_unlimited(rights) &&
	    rights->uid != geteuid() && !kernel_addresses_are_public())
		return -EACCES;
	return reader_rights_open(rights, AT_FDCWD, path, O_NOFOLLOW);
}

bool image_root_is_closed(const struct image_root *image_root, const struct reader_rights *rights)
{
	AUTO_FD fd = open_folder(image_root, rights);

	return fd == -EACCES;
}

int image_root_open(const struct image_root *image_root, const struct reader_rights *rights,
		    const char *path, size_t *ret_absent_length)
{
	*ret_absent_length = 0;
	if (image_root->kind == IMAGE_ROOT_LIVE)
		return live_host_open(path);
	if (image_root->kind == IMAGE_ROOT_VMLINUX || image_root->kind == IMAGE_ROOT_BINARY)
		return *path ? -ENOTDIR : reader_rights_open(rights, AT_FDCWD, image_root->path, 0);
	if (image_root->kind == IMAGE_ROOT_BESIDE || image_root->kind == IMAGE_ROOT_SORTED_MAPS)
		return open_perf_map(image_root, rights, path);
	if (image_root->kind == IMAGE_ROOT_HOST && describes_running_kernel(path))
		return open_kernel_file(rights, path);
	if (image_root->kind == IMAGE_ROOT_HOST &&
	    input_is_perf_map_name(path_within(path, "/tmp") ?: ""))
		return open_perf_map(&(struct image_root){ IMAGE_ROOT_HOST, "/tmp" }, rights,
				     path_within(path, "/tmp"));

	AUTO_FD root_fd = open_folder(image_root, rights);

	if (root_fd < 0)
		return root_fd;

	const int r = path_lookup_open_in_root(rights, root_fd, path, ret_absent_length);

	if (r >= 0 && image_root->kind == IMAGE_ROOT_HOST && !may_hold_code(r, path)) {
		close(r);
		return -ENOEXEC;
	}
	return r;
}
