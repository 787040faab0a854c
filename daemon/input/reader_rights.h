/*
 * The daemon can read every file, but judges a recording only with those that its owner could read.
 * Having the kernel decide would take CAP_SETUID, which is as good as root, so its rules for modes
 * and POSIX ACLs are applied here.
 */
#ifndef PERFVET_INPUT_READER_RIGHTS_H
#define PERFVET_INPUT_READER_RIGHTS_H

#include <stdbool.h>
#include <sys/stat.h>

/*
 * A user, with the groups that the user database gives. Those are looked up only where they decide.
 * A user who has no entry there is allowed what would be allowed whatever the groups are.
 */
struct reader_rights {
	uid_t uid;
};

/* Adds no limit to those that the kernel puts on this process. Root's recordings have these. */
#define READER_RIGHTS_UNLIMITED ((struct reader_rights){ 0 })

struct reader_rights reader_rights_of_owner(const struct stat *recording);

bool reader_rights_are_unlimited(const struct reader_rights *rights);

/*
 * Whether the user may read the file, or search the folder, that `fd` is open on. O_PATH will do.
 * It says nothing of the way there, for which see reader_rights_open().
 */
bool reader_rights_allow(const struct reader_rights *rights, int fd);

/*
 * Like open_regular(), but -EACCES unless the user may read the file and search each folder on the
 * way, also where links lead. `dir_fd` itself counts as searchable, so pass the recording's folder
 * for what lies beside it. The error never depends on what a closed folder holds. `flags` may have
 * O_NOFOLLOW, and O_DIRECTORY to get an O_PATH descriptor of a folder instead.
 */
int reader_rights_open(const struct reader_rights *rights, int dir_fd, const char *path, int flags);

#endif
