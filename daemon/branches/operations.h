/* Holds each operation that Arm SPE sampled against the instruction that it names. */
#ifndef PERFVET_BRANCHES_OPERATIONS_H
#define PERFVET_BRANCHES_OPERATIONS_H

#include "branches/sites.h"

/*
 * The sample has an operation and a mapping, and `time` is on the time line of mappings. What it
 * says for or against the instruction goes to `sites`. `window` starts zeroed, and carries the
 * latest code from one call to the next. Returns false if it could not be compared.
 */
bool operation_compare(struct sites *sites, struct code_window *window,
		       const struct pv_sample *sample, uint64_t time);

#endif
