/* Repairs one recording in a worker. */
#ifndef PERFVET_WORKER_REPAIR_TASK_H
#define PERFVET_WORKER_REPAIR_TASK_H

#include "config/policy.h"
#include "input/input.h"
#include "repair/log.h"
#include "worker/worker.h"

struct repair_request {
	struct worker_limits limits;
	const struct policy *policy;
	const struct input *input;
	const int *output_fds; /* as in struct repair_job */
	const sigset_t *interruptions; /* as in struct worker_task */
};

/* Runs to the end. Never NULL; the log has an error unless the outputs are complete. */
struct repair_log *repair_in_worker(const struct repair_request *request);

#endif
