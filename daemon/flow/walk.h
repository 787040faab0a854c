/*
 * Follows trace through the code and looks for disagreement. A decoder assumes that the image
 * is right and hides what does not fit; this reports it.
 */
#ifndef PERFVET_FLOW_WALK_H
#define PERFVET_FLOW_WALK_H

#include "flow/return_stack.h"
#include "flow/source.h"

enum walk_state {
	WALK_NOWHERE, /* no address yet */
	WALK_LOST, /* in code that is missing, or after a contradiction */
	WALK_AT,
	WALK_WAITING, /* for the target of `block`'s indirect branch */
};

struct flow_walk {
	struct flow_source *source;
	enum walk_state state;
	struct block *block;
	const struct block *came_from; /* if the last step is known; else NULL */
	struct blocks *blocks;
	const struct pv_mapping *mapping;
	uint64_t bias;
	uint64_t range_start;
	uint64_t range_size;
	bool kernel;
	uint64_t uncounted_branches;

	struct return_stack returns;
	bool returns_complete; /* no call can be missing from it */

	struct stretch stretch;
	bool stretch_open;
	bool stretch_novel; /* it took an edge that few stretches have taken */
	bool contradicted;
	struct contradiction contradiction;
};

/* Trace stopped or started: the next address may be anywhere. */
void walk_gap(struct flow_walk *walk);

/* Oldest in bit 0; 1 for E. A packet has 24 at most. */
void walk_atoms(struct flow_walk *walk, uint32_t index, uint32_t atoms, unsigned count);
void walk_address(struct flow_walk *walk, uint32_t index, uint64_t address);
void walk_exception(struct flow_walk *walk, uint32_t index, uint64_t return_address,
		    bool is_target);

/* The tracer emptied its return stack. */
void walk_forget_calls(struct flow_walk *walk);

/* Addresses of user code have come to mean another process's. */
void walk_change_process(struct flow_walk *walk);

#endif
