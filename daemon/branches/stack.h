/* Goes through a sample's branches once, for all checks: where each end lies, and how they join. */
#ifndef PERFVET_BRANCHES_STACK_H
#define PERFVET_BRANCHES_STACK_H

#include "branches/agreed.h"
#include "branches/comparison.h"
#include "perfdata/sample.h"

#define STACK_SPOTS 6

/* An area, and what finding an address of the current sample in it means. */
struct spot {
	struct area area;
	uint64_t addresses;
	uint64_t image_key;
	uint32_t traits;
	bool compared;
};

struct stack_walker {
	const struct processes *processes;
	struct comparison comparison;
	struct agreed agreed;
	GHashTable *stream_ends; /* each stream's latest branch, by event and CPU or thread */
	uint64_t unplaced_addresses;

	/* Of the current sample. */
	struct sample *sample;
	const struct viewpoint *viewpoint; /* NULL for a guest's code, which nothing describes */
	struct spot spots[STACK_SPOTS];
	size_t spot_count;
	size_t next_victim;
};

void stack_walker_init(struct stack_walker *walker, const struct processes *processes);
void stack_walker_done(struct stack_walker *walker);

/*
 * Fills in the sample's joins, adds to its traits and to its event's and images' totals, and
 * compares it with the code. A sample of a branch stream is given its one branch first.
 */
void stack_walk(struct stack_walker *walker, struct sample *sample,
		const struct viewpoint *viewpoint);

#endif
