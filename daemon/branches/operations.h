/* Compares each operation that Arm SPE sampled with the instruction that it names. */
#ifndef PERFVET_BRANCHES_OPERATIONS_H
#define PERFVET_BRANCHES_OPERATIONS_H

#include "branches/sites.h"
#include "branches/verified_blocks.h"

struct operation_comparer {
	struct sites *sites;
	struct code_window window; /* where the latest operation lay */
	struct verified_blocks verified; /* here each block is one operation */
};

void operation_comparer_init(struct operation_comparer *comparer, struct sites *sites);
void operation_comparer_done(struct operation_comparer *comparer);

/*
 * The sample has an operation and a mapping, and `time` is on the time line of mappings. What it
 * says for or against the instruction goes to the sites. Returns false if it could not be compared.
 */
bool operation_compare(struct operation_comparer *comparer, const struct pv_sample *sample,
		       uint64_t time);

#endif
