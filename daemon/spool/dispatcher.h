/* Starts an attempt, or an archive's listing, on each file that is due, as workers come free. */
#ifndef PERFVET_SPOOL_DISPATCHER_H
#define PERFVET_SPOOL_DISPATCHER_H

#include "spool/context.h"

struct dispatcher;

/* It looks at the queue after every event, so nobody has to wake it. */
int dispatcher_new(struct context *context, struct dispatcher **ret);

/* Kills the workers. Their files are tried again at the next start. */
void dispatcher_free(struct dispatcher *dispatcher);

unsigned dispatcher_running(const struct dispatcher *dispatcher);

#endif
