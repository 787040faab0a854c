/* The part of the walk that follows atoms and targets, which are nearly all of any trace. */
#include "flow/walk_steps.h"

/* A deferral that the walk survives for so many targets was a real one. */
#define TARGETS_TO_PROVE_DEFERRAL 3

/* Leaves the walk at a block that ends in a branch, or lost. */
static void reach_branch(struct flow_walk *walk, uint32_t index)
{
	struct jump_cycle cycle = { 0 };

	if (walk->state == WALK_WAITING)
		walk_return_unannounced(walk, index);
	while (walk->state == WALK_AT && walk->block->end != BLOCK_ENDS_IN_BRANCH)
		walk_pass_block(walk, index, &cycle);
}

/* With silent jumps, these are the branches that leave a target and never an atom. */
static bool needs_target(const struct instruction *instruction)
{
	return instruction->far ||
	       (instruction->kind == INSTRUCTION_INDIRECT && !instruction->returns);
}

static void follow_branch(struct flow_walk *walk, uint32_t index, bool taken)
{
	const struct flow_rules *rules = walk_rules(walk);
	struct block *block = walk->block;
	const struct instruction *last = &block->last;
	const bool branches = taken && instruction_is_branch(last);
	const bool links =
		walk_run_branch(walk, taken) && !(branches && last->call && rules->return_stack);

	if (!taken && instruction_always_leaves(last) && !last->target_unknown) {
		walk_contradict(walk, index, CONFLICT_NOT_TAKEN, block_last_address(block), 0);
	} else if (branches && last->kind == INSTRUCTION_INDIRECT && rules->silent_jumps) {
		block->link = links && rules->return_stack ? LINK_RETURN : LINK_NONE;
		walk_return_unannounced(walk, index);
	} else if (branches && last->kind == INSTRUCTION_INDIRECT) {
		block->link = links ? LINK_INDIRECT : LINK_NONE;
		walk->state = WALK_WAITING;
	} else if (last->target_unknown && (taken || !last->conditional)) {
		walk_get_lost(walk);
	} else {
		const uint64_t next = branches ? block_direct_target(block) : block_limit(block);

		if (walk_go_to(walk, next + walk->bias) && walk->block && !walk->block->poked &&
		    links)
			block->next[taken] = walk->block;
	}
}

/* The block that a linked jump or call leads to, or NULL. */
static inline struct block *follow_silent_link(struct flow_walk *walk, const struct block *block)
{
	if (block->link == LINK_CALL)
		return_stack_push(&walk->returns, block_limit(block) + walk->bias);
	return block->callee_or_target;
}

/* The block that a linked return leads to, or NULL if that takes more than a look-up. */
static inline struct block *follow_return_link(struct flow_walk *walk)
{
	uint64_t target = return_stack_top(&walk->returns);
	struct block *next;

	if (!walk->returns.count || !walk_range_holds(walk, target) ||
	    !(next = blocks_known(walk->blocks, target - walk->bias)))
		return NULL;

	return_stack_pop(&walk->returns, &target);
	return next;
}

/*
 * The fast path. Returns how many of the atoms it took, along edges that are already linked. Each
 * caller passes a constant for `silent_jumps`, so that neither kind of trace pays for the other.
 */
static inline __attribute__((always_inline)) unsigned
follow_links(struct flow_walk *walk, uint64_t atoms, unsigned count, bool silent_jumps)
{
	const struct block *came_from = walk->came_from;
	struct block *block = walk->block;
	uint64_t instructions = 0;
	unsigned done = 0;

	for (uint64_t left = atoms; done < count;) {
		struct block *next = block->next[left & 1];

		if (G_LIKELY(next) || (silent_jumps && block->link == LINK_RETURN && (left & 1) &&
				       (next = follow_return_link(walk)))) {
			done++;
			left >>= 1;
		} else if (!silent_jumps || !(next = follow_silent_link(walk, block))) {
			break;
		}
		instructions += block->length;
		came_from = block;
		block = next;
	}
	if (!silent_jumps && done < count && block->link == LINK_INDIRECT && (atoms >> done & 1)) {
		instructions += block->length;
		walk->state = WALK_WAITING;
		done++;
	}
	walk->uncounted_branches += done;
	walk->came_from = came_from;
	walk->block = block;
	walk->source->instructions += instructions;
	return done;
}

