#include "flow/walk_steps.h"

void walk_count_branches(struct flow_walk *walk)
{
	source_count_branches(walk->source, walk->mapping, walk->uncounted_branches, walk->blocks);
	walk->source->unconfirmed_kernel |= walk->kernel && walk->uncounted_branches;
	walk->uncounted_branches = 0;
}

static struct code_address code_address_of(struct flow_walk *walk, uint64_t address)
{
	const struct traced_range *traced = source_range_at(walk->source, address);

	return (struct code_address){ traced->blocks,
				      traced->blocks ? address - traced->addresses.window.bias
						     : 0 };
}

struct stretch *walk_copy_stretch(struct flow_walk *walk, enum stretch_end ending, uint64_t address)
{
	const struct open_stretch *open = &walk->stretch;
	struct stretch header = { .start = open->start,
				  .atom_count = open->atom_count,
				  .ending = (uint16_t)(open->open ? ending : STRETCH_ENDS_OPEN),
				  .return_count = (uint8_t)open->return_count,
				  .returns_complete = open->returns_complete };
	struct stretch *stretch = g_malloc(stretch_bytes(&header));

	/* Only a stretch with silent jumps can return into another image. */
	if (header.ending != STRETCH_ENDS_OPEN)
		header.end = walk_rules(walk)->silent_jumps
				     ? code_address_of(walk, address)
				     : (struct code_address){ walk->blocks, address - walk->bias };
	*stretch = header;
	memcpy(stretch->words, open->atoms,
	       stretch_atom_words(open->atom_count) * sizeof(uint64_t));
	for (unsigned depth = 0; depth < open->return_count; depth++)
		stretch_returns(stretch)[depth] = code_address_of(walk, open->returns[depth]);
	return stretch;
}

void walk_keep_stretch(struct flow_walk *walk, enum stretch_end ending, uint64_t address)
{
	struct stretch *stretch = walk_copy_stretch(walk, ending, address);

	if (walk->contradicted) {
		walk->contradiction.stretch = stretch;
		source_contradict(walk->source, &walk->contradiction);
	} else {
		evidence_add_passed(&walk->source->verifier->evidence, stretch, walk->blocks);
	}
	walk->contradicted = false;
}

void walk_renew_stretch(struct flow_walk *walk)
{
	if (walk->state == WALK_AT) {
		walk_close_stretch(walk, STRETCH_ENDS_OPEN, 0);
		walk_open_stretch(walk);
	} else {
		walk->stretch.open = false;
	}
}

void walk_enter_range(struct flow_walk *walk, uint64_t address)
{
	const struct traced_range *traced = source_range_at(walk->source, address);

	walk_count_branches(walk);
	walk->changed_image |= !walk->mapping || !traced->addresses.mapping ||
			       walk->mapping->image != traced->addresses.mapping->image;
	walk->came_from = NULL;
	walk->blocks = traced->blocks;
	walk->mapping = traced->addresses.mapping;
	walk->bias = traced->blocks ? traced->addresses.window.bias : 0;
	walk->range_start = traced->addresses.start;
	walk->range_size = traced->addresses.size;
	walk->kernel = traced->addresses.kernel;
}

void walk_get_lost(struct flow_walk *walk)
{
	walk_close_stretch(walk, STRETCH_ENDS_OPEN, 0);
	walk->state = WALK_LOST;
	walk_lose_calls(walk);
}

void walk_skip_branches(struct flow_walk *walk, unsigned count)
{
	walk->source->lost_branches += count;
	walk_lose_calls(walk);
	if (walk->state != WALK_LOST)
		return;

	/* Where addresses are rare, a walk can stay lost for long in code that is at hand. */
	if (walk_rules(walk)->silent_jumps && walk->blocks)
		source_count_branches(walk->source, walk->mapping, count, false);
	else
		walk->uncounted_branches += count;
}

struct contradiction walk_describe(const struct flow_walk *walk, uint32_t index,
				   enum conflict conflict, uint64_t link_address, uint64_t traced)
{
	const uint64_t expected = walk->block->start + walk->bias;
	struct contradiction found = {
		.conflict = conflict,
		.where = source_location(walk->source, index),
		.bias = walk->bias,
		.expected = expected,
		.traced = traced,
		.backwards = walk->state == WALK_AT && traced < expected &&
			     !walk_rules(walk)->silent_jumps &&
			     (conflict == CONFLICT_OTHER_ADDRESS ||
			      conflict == CONFLICT_STRAY_EXCEPTION),
		.time = walk->source->time_span.from_time,
		.firm = !walk->changed_image || !walk_rules(walk)->silent_jumps,
		.blocks = walk->blocks,
		.start_mapping = walk->stretch.start_mapping,
		.start_bias = walk->stretch.start_bias,
	};

	found.where.known |= PV_AT_ADDRESS;
	found.where.address = link_address + walk->bias;
	found.where.mapping = walk->mapping;
	return found;
}

