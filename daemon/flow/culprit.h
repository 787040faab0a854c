/*
 * Names the instructions that differ from those that ran. Trace goes wrong some branches after the
 * cause, so this asks which single change to the code makes the failing stretches agree.
 */
#ifndef PERFVET_FLOW_CULPRIT_H
#define PERFVET_FLOW_CULPRIT_H

#include "flow/evidence.h"

/*
 * `failures` are one image's. Stores the most suspect instructions as examples, and returns how
 * many it takes to account for all failures.
 */
uint64_t culprits_find(const struct flow_evidence *evidence, const GPtrArray *failures,
		       struct pv_tally *ret_tally);

#endif
