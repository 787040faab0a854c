/* Where the results of following trace go. */
#ifndef PERFVET_TRACE_OBSERVER_H
#define PERFVET_TRACE_OBSERVER_H

#include <perfvet/spe.h>
#include <perfvet/trace.h>

#include "base/thread_pool.h"

#include "perfdata/sample.h"

/* Lets a test compare the instruction ranges that the walk follows with another decoder's. */
struct trace_probe {
	/* `end` is exclusive. Ranges that adjoin may come one by one. */
	void (*range)(void *context, uint32_t cpu, uint64_t start, uint64_t end);
	void *context;
	bool full_decoder_only;
};

struct trace_observer {
	void (*event)(void *context, const struct pv_trace_event *event);
	void (*contradiction)(void *context, const struct pv_contradiction *found);
	void (*progress)(void *context, double fraction);
	void *context;
	const struct trace_probe *probe; /* or NULL */
	struct thread_pool *threads; /* or NULL. The callbacks run only on the caller's thread */
	size_t batch_bytes; /* of trace, that a thread takes at a time; 0: the default */
};

/* For a format whose records are samples, and not control flow. */
struct sample_observer {
	struct sample *sample; /* the decoder fills it in, all but for what the engine works out */
	void (*examine)(void *context);
	void (*progress)(void *context, double fraction);
	void *context;
	struct pv_spe_totals *spe_totals;
};

struct trace_totals {
	uint64_t instructions;
	uint64_t branches;
	uint64_t unmapped_branches; /* at addresses that no mapping covers */
	uint64_t damaged_bytes; /* of trace, that could not be decoded */
	const char *why_undecoded; /* a sentence, if some of the trace could not be followed */
};

#endif
