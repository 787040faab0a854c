/*
 * The part of the work on a sample that does not depend on the samples before it, so that any
 * thread can do it: finding its mapping and traits, and walking its branch stack.
 */
#ifndef PERFVET_ENGINE_SAMPLE_RESOLVER_H
#define PERFVET_ENGINE_SAMPLE_RESOLVER_H

#include "branches/branch_walker.h"
#include "engine/workloads.h"

/* One thread's. */
struct sample_resolver {
	const struct processes *processes;
	struct viewpoint viewpoint; /* of its latest sample */
	struct branch_walker walker;
	const struct workloads *workloads;
	struct counts *counts; /* of its branches, by workload; each is zeroed until it is needed */
};

struct resolved_sample {
	struct sample sample;
	struct viewpoint viewpoint; /* its `user` is NULL for a guest's sample */
	struct workload *workload;
	bool in_kernel;
	uint32_t unmapped_addresses; /* apart from those that the walker counts */
};

void sample_resolver_init(struct sample_resolver *resolver, struct sites *sites,
			  const struct workloads *workloads);

/* Adds its counts to those of the workloads. */
void sample_resolver_done(struct sample_resolver *resolver);

/* For a sample that has been parsed. That of a branch stream is left to be walked in its turn. */
void sample_resolve(struct sample_resolver *resolver, struct resolved_sample *resolved,
		    uint64_t record_number);

static inline bool sample_has_time(const struct pv_sample *sample)
{
	return sample->operation ? sample->operation->has_time
				 : sample->event->sample_type & PERF_SAMPLE_TIME;
}

#endif
