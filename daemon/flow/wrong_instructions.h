/*
 * Names the instructions that differ from those that ran. Trace goes wrong some branches after the
 * cause, so this asks which single change to the code makes the failing stretches agree.
 */
#ifndef PERFVET_FLOW_WRONG_INSTRUCTIONS_H
#define PERFVET_FLOW_WRONG_INSTRUCTIONS_H

#include "flow/evidence.h"

struct wrong_instructions {
	struct pv_tally tally; /* its examples are the most suspect instructions */
	uint64_t sites; /* how many instructions it takes to account for all failures */
	uint64_t most_explained; /* contradictions, by one change to the code */
	uint64_t repeated; /* contradictions that share their cause, or else their place */
	bool recurring; /* one change to the code explains more than one contradiction */
};

/* `failures` are one image's. */
struct wrong_instructions wrong_instructions_find(const struct flow_evidence *evidence,
						  const GPtrArray *failures);

#endif
