/* Tells systemd and Prometheus how the daemon is doing. */
#ifndef PERFVET_SPOOL_HEALTH_H
#define PERFVET_SPOOL_HEALTH_H

#include "spool/context.h"

/* Starts zeroed. */
struct health {
	char *line; /* the last STATUS= */
	bool metrics_failing;
};

void health_done(struct health *health);

/* Sends and writes only what has changed. `running` is the number of workers. */
void health_publish(struct health *health, struct context *context, unsigned running);

#endif
