/* The worker's own side: from fork() to its answer. */
#ifndef PERFVET_WORKER_CHILD_H
#define PERFVET_WORKER_CHILD_H

#include "worker/worker.h"

/* `print_fd` takes the place of stdout and stderr. */
_Noreturn void child_main(const struct worker_task *task, pid_t parent, int socket_fd,
			  int print_fd);

#endif
