/* Lists the builds in a `perf archive` tarball, in a worker. */
#ifndef PERFVET_WORKER_ARCHIVE_TASK_H
#define PERFVET_WORKER_ARCHIVE_TASK_H

#include "worker/worker.h"

/*
 * A task for worker_start(), to which the caller adds the sandbox, the limits and the callback.
 * `archive_fd` is borrowed until the worker has started.
 */
struct worker_task archive_task(const int *archive_fd);

/*
 * The build-ids in the report as a JSON array, padded as by image_archive_list(). It is empty if
 * the archive is damaged or past a limit, and NULL if the machine ran short and another try may do
 * better. Free it.
 */
char *archive_task_builds(const struct worker_report *report);

#endif