/* If the tracer defers targets, a walk that resumed at one can fail in any image. */
static bool may_have_missed_atoms(const struct flow_walk *walk)
{
	return walk->deferrals.may_have_missed_atoms &&
	       (walk->deferrals.proven ||
		walk->deferrals.contradicted_image != walk->mapping->image);
}

void walk_contradict(struct flow_walk *walk, uint32_t index, enum conflict conflict,
		     uint64_t link_address, uint64_t traced)
{
	struct deferrals *deferrals = &walk->deferrals;

	if (walk->lenient || may_have_missed_atoms(walk) || deferrals->doubted.stretch) {
		walk->stretch.novel = false;
		walk_get_lost(walk);
		if (deferrals->doubted.stretch && !walk->lenient) {
			deferrals->contradicted_image = deferrals->doubted.where.mapping->image;
			source_contradict(walk->source, &deferrals->doubted);
			deferrals->doubted.stretch = NULL;
		}
		return;
	}

	if (!walk->stretch.open)
		walk_open_stretch(walk);
	walk->contradiction = walk_describe(walk, index, conflict, link_address, traced);
	walk->contradicted = true;
	deferrals->contradicted_image = walk->mapping->image;
	walk->state = WALK_LOST;
	walk_lose_calls(walk);
}

void walk_accept_deferral(struct flow_walk *walk)
{
	struct deferrals *deferrals = &walk->deferrals;

	if (!deferrals->doubted.stretch)
		return;

	g_clear_pointer(&deferrals->doubted.stretch, g_free);
	if (walk->state == WALK_AT) {
		deferrals->proven = true;
		deferrals->prompt_targets = 0;
	}
}

void walk_return_unannounced(struct flow_walk *walk, uint32_t index)
{
	const struct block *branch = walk->block;
	uint64_t target;

	if (walk_rules(walk)->return_stack &&
	    (branch->last.call || (!walk->returns.count && !walk->returns_complete))) {
		walk_get_lost(walk);
	} else if (!return_stack_pop(&walk->returns, &target)) {
		walk_contradict(walk, index, CONFLICT_NO_TARGET, block_last_address(branch), 0);
	} else {
		/* Such a stretch knows its return addresses, so it can go on in another image. */
		if (walk_rules(walk)->silent_jumps && !walk_range_holds(walk, target))
			walk_enter_range(walk, target);
		walk_go_to(walk, target);
	}
}

static void take_silent_jump(struct flow_walk *walk)
{
	struct block *block = walk->block;
	const bool links = walk_run_branch(walk, true);

	if (block->last.target_unknown) {
		walk_get_lost(walk);
		return;
	}
	/* A jump is linked only after the jump that it leads to, so links never form a circle. */
	if (walk_go_to(walk, block_direct_target(block) + walk->bias) && links && walk->block &&
	    !walk->block->poked &&
	    (walk->block->end != BLOCK_ENDS_IN_SILENT_JUMP || walk->block->link)) {
		block->callee_or_target = walk->block;
		block->link = walk_rules(walk)->return_stack &&
					      flow_rules_pushes(walk_rules(walk), &block->last)
				      ? LINK_CALL
				      : LINK_JUMP;
	}
}

void walk_pass_block(struct flow_walk *walk, uint32_t index, struct jump_cycle *cycle)
{
	const struct block *block = walk->block;

	if (block->end == BLOCK_ENDS_IN_SILENT_JUMP) {
		if (jump_cycle_closes(cycle, block_limit(block) + walk->bias))
			walk_contradict(walk, index, CONFLICT_ENDLESS_LOOP,
					block_last_address(block), 0);
		else if (block_jumps_to_null(walk->blocks, block))
			walk_contradict(walk, index, CONFLICT_NULL_TARGET,
					block_last_address(block), 0);
		else
			take_silent_jump(walk);
		return;
	}

	walk_run_block(walk);
	if (block->end == BLOCK_GOES_ON)
		walk_go_to(walk, block_limit(block) + walk->bias);
	else if (block->end == BLOCK_ENDS_AT_DATA)
		walk_contradict(walk, index, CONFLICT_RAN_INTO_DATA, block_limit(block), 0);
	else
		walk_get_lost(walk);
}

void walk_forget_calls(struct flow_walk *walk)
{
	walk->returns.count = 0;
	walk->returns_complete = walk->state != WALK_WAITING;
}

void walk_forget_range(struct flow_walk *walk)
{
	walk_close_stretch(walk, STRETCH_ENDS_OPEN, 0);
	walk_count_branches(walk);
	walk->state = WALK_NOWHERE;
	walk->range_size = 0;
}

void walk_gap(struct flow_walk *walk)
{
	walk_forget_range(walk);
	walk_accept_deferral(walk);
	walk_forget_calls(walk);
}

void walk_change_process(struct flow_walk *walk)
{
	if (walk->kernel && !walk->source->guest)
		return;

	walk->range_size = 0;
	if (walk->state == WALK_AT)
		walk_get_lost(walk);
}
