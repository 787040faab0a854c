#include "spool/fingerprint.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <xxhash.h>

#include "input/input.h"
#include "input/reopen.h"

static enum file_kind kind_of(unsigned mode)
{
	if (S_ISREG(mode))
		return FILE_REGULAR;
	if (S_ISDIR(mode))
		return FILE_FOLDER;
	return S_ISLNK(mode) ? FILE_SYMLINK : FILE_SPECIAL;
}

static uint64_t time_nsec(struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static int take_inode(int dir_fd, const char *name, struct fingerprint *ret)
{
	struct statx st;

	if (statx(dir_fd, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH,
		  STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME | STATX_BTIME, &st) < 0)
		return -errno;

	const bool regular = S_ISREG(st.stx_mode);
	const uint64_t size_bytes = regular ? st.stx_size : 0;
	const uint64_t parts[] = {
		GUINT64_TO_LE(st.stx_ino),
		GUINT64_TO_LE(st.stx_mask & STATX_BTIME ? time_nsec(st.stx_btime) : 0),
		GUINT64_TO_LE(size_bytes),
		GUINT64_TO_LE(regular ? time_nsec(st.stx_mtime) : 0),
	};
	*ret = (struct fingerprint){ kind_of(st.stx_mode), XXH64(parts, sizeof(parts), 0),
				     size_bytes };
	return 0;
}

/* Hidden names count too, so that a directory is not quiet while rsync fills it. */
static void add_contents(int parent_fd, const char *name, unsigned levels, struct fingerprint *sum)
{
	g_autoptr(DIR) dir = list_subfolder(parent_fd, name);

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		const char *child = entry->d_name;
		struct fingerprint part = { 0 };

		if (strcmp(child, ".") == 0 || strcmp(child, "..") == 0 ||
		    take_inode(dirfd(dir), child, &part) < 0)
			continue;
		if (part.kind == FILE_FOLDER && levels > 1)
			add_contents(dirfd(dir), child, levels - 1, &part);
		sum->stamp += XXH64(child, strlen(child), part.stamp);
		sum->size_bytes += part.size_bytes;
	}
}

int fingerprint_take(int dir_fd, const char *name, struct fingerprint *ret)
{
	const int r = take_inode(dir_fd, name, ret);

	if (r == 0 && ret->kind == FILE_FOLDER && input_is_directory_recording(dir_fd, name)) {
		ret->kind = FILE_DIRECTORY_RECORDING;
		add_contents(dir_fd, name, 2, ret);
	}
	return r;
}

uint64_t fingerprint_stamp_of(int fd)
{
	struct fingerprint file = { 0 };

	return fd >= 0 && take_inode(fd, "", &file) == 0 ? file.stamp : 0;
}

bool fingerprint_is_gone(const struct settings *settings, const char *path, uint64_t stamp)
{
	AUTO_SPOOL_ITEM(item);
	struct fingerprint now = { 0 };

	int r = spool_item_open(settings, path, &item);
	if (r == 0)
		r = fingerprint_take(item.folder_fd, item.name, &now);
	return r < 0 ? r == -ENOENT : now.stamp != stamp;
}

struct fingerprint fingerprint_archive(int dir_fd, const char *recording_name)
{
	g_autofree char *name = input_find_archive(dir_fd, recording_name);
	struct fingerprint found = { 0 };

	if (!name || take_inode(dir_fd, name, &found) < 0 || found.kind != FILE_REGULAR)
		return (struct fingerprint){ 0 };
	return found;
}

bool file_has_writer(int read_only_fd)
{
	struct statfs fs;

	if (fcntl(read_only_fd, F_SETLEASE, F_RDLCK) == 0) {
		(void)fcntl(read_only_fd, F_SETLEASE, F_UNLCK);
		return false;
	}
	if (errno != EAGAIN || fstatfs(read_only_fd, &fs) < 0)
		return false;

	/* These refuse a lease whenever the server has not delegated the file. */
	const uint32_t type = (uint32_t)fs.f_type;
	return type != NFS_SUPER_MAGIC && type != CIFS_SUPER_MAGIC && type != SMB2_SUPER_MAGIC;
}
