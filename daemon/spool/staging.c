#include "spool/staging.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/replace.h"
#include "input/reopen.h"
#include "spool/audience.h"
#include "spool/fingerprint.h"

/* The sticky bit does nothing here, but tells it from the daemon's other private folders. */
#define STAGING_MODE (S_ISVTX | S_IRWXU)
#define ENDING_LIMIT 32
#define LONGEST_CHARACTER_BYTES 4

/* A cut name ends between two characters, if it is UTF-8. */
char *tagged_name(const char *name, uint64_t tag)
{
	const char *mark = g_strrstr(name, ".data");
	const char *ending = mark && strlen(mark) <= ENDING_LIMIT ? mark : "";
	size_t stem_length = MIN(strlen(name) - strlen(ending), NAME_LIMIT - ENDING_LIMIT);

	for (int i = 1; i < LONGEST_CHARACTER_BYTES && stem_length > 0 &&
			((unsigned char)name[stem_length] & 0xc0) == 0x80;
	     i++)
		stem_length--;
	return g_strdup_printf("%.*s.%08x%s", (int)stem_length, name, (uint32_t)tag, ending);
}

int move_no_replace(int from_fd, const char *old_name, int to_fd, const char *new_name)
{
	if (renameat2(from_fd, old_name, to_fd, new_name, RENAME_NOREPLACE) == 0)
		return 0;
	if (errno != EINVAL)
		return -errno;

	/* NFS lacks the flag. */
	if (folder_has(to_fd, new_name))
		return -EEXIST;
	return renameat(from_fd, old_name, to_fd, new_name) < 0 ? -errno : 0;
}

/* An uploader could have given the name to any folder, such as another's private one. */
static int open_staging(int folder_fd)
{
	AUTO_FD fd = open_subfolder(folder_fd, STAGING_FOLDER);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	return status.st_uid == geteuid() && (status.st_mode & 01777) == STAGING_MODE ? fd_move(&fd)
										      : -EPERM;
}

int staging_take(const struct spool_item *item, uint64_t stamp)
{
	struct fingerprint file = { 0 };

	/* This first look only spares another's file the trip. */
	if (fingerprint_take(item->folder_fd, item->name, &file) == -ENOENT || file.stamp != stamp)
		return -ESTALE;
	if (mkdirat(item->folder_fd, STAGING_FOLDER, STAGING_MODE) < 0 && errno != EEXIST)
		return -errno;

	AUTO_FD fd = open_staging(item->folder_fd);
	if (fd < 0)
		return fd;

	const int r = move_no_replace(item->folder_fd, item->name, fd, item->name)
			      ?: fingerprint_take(fd, item->name, &file);
	if (r < 0)
		return r == -ENOENT ? -ESTALE : r;
	return file.stamp == stamp ? fd_move(&fd) : -ESTALE;
}

void staging_put_back(int folder_fd)
{
	AUTO_FD fd = open_staging(folder_fd);
	g_autoptr(DIR) dir = fd < 0 ? NULL : list_subfolder(fd, ".");

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		const char *name = entry->d_name;

		if (name[0] == '.' || move_no_replace(fd, name, folder_fd, name) != -EEXIST)
			continue;

		g_autofree char *tagged = tagged_name(name, g_random_int());

		(void)move_no_replace(fd, name, folder_fd, tagged);
	}
	(void)unlinkat(folder_fd, STAGING_FOLDER, AT_REMOVEDIR);
}

int staging_copy(int source_fd, int folder_fd, const char *name)
{
	AUTO_FD fd = replace_begin(folder_fd, name);

	if (fd < 0)
		return fd;

	const int64_t r = file_copy(source_fd, fd, INT64_MAX);

	return replace_end(folder_fd, name, r < 0 ? (int)r : audience_copy(source_fd, fd, 0644));
}
