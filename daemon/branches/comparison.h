/* Holds branch records against the code that they are said to have run in. */
#ifndef PERFVET_BRANCHES_COMPARISON_H
#define PERFVET_BRANCHES_COMPARISON_H

#include "branches/sites.h"

/* One branch, and the straight-line code before it. */
struct executed_block {
	const struct pv_sample *sample;
	uint64_t time; /* on the time line of mappings */
	size_t position; /* in the sample's stack */
	const struct address_range *source; /* which has code */
	const struct address_range *target;
};

struct comparison {
	const struct processes *processes;
	struct sites sites;
	bool fuses_branches;
};

void comparison_init(struct comparison *comparison, const struct processes *processes);
void comparison_done(struct comparison *comparison);

/* Whether branch records can be compared with the range's code. They do not say Arm or Thumb. */
static inline bool comparison_applies(const struct address_range *range)
{
	return range->has_code && range->window.image->file->isa != ISA_UNKNOWN &&
	       range->window.image->file->isa != ISA_A32;
}

/* Returns whether every block of the same source and shape will agree too. */
bool comparison_judge(struct comparison *comparison, const struct executed_block *block);

#endif
