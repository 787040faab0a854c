/* A pass over the ledger after a scan: it prunes the rows of vanished files and takes a census. */
#ifndef PERFVET_SPOOL_SWEEP_H
#define PERFVET_SPOOL_SWEEP_H

#include "spool/context.h"
#include "spool/finished.h"

struct sweep;

struct sweep *sweep_new(struct context *context);
void sweep_free(struct sweep *sweep);

/* Does a few milliseconds' work. False when the sweep is over. */
bool sweep_step(struct sweep *sweep, const struct finished *finished);

#endif
