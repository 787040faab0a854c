/*
 * dlopen() insists on opening a path, which a confined worker cannot do. So the filter traps
 * openat(), and a signal handler answers it with a descriptor that the worker already holds.
 */
#ifndef PERFVET_WORKER_OPENAT_TRAP_H
#define PERFVET_WORKER_OPENAT_TRAP_H

#include <stdbool.h>

/* Whether the handler knows this architecture's registers. */
extern const bool openat_trap_supported;

/* From now on a trapped openat() fails with EACCES. */
void openat_trap_install(void);

/* The next trapped openat() returns `fd` instead, and its caller then owns it. -1 withdraws it. */
void openat_trap_answer_with(int fd);

#endif
