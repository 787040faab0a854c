/* Inspects one ELF file in a worker. */
#ifndef PERFVET_WORKER_INSPECT_TASK_H
#define PERFVET_WORKER_INSPECT_TASK_H

#include "config/registry.h"
#include "inspect/inspector.h"
#include "worker/worker.h"

/* The caller adds the sandbox, limits, roots and callbacks. The job needs no roots or scratch. */
struct worker_task inspect_task(const struct inspect_job *job);

/* Fills `inspection`. Never NULL: unless the worker answered sensibly, it is RESULT_FAILED. */
struct result *inspect_task_result(const struct worker_report *report,
				   const struct registry *registry, struct inspection *inspection);

#endif
