/* Opening by name can block, or act on a device. These look first, and open only regular files. */
#ifndef PERFVET_INPUT_REOPEN_H
#define PERFVET_INPUT_REOPEN_H

#include <dirent.h>
#include <glib.h>

/*
 * Opens for reading, with an offset of its own, the regular file that `fd` refers to, such as one
 * found with O_PATH as `name` in `dir_fd`. Returns a descriptor, -EISDIR, -EBADFD for any other
 * kind of file, or another negative errno.
 */
int reopen_regular(int fd, int dir_fd, const char *name);

/* The same by name. `flags` is 0 or O_NOFOLLOW. */
int open_regular(int dir_fd, const char *name, int flags);

/* Opens a folder for reading, but not through a link at the end of `name`. */
int open_subfolder(int parent_fd, const char *name);

/* The same, to be listed; NULL and errno on failure. */
DIR *list_subfolder(int parent_fd, const char *name);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* strerror() for what the first two return. */
const char *open_regular_error(int negative_errno);

#endif
