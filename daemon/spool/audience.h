/*
 * Keeps what the daemon makes from being open to more people than its source. The daemon cannot
 * give files away, so the source's owner and group become entries in a POSIX ACL. Where there are
 * no ACLs, they do without.
 */
#ifndef PERFVET_SPOOL_AUDIENCE_H
#define PERFVET_SPOOL_AUDIENCE_H

#include <sys/types.h>

/*
 * Opens a new, private file or folder to those whom the source is open to, as far as the bits for
 * group and others in `most` go. `source_fd` may be O_PATH.
 */
int audience_copy(int source_fd, int fd, mode_t most);

/* Shuts out whoever the source does, and lets nobody in. -EPERM if it is not ours to change. */
int audience_narrow(int source_fd, int fd);

#endif