/* Returns how many are left at a branch whose target may have been deferred. */
static G_GNUC_NO_INLINE unsigned take_atoms_slowly(struct flow_walk *walk, uint32_t index,
						   uint64_t atoms, unsigned count,
						   unsigned deferrable)
{
	const bool silent_jumps = walk_rules(walk)->silent_jumps;

	while (count) {
		unsigned done = 0;

		reach_branch(walk, index);
		if (walk->state != WALK_AT)
			break;
		if (!walk->stretch.open) {
			walk_open_stretch(walk);
			walk_record_atoms(walk, atoms, count);
		}
		if (silent_jumps && needs_target(&walk->block->last)) {
			if (walk->block->last.may_fall_through)
				walk_get_lost(walk);
			else if (count <= deferrable)
				return count;
			else
				walk_contradict(walk, index, CONFLICT_NO_TARGET,
						block_last_address(walk->block), 0);
			break;
		}
		walk->uncounted_branches++;
		follow_branch(walk, index, atoms & 1);
		if (walk->state == WALK_AT)
			done = silent_jumps ? follow_links(walk, atoms >> 1, count - 1, true)
					    : follow_links(walk, atoms >> 1, count - 1, false);
		atoms >>= done + 1;
		count -= done + 1;
	}
	if (count)
		walk_skip_branches(walk, count);
	return 0;
}

static inline __attribute__((always_inline)) unsigned
take_atoms(struct flow_walk *walk, uint32_t index, uint64_t atoms, unsigned count,
	   unsigned deferrable, bool silent_jumps)
{
	unsigned done = 0;

	atoms &= (UINT64_C(1) << count) - 1;
	walk_record_atoms(walk, atoms, count);
	if (G_LIKELY(walk->state == WALK_AT))
		done = follow_links(walk, atoms, count, silent_jumps);
	return done < count
		       ? take_atoms_slowly(walk, index, atoms >> done, count - done, deferrable)
		       : 0;
}

void walk_atoms(struct flow_walk *walk, uint32_t index, uint64_t atoms, unsigned count)
{
	if (walk_rules(walk)->silent_jumps)
		take_atoms(walk, index, atoms, count, 0, true);
	else
		take_atoms(walk, index, atoms, count, 0, false);
}

/* The newest `count` atoms of the stretch belong to the next one. */
static void defer_atoms(struct flow_walk *walk, uint32_t index, unsigned count, uint64_t target)
{
	struct deferrals *deferrals = &walk->deferrals;
	struct open_stretch *stretch = &walk->stretch;

	if (deferrals->proven && !walk_targets_are_prompt(walk)) {
		deferrals->prompt_targets = 0;
	} else if (!deferrals->doubted.stretch && !deferrals->may_have_missed_atoms) {
		deferrals->doubted = walk_describe(walk, index, CONFLICT_NO_TARGET,
						   block_last_address(walk->block), 0);
		deferrals->doubted.stretch =
			walk_copy_stretch(walk, STRETCH_ENDS_AT_TARGET, target);
		deferrals->targets_since_doubted = 0;
	}
	stretch->atom_count -= count;
	stretch->atoms[stretch->atom_count / 64] &= (UINT64_C(1) << stretch->atom_count % 64) - 1;
}

static inline __attribute__((always_inline)) void take_indirect_branch(struct flow_walk *walk)
{
	uint64_t predicted;

	/* A return pops the tracer's stack even if it goes somewhere else. */
	if (walk->block->last.returns && !walk->block->last.far)
		return_stack_pop(&walk->returns, &predicted);
	walk_run_branch(walk, true);
	walk->uncounted_branches++;
}

