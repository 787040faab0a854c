/* The small steps that the files of the walk share. Formats use walk.h. */
#ifndef PERFVET_FLOW_WALK_STEPS_H
#define PERFVET_FLOW_WALK_STEPS_H

#include "flow/walk.h"

/*
 * The first stretches that pass over an edge are kept for the search for guesses. After that, the
 * two blocks are linked and the edge takes the fast path.
 */
#define KEPT_WALKS 3
#define USUAL_CALL_DEPTH 12

static inline const struct flow_rules *walk_rules(const struct flow_walk *walk)
{
	return &walk->source->rules;
}

/* `address` is a run-time address, and means nothing if the stretch ends open. */
struct stretch *walk_copy_stretch(struct flow_walk *walk, enum stretch_end ending,
				  uint64_t address);
void walk_keep_stretch(struct flow_walk *walk, enum stretch_end ending, uint64_t address);

static inline void walk_close_stretch(struct flow_walk *walk, enum stretch_end ending,
				      uint64_t address)
{
	if (G_UNLIKELY(walk->contradicted || (walk->stretch.open && walk->stretch.novel)))
		walk_keep_stretch(walk, ending, address);
	walk->stretch.open = false;
}

static inline void walk_open_stretch(struct flow_walk *walk)
{
	const uint64_t *newest_calls = &walk->returns.addresses[walk->returns.top];
	struct open_stretch *stretch = &walk->stretch;

	stretch->start = (struct code_address){ walk->blocks, walk->block->start };
	stretch->atom_count = 0;
	stretch->atoms[0] = 0;
	stretch->open = true;
	stretch->novel = false;
	if (!walk_rules(walk)->silent_jumps)
		return;

	/* Most returns then leave only an atom, so a replay needs to know the calls before it. */
	stretch->start_mapping = walk->mapping;
	stretch->start_bias = walk->bias;
	stretch->return_count = MIN(walk->returns.count, STRETCH_MAX_RETURNS);
	stretch->returns_complete =
		walk->returns_complete && walk->returns.count <= STRETCH_MAX_RETURNS;
	/* A copy of a fixed size is quicker than a loop, whose length would be mispredicted. */
	if (stretch->return_count <= USUAL_CALL_DEPTH)
		memcpy(stretch->returns, newest_calls, USUAL_CALL_DEPTH * sizeof(*newest_calls));
	else
		memcpy(stretch->returns, newest_calls, sizeof(stretch->returns));
}

/* Starts a new stretch where the code has led, since a long loop would fill this one. */
void walk_renew_stretch(struct flow_walk *walk);

static inline void walk_record_atoms(struct flow_walk *walk, uint64_t atoms, unsigned count)
{
	struct open_stretch *stretch = &walk->stretch;
	unsigned word;
	unsigned shift;

	if (G_UNLIKELY(stretch->open && stretch->atom_count + count >= STRETCH_MAX_ATOMS))
		walk_renew_stretch(walk);
	if (!stretch->open)
		return;

	word = stretch->atom_count / 64;
	shift = stretch->atom_count % 64;
	stretch->atoms[word] |= atoms << shift;
	if (G_UNLIKELY(shift + count >= 64))
		stretch->atoms[word + 1] = atoms >> (64 - shift);
	stretch->atom_count += count;
}

static inline bool walk_range_holds(const struct flow_walk *walk, uint64_t address)
{
	return address - walk->range_start < walk->range_size;
}

/* Leaves the stretch open. */
void walk_enter_range(struct flow_walk *walk, uint64_t address);

/* Returns whether it stayed in the same address range. If not, the stretch ends. */
static inline bool walk_go_to(struct flow_walk *walk, uint64_t address)
{
	const bool stays = walk_range_holds(walk, address);

	if (!stays) {
		walk_close_stretch(walk, STRETCH_ENDS_OPEN, 0);
		walk_enter_range(walk, address);
	}
	walk->block = walk->blocks ? blocks_at(walk->blocks, address - walk->bias) : NULL;
	walk->state = walk->block ? WALK_AT : WALK_LOST;
	return stays;
}

/* Goes to an address that the trace has stated, where a new stretch starts. */
static inline void walk_start_at(struct flow_walk *walk, uint64_t address)
{
	walk_go_to(walk, address);
	walk->came_from = NULL;
	if (walk->block)
		walk_open_stretch(walk);
}

void walk_get_lost(struct flow_walk *walk);

/* Counts branches that came while the walk did not know its way. */
void walk_skip_branches(struct flow_walk *walk, unsigned count);

/* `link_address` is the instruction to blame, and `traced` the address that the trace gave. */
struct contradiction walk_describe(const struct flow_walk *walk, uint32_t index,
				   enum conflict conflict, uint64_t link_address, uint64_t traced);
void walk_contradict(struct flow_walk *walk, uint32_t index, enum conflict conflict,
		     uint64_t link_address, uint64_t traced);

/* Counts the current block's first `length` instructions, which end at `link_limit`, as run. */
static inline void walk_run_part(struct flow_walk *walk, unsigned length, uint64_t link_limit)
{
	const struct trace_probe *probe = walk->source->verifier->observer->probe;

	walk->source->instructions += length;
	if (G_UNLIKELY(probe) && length)
		probe->range(probe->context, walk->source->view.cpu,
			     walk->block->start + walk->bias, link_limit + walk->bias);
}

static inline void walk_run_block(struct flow_walk *walk)
{
	walk_run_part(walk, walk->block->length, block_limit(walk->block));
}

/* Runs the current block, whose last instruction goes the given way. Returns whether to link it. */
static inline __attribute__((always_inline)) bool walk_run_branch(struct flow_walk *walk,
								  bool taken)
{
	struct block *block = walk->block;
	const bool novel = block->walks[taken] < KEPT_WALKS &&
			   flow_verifier_keeps_passed(walk->source->verifier);

	walk_run_block(walk);
	block->walks[taken] += novel;
	walk->stretch.novel |= novel;
	walk->came_from = block;
	if (taken && walk_rules(walk)->return_stack &&
	    flow_rules_pushes(walk_rules(walk), &block->last))
		return_stack_push(&walk->returns, block_limit(block) + walk->bias);
	return !novel && !walk->source->verifier->observer->probe;
}

/* Runs the current block, which does not end in a branch that the trace must speak of. */
void walk_pass_block(struct flow_walk *walk, uint32_t index, struct jump_cycle *cycle);

/* With a return stack, the tracer leaves out a target that is on top of it. */
void walk_return_unannounced(struct flow_walk *walk, uint32_t index);

/* The trace and the code have met again, or the walk is over: no deferral is in doubt any more. */
void walk_accept_deferral(struct flow_walk *walk);

/* A tracer that defers targets does so at nearly every chance, so a few prompt ones rule it out. */
#define PROMPT_TARGETS_TO_TRUST 8

static inline bool walk_targets_are_prompt(const struct flow_walk *walk)
{
	return walk->deferrals.prompt_targets >= PROMPT_TARGETS_TO_TRUST;
}

#endif
