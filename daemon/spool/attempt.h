/* One try at giving a waiting file its verdict. */
#ifndef PERFVET_SPOOL_ATTEMPT_H
#define PERFVET_SPOOL_ATTEMPT_H

#include "spool/context.h"
#include "spool/queue.h"

struct attempt;

/* Called from the loop once the file is out of the queue or held again. It frees the attempt. */
typedef void attempt_ended_fn(void *owner, struct attempt *attempt);

/* Takes the file, which may use the idle cores too. Returns NULL if it was dealt with, or put off,
 * without starting a worker. */
struct attempt *attempt_start(struct context *context, struct queued_file *waiting,
			      unsigned idle_cores, attempt_ended_fn *ended, void *owner);

unsigned attempt_cores(const struct attempt *attempt);

/* If the worker still runs, kills it; that is not counted against the file. */
void attempt_free(struct attempt *attempt);

#endif
