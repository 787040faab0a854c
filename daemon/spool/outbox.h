/* Takes verdicts from the ledger to the sink, and drops them only once they have arrived. */
#ifndef PERFVET_SPOOL_OUTBOX_H
#define PERFVET_SPOOL_OUTBOX_H

#include <json.h>

#include "spool/context.h"

/* `sink` is not SINK_AUTO. */
int outbox_new(struct context *context, enum sink sink, struct outbox **ret);

/* Waits briefly for journald to confirm what it has been sent, so that a restart repeats none. */
void outbox_free(struct outbox *outbox);

/* The ledger has another verdict. */
void outbox_wake(struct outbox *outbox);

/* The ledger's fault is over. `rebuilt` says that it is a new one. */
void outbox_resume(struct outbox *outbox, bool rebuilt);

/* Whether verdicts are waiting because the sink fails. */
bool outbox_is_stalled(const struct outbox *outbox);

/* A verdict's entries from the text that the ledger keeps; NULL if it is damaged. Put them. */
json_object *outbox_parse(const char *text);

#endif
