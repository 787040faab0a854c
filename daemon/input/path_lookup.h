/* Resolves a path one name at a time, to stay within a root and within a user's rights. */
#ifndef PERFVET_INPUT_PATH_LOOKUP_H
#define PERFVET_INPUT_PATH_LOOKUP_H

#include <stddef.h>

#include "input/reader_rights.h"

/* Does the work of reader_rights_open(). */
int path_lookup_open(const struct reader_rights *rights, int dir_fd, const char *path, int flags);

/*
 * Opens a regular file as if `root_fd` were /, for ".." and symlinks too. Refuses the kernel's own
 * filesystems (-EBADFD). If a folder on the way does not exist, sets the length of its path.
 */
int path_lookup_open_in_root(const struct reader_rights *rights, int root_fd, const char *path,
			     size_t *ret_absent_length);

/* The same with this process's rights. With O_DIRECTORY in `flags`, it finds a folder instead. */
int path_lookup_open_within(int root_fd, const char *path, int flags);

#endif
