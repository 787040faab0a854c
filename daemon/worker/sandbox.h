/* What confines a worker. It is built once, and serves any number of them. */
#ifndef PERFVET_WORKER_SANDBOX_H
#define PERFVET_WORKER_SANDBOX_H

#include "config/settings.h"

struct sandbox;

/* Also blocks SIGCHLD in the calling process, as sd-event needs in order to watch children. */
int sandbox_new(struct sandbox **ret, char **ret_error);
void sandbox_free(struct sandbox *sandbox);
DEFINE_AUTO(sandbox)

/* In a new child: sets the limits, drops all capabilities and loads the filter, for good. */
int sandbox_enter(const struct sandbox *sandbox, const struct worker_limits *limits,
		  unsigned threads, char **ret_error);

/* Capabilities and filters belong to a thread, so each further one has to do this first. */
int sandbox_confine_thread(const struct sandbox *sandbox, char **ret_error);

#endif
