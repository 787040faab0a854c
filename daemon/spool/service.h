/* The daemon as a whole: start-up, signals, reloading and shutdown. */
#ifndef PERFVET_SPOOL_SERVICE_H
#define PERFVET_SPOOL_SERVICE_H

#include "config/settings.h"

/* Called at the start, and again for each SIGHUP. */
typedef int service_load_fn(const void *argument, struct settings **ret, char **ret_error);

/* Runs until SIGTERM or SIGINT. Takes over the process's signals. */
int service_run(service_load_fn *load, const void *argument, char **ret_error);

#endif
