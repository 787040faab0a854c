/* Goes through a sample's branches once, for all checks: where each end lies, and how they join. */
#ifndef PERFVET_BRANCHES_BRANCH_WALKER_H
#define PERFVET_BRANCHES_BRANCH_WALKER_H

#include "branches/comparison.h"
#include "branches/verified_blocks.h"
#include "perfdata/sample.h"
#include "process/counts.h"

#define BRANCH_CACHED_RANGES 6

/* An address range, and what finding an address of the current sample in it means. */
struct cached_range {
	struct address_range range;
	uint64_t addresses;
	uint64_t image_key;
	uint32_t traits;
	bool compared;
};

/* One thread's. */
struct branch_walker {
	const struct processes *processes;
	struct comparison comparison;
	struct verified_blocks verified;
	GHashTable *stream_ends; /* each stream's latest branch, by event and CPU or thread */

	/* Of the current sample. */
	struct sample *sample;
	struct counts *counts;
	struct pv_totals *totals; /* of its event, in those */
	const struct viewpoint *viewpoint; /* NULL for a guest's code, which nothing describes */
	struct cached_range cache[BRANCH_CACHED_RANGES];
	size_t cached_count;
	size_t next_victim;
};

void branch_walker_init(struct branch_walker *walker, struct sites *sites);

void branch_walker_done(struct branch_walker *walker);

/*
 * Fills in the sample's joins, adds to its traits, counts its addresses, and compares it with the
 * code. A sample of a branch stream is given its one branch first. All samples of streams must go
 * to one walker, in order.
 */
void branch_walk(struct branch_walker *walker, struct sample *sample,
		 const struct viewpoint *viewpoint, struct counts *counts);

#endif
