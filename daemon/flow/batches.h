/*
 * Follows all trace of a recording, on several threads if there are any. A format cuts its trace
 * into batches that can each be followed from a fresh start, in the same way for any number of
 * threads.
 *
 * Evidence depends on the order in which stretches pass and fail. So the threads are only scouts,
 * which count, and hand their events to the caller's thread in order. If one meets a contradiction,
 * the caller follows the trace again by itself. Sound trace is thus followed once, side by side,
 * and the results never depend on the threads.
 */
#ifndef PERFVET_FLOW_BATCHES_H
#define PERFVET_FLOW_BATCHES_H

#include "flow/verifier.h"

struct flow_batch {
	size_t first; /* these two pick from a list of the format's own */
	size_t count;
	uint64_t bytes;
	bool ends_sources; /* no source so far goes on in a later batch */
};

struct flow_job {
	struct processes *processes;
	const struct trace_observer *observer;
	const GArray *batches; /* struct flow_batch */
	/*
	 * Makes sources for the batch, follows them and ends them. It may run on any thread if the
	 * verifier is a scout. Returns the negative errno of a failed read.
	 */
	int (*follow)(void *context, struct flow_verifier *verifier,
		      const struct flow_batch *batch);
	void *context;
};

/* About how much trace a batch should have. */
uint64_t flow_batch_bytes(const struct trace_observer *observer);

int flow_job_run(const struct flow_job *job, struct trace_totals *ret_totals);

#endif
