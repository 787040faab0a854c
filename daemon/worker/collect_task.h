/* Finds, in a worker, what a recording needs from the running host. */
#ifndef PERFVET_WORKER_COLLECT_TASK_H
#define PERFVET_WORKER_COLLECT_TASK_H

#include "collect/plan.h"
#include "config/settings.h"
#include "input/input.h"

/* Runs to the end. Never NULL. Each item's id is fit to be part of a file's name. */
struct plan *collect_plan_in_worker(const struct input *input, const char *maps_folder,
				    const char *cache, const struct worker_limits *limits);

#endif
