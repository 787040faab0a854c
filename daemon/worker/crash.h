/* Lets a crashing worker tell its supervisor whose code it was in. */
#ifndef PERFVET_WORKER_CRASH_H
#define PERFVET_WORKER_CRASH_H

#include <stdbool.h>

void crash_watch(int socket_fd);

/* A crash with this plug-in on the stack is blamed on it. `path` must stay valid. */
void crash_suspect_plugin(const char *path);

/* For the handler of a fault: whether it happened in OpenCSD's own code. */
bool crash_is_in_opencsd(void);

#endif
