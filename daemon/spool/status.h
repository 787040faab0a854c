/* Tells systemd and Prometheus how the daemon is doing. */
#ifndef PERFVET_SPOOL_STATUS_H
#define PERFVET_SPOOL_STATUS_H

#include "spool/context.h"

/* Starts zeroed. */
struct status {
	char *line; /* the last STATUS= */
	bool metrics_failing;
};

void status_done(struct status *status);

/* Sends and writes only what has changed. `running` is the number of workers. */
void status_publish(struct status *status, struct context *context, unsigned running);

#endif
