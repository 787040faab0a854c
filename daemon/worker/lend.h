/*
 * dlopen() insists on opening a path, which a confined worker cannot do. So the filter traps
 * openat(), and a signal handler answers it with a descriptor that the worker already holds.
 */
#ifndef PERFVET_WORKER_LEND_H
#define PERFVET_WORKER_LEND_H

#include <stdbool.h>

/* Whether the handler knows this architecture's registers. */
extern const bool lend_supported;

/* From now on a trapped openat() fails with EACCES. */
void lend_install(void);

/* The next trapped openat() returns `fd` instead, and its caller then owns it. -1 withdraws it. */
void lend_next_open(int fd);

#endif
