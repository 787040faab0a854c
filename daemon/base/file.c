#include "base/file.h"

#include <elf.h>
#include <errno.h>
#include <glib.h>
#include <unistd.h>

bool file_exists(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0;
}

bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

int file_has_elf_magic(int fd)
{
	char magic[SELFMAG] = "";

	return pread(fd, magic, SELFMAG, 0) < 0 ? -errno : memcmp(magic, ELFMAG, SELFMAG) == 0;
}

char *fd_link(int fd)
{
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

int write_fully_at(int fd, uint64_t offset, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t put = TEMP_FAILURE_RETRY(pwrite(fd, (const uint8_t *)bytes + done,
							      size - done, (off_t)(offset + done)));

		if (put < 0)
			return -errno;
		done += (size_t)put;
	}
	return 0;
}

/* sendfile() refuses /proc/kallsyms. */
int64_t file_copy(int source_fd, int fd, int64_t most_bytes)
{
	char buffer[1 << 16];
	int64_t done = 0;
	ssize_t got;

	while ((got = pread(source_fd, buffer, MIN((size_t)(most_bytes - done), sizeof(buffer)),
			    done)) > 0) {
		const int r = write_fully_at(fd, (uint64_t)done, buffer, (size_t)got);

		if (r < 0)
			return r;
		done += got;
	}
	return got < 0 ? -errno : done;
}
