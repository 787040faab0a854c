#include "input/live_host.h"

#include <fcntl.h>
#include <glib.h>
#include <link.h>
#include <pwd.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/path.h"
#include "binary/image_roots.h"
#include "input/input.h"
#include "input/path_lookup.h"
#include "input/reopen.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

static bool consists_of(const char *text, const char *characters)
{
	return text && *text && !text[strspn(text, characters)];
}

static int memory_file(const void *bytes, size_t size)
{
	AUTO_FD fd = memfd_create("live", MFD_CLOEXEC);
	const int r = fd < 0 ? -errno : write_fully_at(fd, 0, bytes, size);

	return r < 0 ? r : fd_move(&fd);
}

/* The kernel gives every process of one ABI the same. Its section headers come last. */
static int open_vdso(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -ENOENT;
	return memory_file(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

static int list_kubelet_links(void)
{
	g_autoptr(GDir) dir = g_dir_open("/var/log/containers", 0, NULL);
	g_autoptr(GString) names = g_string_new(NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		g_string_append_printf(names, "%s\n", name);
	return memory_file(names->str, names->len);
}

static int open_docker_state(const char *id)
{
	g_autofree char *path = g_strdup_printf("/var/lib/docker/containers/%s/config.v2.json", id);

	return consists_of(id, HEX_DIGITS) ? open_regular(AT_FDCWD, path, O_NOFOLLOW) : -ENOENT;
}

/* A user controls her own storage, so it is read with her rights. */
static int open_podman_state(const char *request)
{
	static const char *const drivers[] = { "overlay", "vfs", "btrfs", "zfs" };
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };
	char *rest;
	const struct reader_rights rights = { (uid_t)g_ascii_strtoull(request, &rest, 10) };
	const uint64_t index = *rest ? g_ascii_strtoull(rest + 1, NULL, 10) : UINT64_MAX;
	const struct passwd *user = rights.uid ? getpwuid(rights.uid) : NULL;

	if (index >= G_N_ELEMENTS(drivers) * G_N_ELEMENTS(lists) || (rights.uid && !user))
		return -ERANGE;

	g_autofree char *path = g_strdup_printf(
		"%s/%s/containers/storage/%s-containers/%s", user ? user->pw_dir : "/var",
		user ? ".local/share" : "lib", drivers[index / G_N_ELEMENTS(lists)],
		lists[index % G_N_ELEMENTS(lists)]);
	AUTO_FD filesystem_fd = open("/", O_PATH | O_CLOEXEC);
	size_t absent_length;

	return path_lookup_open_in_root(&rights, filesystem_fd, path, &absent_length);
}

/* Takes over the descriptor. A recording can name any file, and collect runs as the superuser. */
static int only_elf(int fd)
{
	if (fd < 0 || file_has_elf_magic(fd) > 0)
		return fd;
	close(fd);
	return -ENOEXEC;
}

/* Nothing in a map's bytes says that it is one, so no link may lead to it. */
static int open_perf_map(int filesystem_fd, const char *name)
{
	AUTO_FD tmp_fd =
		openat(filesystem_fd, "tmp", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return tmp_fd < 0 ? -errno : open_regular(tmp_fd, name, O_NOFOLLOW);
}

/* In a chroot, the kernel records paths from there, but perf copies ours from /proc/PID/maps. */
static const char *as_seen_by(int process_fd, const char *path)
{
	char chroot_dir[PATH_MAX] = "";

	if (readlinkat(process_fd, "root", chroot_dir, sizeof(chroot_dir) - 1) <= 1)
		return path;
	return path_within(path, chroot_dir + strlen("/")) ?: path;
}

static int open_in_filesystem(int process_fd, const char *path)
{
	AUTO_FD filesystem_fd = openat(process_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *in_tmp = path_within(path, "tmp");

	if (filesystem_fd < 0)
		return -errno;
	if (in_tmp && input_is_perf_map_name(in_tmp))
		return open_perf_map(filesystem_fd, in_tmp);
	return only_elf(path_lookup_open_within(filesystem_fd, as_seen_by(process_fd, path), 0));
}

static int open_of_process(const char *pid, const char *name)
{
	static const char *const descriptions[] = { "stat", "status", "maps", NULL };
	g_autofree char *folder = g_strconcat("/proc/", pid, NULL);
	AUTO_FD process_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (process_fd < 0)
		return -errno;
	if (g_strv_contains(descriptions, name))
		return open_regular(process_fd, name, O_NOFOLLOW);
	if (g_str_equal(name, "exe") || consists_of(path_within(name, "map_files"), HEX_DIGITS "-"))
		return only_elf(open_regular(process_fd, name, 0));
	if (path_within(name, "root"))
		return open_in_filesystem(process_fd, path_within(name, "root"));
	return -ENOENT;
}

int live_host_open(const char *name)
{
	static const char *const kernel_files[][2] = {
		{ "kallsyms", HOST_KALLSYMS },
		{ "notes", HOST_KERNEL_NOTES },
		{ "release", HOST_KERNEL_RELEASE },
	};
	g_autofree char *first = g_strndup(name, strcspn(name, "/"));
	const char *rest = path_within(name, first) ?: "";

	for (size_t i = 0; i < G_N_ELEMENTS(kernel_files); i++)
		if (g_str_equal(name, kernel_files[i][0]))
			return open_regular(AT_FDCWD, kernel_files[i][1], O_NOFOLLOW);
	if (g_str_equal(name, "vdso"))
		return open_vdso();
	if (g_str_equal(name, "kubelet"))
		return list_kubelet_links();
	if (g_str_equal(first, "docker"))
		return open_docker_state(rest);
	if (g_str_equal(first, "podman"))
		return open_podman_state(rest);
	if (g_str_equal(first, "self") || consists_of(first, DIGITS))
		return open_of_process(first, rest);
	return -ENOENT;
}
