/*
 * The flow verifier holds trace against the code that it is said to have run. A format's decoder
 * turns packets into steps of a walk (walk.h), one walk for each source of trace (source.h). The
 * walk follows them through basic blocks (blocks.h), and files the stretches that pass and fail as
 * evidence (evidence.h). At the end, culprit.h names the instructions that explain the failures.
 */
#ifndef PERFVET_FLOW_VERIFIER_H
#define PERFVET_FLOW_VERIFIER_H

#include "flow/evidence.h"
#include "trace/observer.h"

/* What all sources of a recording share. */
struct flow_verifier {
	struct processes *processes;
	const struct trace_observer *observer;
	struct trace_totals *totals;
	struct flow_evidence evidence;
	GHashTable *blocks_by_code;
};

void flow_verifier_init(struct flow_verifier *verifier, struct processes *processes,
			const struct trace_observer *observer, struct trace_totals *totals);
void flow_verifier_done(struct flow_verifier *verifier);

/* Once every source is done. Tells the observer about each contradicted image. */
void flow_verifier_conclude(struct flow_verifier *verifier);

/* The blocks of the window's code. Sources with the same rules share them. */
struct blocks *flow_verifier_blocks(struct flow_verifier *verifier,
				    const struct code_window *window,
				    const struct flow_rules *rules);

#endif