void walk_to_indirect_branch(struct flow_walk *walk, uint32_t index, struct atoms *atoms,
			     uint64_t target)
{
	struct deferrals *deferrals = &walk->deferrals;
	const unsigned left =
		take_atoms(walk, index, atoms->bits, atoms->count, atoms->deferrable, true);
	const bool could_defer = atoms->count && atoms->flushed;

	*atoms = (struct atoms){ atoms->bits >> (atoms->count - left), left, left, false };
	for (struct block *next;
	     walk->state == WALK_AT && (next = follow_silent_link(walk, walk->block));) {
		walk->source->instructions += walk->block->length;
		walk->block = next;
	}
	if (walk->state == WALK_AT && walk->block->end != BLOCK_ENDS_IN_BRANCH)
		reach_branch(walk, index);
	if (walk->state == WALK_AT && walk->block->last.kind == INSTRUCTION_DIRECT)
		walk_contradict(walk, index, CONFLICT_NO_ATOM, block_last_address(walk->block),
				target);

	deferrals->target_is_exact = walk_targets_are_prompt(walk) && !left;
	if (G_UNLIKELY(walk->state != WALK_AT)) {
		walk_skip_branches(walk, 1);
		walk_accept_deferral(walk);
		deferrals->may_have_missed_atoms |= !walk_targets_are_prompt(walk);
	} else {
		if (G_UNLIKELY(left))
			defer_atoms(walk, index, left, target);
		else if (!walk_targets_are_prompt(walk) && !deferrals->may_have_missed_atoms)
			deferrals->prompt_targets +=
				could_defer && needs_target(&walk->block->last);
		take_indirect_branch(walk);
	}
	if (G_UNLIKELY(deferrals->doubted.stretch)) {
		walk->stretch.novel = false;
		if (deferrals->targets_since_doubted++ == TARGETS_TO_PROVE_DEFERRAL)
			walk_accept_deferral(walk);
	}
	walk_close_stretch(walk, STRETCH_ENDS_AT_TARGET, target);
}

void walk_to_target(struct flow_walk *walk, uint64_t target)
{
	walk_start_at(walk, target);
	walk->changed_image &= !walk->deferrals.target_is_exact;
}

static bool may_lead_to(const struct flow_walk *walk, uint64_t target)
{
	const uint64_t link_target = target - walk->bias;

	return link_target == block_direct_target(walk->block) ||
	       (walk->block->last.conditional && link_target == block_limit(walk->block));
}

/* A lenient walk leaves at the first branch, since the trace does not say which one it was. */
static bool leaves_by_direct_branch(const struct flow_walk *walk, const uint64_t *target)
{
	return walk->block->end <= BLOCK_ENDS_IN_SILENT_JUMP &&
	       walk->block->last.kind == INSTRUCTION_DIRECT &&
	       (target ? may_lead_to(walk, *target) : walk->lenient);
}

void walk_leave(struct flow_walk *walk, uint32_t index, const uint64_t *target)
{
	struct jump_cycle cycle = { 0 };

	while (walk->state == WALK_AT && walk->block->end != BLOCK_ENDS_IN_BRANCH &&
	       !leaves_by_direct_branch(walk, target))
		walk_pass_block(walk, index, &cycle);

	if (walk->state == WALK_AT && leaves_by_direct_branch(walk, target))
		walk_run_block(walk);
	else if (walk->state == WALK_AT && walk->block->last.kind == INSTRUCTION_DIRECT)
		walk_contradict(walk, index, CONFLICT_NO_ATOM, block_last_address(walk->block), 0);
	else if (walk->state == WALK_AT)
		take_indirect_branch(walk);
	if (walk->state != WALK_AT)
		walk_skip_branches(walk, 1);

	walk_close_stretch(walk,
			   target || walk->lenient ? STRETCH_ENDS_OPEN : STRETCH_ENDS_AT_TARGET, 0);
	/* Code outside an address filter calls and returns unseen. */
	if (target || walk->lenient)
		walk_lose_calls(walk);
	walk_pause(walk);
}
