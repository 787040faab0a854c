/* Tells files, and versions of one file, apart without reading them. */
#ifndef PERFVET_SPOOL_FINGERPRINT_H
#define PERFVET_SPOOL_FINGERPRINT_H

#include "spool/item.h"

enum file_kind {
	FILE_REGULAR,
	FILE_DIRECTORY_RECORDING,
	FILE_FOLDER,
	FILE_SYMLINK,
	FILE_SPECIAL,
};

struct fingerprint {
	enum file_kind kind;
	/*
	 * A hash of inode number, birth time, size and modification time: a rename keeps it, and a
	 * copy has another even on a reused inode. Device numbers can change at a reboot, so they
	 * are left out. Ledgers store it, so a new formula means judging everything again.
	 */
	uint64_t stamp;
	uint64_t size_bytes;
};

int fingerprint_take(int dir_fd, const char *name, struct fingerprint *ret);

/* The stamp of an open regular file; 0 if `fd` is negative. */
uint64_t fingerprint_stamp_of(int fd);

/* Whether `path` is now something other than `stamp`. False if that cannot be found out. */
bool fingerprint_is_gone(const struct settings *settings, const char *path, uint64_t stamp);

/* Of the `perf archive` tarball beside a recording; all 0 if there is none. */
struct fingerprint fingerprint_archive(int dir_fd, const char *recording_name);

/*
 * Whether a process on this machine is known to have the regular file open for writing. Asking
 * takes ownership of the file or CAP_LEASE, and the caller must ignore SIGIO.
 */
bool file_has_writer(int read_only_fd);

#endif
