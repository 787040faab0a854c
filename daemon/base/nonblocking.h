/* Writing to a descriptor that other processes share, and which therefore has to stay blocking. */
#ifndef PERFVET_BASE_NONBLOCKING_H
#define PERFVET_BASE_NONBLOCKING_H

#include <sys/types.h>

/* Writes as much as `fd` takes at once. Returns how much, -EAGAIN if nothing, or another errno. */
ssize_t write_nonblocking(int fd, const char *bytes, size_t size);

#endif
