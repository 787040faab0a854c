/*
 * Follows trace through the code and looks for disagreement. A decoder assumes that the image is
 * right and hides what does not fit; this reports it. In each call, `index` is the position of the
 * packet in the source's fragment.
 */
#ifndef PERFVET_FLOW_WALK_H
#define PERFVET_FLOW_WALK_H

#include "flow/return_stack.h"
#include "flow/source.h"

enum walk_state {
	WALK_NOWHERE, /* no address yet */
	WALK_LOST, /* in code that is missing, or after a contradiction */
	WALK_AT,
	WALK_WAITING, /* for the target of `block`'s indirect branch, which has had its atom */
};

/* The stretch that the walk is in. It becomes a struct stretch if it is worth keeping. */
struct open_stretch {
	bool open;
	bool novel; /* it took an edge that few stretches have taken */
	bool returns_complete;
	unsigned return_count;
	struct code_address start;
	const struct pv_mapping *start_mapping;
	uint64_t start_bias;
	uint32_t atom_count;
	uint64_t atoms[STRETCH_MAX_ATOMS / 64];
	uint64_t returns[STRETCH_MAX_RETURNS];
};

/* Some tracers send the target of a branch only after the atoms of later ones. */
struct deferrals {
	unsigned prompt_targets; /* that could have been deferred, since the last one that was */
	bool proven; /* the trace went on well after a deferred target */
	/* A wrong image can look like a deferral. This is reported if the walk then soon fails. */
	struct contradiction doubted;
	unsigned targets_since_doubted;
	/* The walk found its way at a target, so it may have missed atoms that came before it. */
	bool may_have_missed_atoms;
	bool target_is_exact; /* the last one cannot have been deferred */
	const struct pv_image *contradicted_image; /* since it last knew exactly where it was */
};

/* Start with it zeroed but for `source`. */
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

	/* A format sets this for packets that may be wrong. They can then only lose the walk. */
	bool lenient;
	bool changed_image; /* since the walk last knew exactly where it was */
	bool contradicted;
	struct contradiction contradiction;
	struct deferrals deferrals;
	struct open_stretch stretch;
};

/* Trace stopped or started: the next address may be anywhere. End each walk with this. */
void walk_gap(struct flow_walk *walk);

/* The oldest is in bit 0, with 1 for taken. There are fewer than 64. */
void walk_atoms(struct flow_walk *walk, uint32_t index, uint64_t atoms, unsigned count);

/* An exception came before the instruction at `return_address`, or at a target that was due. */
void walk_exception(struct flow_walk *walk, uint32_t index, uint64_t return_address,
		    bool is_target);

/* Hands the branches so far to the source, which must have them before it confirms. */
void walk_count_branches(struct flow_walk *walk);

/* The tracer emptied its return stack. */
void walk_forget_calls(struct flow_walk *walk);

/* The tracer's return stack may hold calls that the walk has not seen. */
static inline void walk_lose_calls(struct flow_walk *walk)
{
	walk->returns.count = 0;
	walk->returns_complete = false;
}

/* Addresses of user code have come to mean another process's. */
void walk_change_process(struct flow_walk *walk);

/* Where every branch takes an atom: the trace states the address that the last atom led to. */
void walk_address(struct flow_walk *walk, uint32_t index, uint64_t address);

/* The rest is for rules with silent jumps. */

/* The atoms that came before a target in the trace. */
struct atoms {
	uint64_t bits;
	unsigned count;
	unsigned deferrable; /* so many of the newest may belong after the target's branch */
	bool flushed; /* their last packet was sent before it was full */
};

/* Follows the atoms to an indirect branch, and leaves those that belong after it. */
void walk_to_indirect_branch(struct flow_walk *walk, uint32_t index, struct atoms *atoms,
			     uint64_t target);

/* Goes on at the target of that branch. */
void walk_to_target(struct flow_walk *walk, uint64_t target);

/*
 * The trace states that execution has come as far as `address`, with no atom outstanding. It may go
 * on elsewhere, so follow this with walk_resume() or walk_pause().
 */
void walk_to_position(struct flow_walk *walk, uint32_t index, uint64_t address);

/* Execution goes on at `address`, wherever it was before. */
void walk_resume(struct flow_walk *walk, uint64_t address);

/* A branch left what is traced. `target` is NULL if the trace does not say where it went. */
void walk_leave(struct flow_walk *walk, uint32_t index, const uint64_t *target);

/* Nothing more is traced for now, but the tracer keeps its return stack. */
void walk_pause(struct flow_walk *walk);

/* The source's thread or time has changed. The next call must give an address. */
void walk_forget_range(struct flow_walk *walk);

#endif
