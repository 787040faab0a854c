/* Writes a file so that no reader ever sees part of it. */
#ifndef PERFVET_BASE_REPLACE_H
#define PERFVET_BASE_REPLACE_H

#include <sys/types.h>

/* The file gets `mode` whatever the umask. No symlink is followed, and nothing is synced. */
int file_replace(int dir_fd, const char *name, const char *text, mode_t mode);

/* The same in steps. This opens a private, hidden file for writing. */
int replace_begin(int dir_fd, const char *name);

/* Gives that file its name if `status` is 0, and otherwise removes it. Returns the outcome. */
int replace_end(int dir_fd, const char *name, int status);

#endif
