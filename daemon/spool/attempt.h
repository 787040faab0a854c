/* One try at giving a waiting file its verdict. */
#ifndef PERFVET_SPOOL_ATTEMPT_H
#define PERFVET_SPOOL_ATTEMPT_H

#include "spool/intake.h"

/*
 * The file may use the idle cores too. Returns NULL if it was dealt with, or put off, without
 * starting a worker. Otherwise `ended` is called from the loop once the file is out of the queue or
 * held again, and is to free the attempt.
 */
struct attempt *attempt_start(struct context *context, const struct taken_file *file,
			      unsigned idle_cores, void (*ended)(void *owner), void *owner);

unsigned attempt_cores(const struct attempt *attempt);

/* If the worker still runs, kills it; that is not counted against the file. */
void attempt_free(struct attempt *attempt);

#endif
