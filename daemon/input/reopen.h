/* Opening by name can block, or act on a device. These look first, and open only regular files. */
#ifndef PERFVET_INPUT_REOPEN_H
#define PERFVET_INPUT_REOPEN_H

/*
 * Opens for reading, with an offset of its own, the regular file that `fd` refers to, such as one
 * found with O_PATH as `name` in `dir_fd`. Returns a descriptor, -EISDIR, -EBADFD for any other
 * kind of file, or another negative errno.
 */
int reopen_regular(int fd, int dir_fd, const char *name);

/* The same by name. `flags` is 0 or O_NOFOLLOW. */
int open_regular(int dir_fd, const char *name, int flags);

/* strerror() for what they return. */
const char *open_regular_error(int negative_errno);

#endif
