/* A worker's limits on time, memory and scratch space, and those that perfvet itself runs under. */
#ifndef PERFVET_WORKER_LIMITS_H
#define PERFVET_WORKER_LIMITS_H

#include "config/settings.h"

/* In a new worker, which has that many threads. */
int limits_apply(const struct worker_limits *limits, unsigned threads);

/* How many threads a worker may have without meeting a limit that one thread would not. */
unsigned limits_most_threads(const struct worker_limits *limits);

/*
 * For the supervisor. Each gives the limit that a worker meets first with its name, such as
 * "2GiB (memory_limit)" or "1GiB (ulimit -v)". Free it.
 */
char *describe_time_limit(const struct worker_limits *limits, bool of_cpu_time);
char *describe_scratch_limit(const struct worker_limits *limits);
char *describe_memory_limit(const struct worker_limits *limits);
char *describe_mapping_limit(void);

#endif
