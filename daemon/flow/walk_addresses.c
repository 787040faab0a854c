/* The part of the walk that takes addresses at which the trace says that execution was. */
#include "flow/walk_steps.h"

static uint64_t last_step(const struct flow_walk *walk)
{
	return walk->came_from ? block_last_address(walk->came_from) : walk->block->start;
}

/* If the tracer states a target that is on top of its stack, it may or may not have popped it. */
static void note_stated_target(struct flow_walk *walk, uint64_t address)
{
	if (!walk->block->last.call && walk->returns.count &&
	    return_stack_top(&walk->returns) == address)
		walk_lose_calls(walk);
}

void walk_address(struct flow_walk *walk, uint32_t index, uint64_t address)
{
	if (walk->state == WALK_WAITING)
		note_stated_target(walk, address);
	else if (walk->state == WALK_AT && address != walk->block->start + walk->bias)
		walk_contradict(walk, index, CONFLICT_OTHER_ADDRESS, last_step(walk), address);

	walk_close_stretch(walk, STRETCH_ENDS_AT_ADDRESS, address);
	walk_start_at(walk, address);
}

/* Runs the instructions before `address`, none of which may need anything from the trace. */
static void run_until(struct flow_walk *walk, uint32_t index, uint64_t address)
{
	struct jump_cycle cycle = { 0 };

	while (walk->state == WALK_AT) {
		const struct block *block = walk->block;
		const uint64_t link_address = address - walk->bias;
		/* Execution can have stopped this far without running the block's branch. */
		const uint64_t furthest = block->end <= BLOCK_ENDS_IN_SILENT_JUMP
						  ? block_last_address(block)
						  : block_limit(block);
		const bool beyond = link_address > furthest;
		unsigned length;

		if (!beyond && blocks_count_before(walk->blocks, block, link_address, &length)) {
			walk_run_part(walk, length, link_address);
			return;
		}
		if (address == 0 && block_jumps_to_null(walk->blocks, block)) {
			walk_run_block(walk);
			return;
		}
		/* Apollo Lake can give the address after a branch such as INT, not its own. */
		if (walk_rules(walk)->silent_jumps && block->end == BLOCK_ENDS_IN_BRANCH &&
		    (block->last.far || block->last.kind == INSTRUCTION_INDIRECT) &&
		    link_address == block_limit(block)) {
			walk_run_block(walk);
			return;
		}
		if (block->end != BLOCK_ENDS_IN_BRANCH && block->end != BLOCK_ENDS_AT_DATA &&
		    (beyond || walk_rules(walk)->silent_jumps))
			walk_pass_block(walk, index, &cycle);
		else
			walk_contradict(walk, index, CONFLICT_STRAY_EXCEPTION,
					beyond ? furthest : last_step(walk), address);
	}
}

void walk_exception(struct flow_walk *walk, uint32_t index, uint64_t return_address, bool is_target)
{
	if (is_target && walk->state == WALK_WAITING)
		note_stated_target(walk, return_address);
	else if (walk->state == WALK_WAITING)
		walk_return_unannounced(walk, index);
	if (!is_target)
		run_until(walk, index, return_address);

	walk_close_stretch(walk, is_target ? STRETCH_ENDS_AT_ADDRESS : STRETCH_ENDS_IN_EXCEPTION,
			   return_address);
	walk->state = WALK_NOWHERE;
}

/* The walk now knows exactly where it is, though missed atoms may have left wrong calls. */
static void regain_position(struct flow_walk *walk)
{
	if (walk->deferrals.may_have_missed_atoms || walk->state == WALK_LOST)
		walk_lose_calls(walk);
	walk_accept_deferral(walk);
	walk->deferrals.may_have_missed_atoms = false;
	walk->deferrals.contradicted_image = NULL;
}

void walk_to_position(struct flow_walk *walk, uint32_t index, uint64_t address)
{
	run_until(walk, index, address);
	walk_close_stretch(walk, STRETCH_ENDS_IN_EXCEPTION, address);
	regain_position(walk);
	walk->state = WALK_NOWHERE;
}

void walk_resume(struct flow_walk *walk, uint64_t address)
{
	walk_close_stretch(walk, STRETCH_ENDS_OPEN, 0);
	regain_position(walk);
	walk_start_at(walk, address);
	walk->changed_image = false;
}

void walk_pause(struct flow_walk *walk)
{
	walk_close_stretch(walk, STRETCH_ENDS_OPEN, 0);
	regain_position(walk);
	walk->returns_complete = false;
	walk->state = WALK_NOWHERE;
}
