/* A pass over the ledger after a scan. It drops the rows of vanished files and counts the rest. */
#ifndef PERFVET_SPOOL_LEDGER_SWEEP_H
#define PERFVET_SPOOL_LEDGER_SWEEP_H

#include "spool/context.h"
#include "spool/scan_cache.h"

struct sweep;

/* It must not outlive the present settings. */
struct sweep *sweep_new(struct context *context);
void sweep_free(struct sweep *sweep);

/* Does a few milliseconds' work. False when the sweep is over. */
bool sweep_step(struct sweep *sweep, const struct scan_cache *cache);

#endif
