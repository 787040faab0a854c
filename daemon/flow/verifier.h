/*
 * The flow verifier holds trace against the code that it is said to have run. A format's decoder
 * turns packets into steps of a walk (walk.h), one walk for each source of trace (source.h). The
 * walk follows them through basic blocks (blocks.h), and files the stretches that pass and fail as
 * evidence (evidence.h). At the end, wrong_instructions.h names the instructions that explain the
 * failures.
 */
#ifndef PERFVET_FLOW_VERIFIER_H
#define PERFVET_FLOW_VERIFIER_H

#include "flow/evidence.h"
#include "trace/observer.h"

/* The traced branches in one image. */
struct branch_counts {
	uint64_t all;
	uint64_t followed;
};

/* What all sources that one thread follows share. */
struct flow_verifier {
	struct processes *processes;
	const struct trace_observer *observer;
	struct trace_totals *totals;
	struct flow_evidence evidence;
	GHashTable *blocks_by_code;
	struct branch_counts *counts; /* by the index of the image */
	size_t image_count;
	bool saw_damage; /* so there may be more, which still parses */

	/*
	 * A scout runs beside others on a thread of its own. It keeps no evidence, and sets
	 * `gave_up` when it meets a contradiction or anything else that depends on the order of the
	 * trace.
	 */
	bool scout;
	bool gave_up;
};

void flow_verifier_init(struct flow_verifier *verifier, struct processes *processes,
			const struct trace_observer *observer, struct trace_totals *totals);
void flow_verifier_done(struct flow_verifier *verifier);

/* Adds the branches that it has counted to the images. */
void flow_verifier_count(const struct flow_verifier *verifier);

/* Between walks only. A scout's blocks are a mere cache, which this empties if it is larger. */
void flow_verifier_limit_blocks(struct flow_verifier *verifier, size_t most);

static inline bool flow_verifier_keeps_passed(const struct flow_verifier *verifier)
{
	return !verifier->scout && verifier->evidence.passed->len < EVIDENCE_MAX_PASSED;
}

/* Once every source is done and counted. Tells the observer about each contradicted image. */
void flow_verifier_conclude(struct flow_verifier *verifier, const struct trace_observer *observer);

/*
 * The blocks of the range's code. Sources share them if they have the same rules and the range is
 * the same part of the code, since a link is followed without a look at the mappings.
 */
struct blocks *flow_verifier_blocks(struct flow_verifier *verifier,
				    const struct address_range *range,
				    const struct flow_rules *rules);

#endif
