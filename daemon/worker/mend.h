/* Repairs one recording in a worker. */
#ifndef PERFVET_WORKER_MEND_H
#define PERFVET_WORKER_MEND_H

#include "repair/log.h"
#include "worker/input.h"
#include "worker/worker.h"

struct mend_request {
	struct worker_limits limits;
	const struct input *input;
	const int *output_fds; /* as in struct repair_job */
	const sigset_t *interruptions; /* as in worker_call_unless() */
};

/* Runs to the end. Never NULL; the log has an error unless the outputs are complete. */
struct repair_log *mend_in_worker(const struct mend_request *request);

#endif
