#include "flow/replay.h"

#include "flow/return_stack.h"

/*
 * A wrong path meets a not-taken atom at about every second compressed return. A guess that passes
 * so many of them agrees, even if the rest of the stretch cannot be followed.
 */
#define RETURNS_TO_AGREE 8

struct replayer {
	const struct replay *replay;
	const struct stretch *stretch;
	const struct flow_rules *rules;
	struct code_address position;
	/* The calls made in the stretch. `call_blocks` has the code of each, by the same index. */
	struct return_stack calls;
	struct blocks *call_blocks[RETURN_STACK_DEPTH];
	unsigned earlier_returns; /* how many of the stretch's own return addresses are used up */
	/* The next branch that the trace must speak of, or the last one that it did. */
	uint64_t branch_address;
	struct instruction branch;
	bool assumed_return; /* it went on at a return address that it could not know */
	unsigned guess_runs;
	unsigned returns_since_guess;
	bool stopped; /* find_branch() came to the address at which the stretch ends */
};

static const struct guess *guess_in(const struct replayer *replayer, const struct blocks *blocks)
{
	const struct guess *guess = replayer->replay->guess;
	const unsigned most_runs = replayer->replay->most_guess_runs;

	if (most_runs && replayer->guess_runs >= most_runs)
		return NULL;
	return guess && guess->blocks == blocks ? guess : NULL;
}

static struct instruction guessed_instruction(const struct guess *guess)
{
	return (struct instruction){
		.kind = guess->kind == GUESS_INDIRECT ? INSTRUCTION_INDIRECT : INSTRUCTION_DIRECT,
		.size = guess->size,
		.conditional = guess->kind == GUESS_CONDITIONAL,
		.returns = guess->kind == GUESS_INDIRECT,
		.displacement = (int64_t)(guess->target - guess->address),
	};
}

static void take_branch(struct replayer *replayer, bool taken)
{
	const struct instruction *branch = &replayer->branch;
	const uint64_t after = replayer->branch_address + branch->size;

	if (taken && flow_rules_pushes(replayer->rules, branch)) {
		return_stack_push(&replayer->calls, after);
		replayer->call_blocks[replayer->calls.top] = replayer->position.blocks;
	}
	replayer->position.address =
		taken && branch->kind == INSTRUCTION_DIRECT
			? replayer->branch_address + (uint64_t)branch->displacement
			: after;
}

static bool pop_return(struct replayer *replayer, struct code_address *ret)
{
	if (replayer->calls.count) {
		ret->blocks = replayer->call_blocks[replayer->calls.top];
		return return_stack_pop(&replayer->calls, &ret->address);
	}
	if (replayer->earlier_returns >= replayer->stretch->return_count)
		return false;

	*ret = stretch_returns(replayer->stretch)[replayer->earlier_returns++];
	return true;
}

static const struct guess *guess_in_block(const struct replayer *replayer,
					  const struct block *block)
{
	const struct guess *guess = guess_in(replayer, replayer->position.blocks);

	return guess && guess->address - block->start < block->size_bytes ? guess : NULL;
}

/*
 * Sets the replayer's branch to the first one in the block. Returns false if it has none. `guess`
 * is NULL unless it lies in the block.
 */
static bool find_branch_in(struct replayer *replayer, const struct block *block,
			   const struct guess *guess)
{
	replayer->guess_runs += guess != NULL;
	if (guess && guess->kind != GUESS_NO_BRANCH) {
		replayer->branch_address = guess->address;
		replayer->branch = guessed_instruction(guess);
		return true;
	}
	if (block->end <= BLOCK_ENDS_IN_SILENT_JUMP && !guess) {
		replayer->branch_address = block_last_address(block);
		replayer->branch = block->last;
		return true;
	}
	replayer->branch_address = block_limit(block);
	return false;
}

static bool stops_in(const struct replayer *replayer, const struct block *block,
		     const struct code_address *stop)
{
	unsigned length;

	return stop->blocks == replayer->position.blocks &&
	       stop->address <= replayer->branch_address &&
	       blocks_count_before(stop->blocks, block, stop->address, &length);
}

/* Goes on to the next branch that is not silent, or to `stop` if that is given and comes first. */
static enum replay_result find_branch(struct replayer *replayer, const struct code_address *stop)
{
	const struct replay *replay = replayer->replay;
	struct blocks *blocks = replayer->position.blocks;
	struct jump_cycle cycle = { 0 };

	for (;;) {
		const struct block *block =
			blocks ? blocks_at(blocks, replayer->position.address) : NULL;
		const struct guess *guess;
		bool has_branch;

		++*replay->steps;
		if (!block)
			return REPLAY_UNDECIDED;
		if (replay->visit)
			replay->visit(replay->context, blocks, block);

		guess = guess_in_block(replayer, block);
		has_branch = find_branch_in(replayer, block, guess);
		replayer->stopped = stop && stops_in(replayer, block, stop);
		if (replayer->stopped)
			return REPLAY_AGREES;
		if (!has_branch) {
			if (block->end == BLOCK_ENDS_AT_DATA)
				return REPLAY_FAILS;
			if (block->end == BLOCK_ENDS_WITH_CODE)
				return REPLAY_UNDECIDED;
			replayer->position.address = block_limit(block);
			continue;
		}

		if (!flow_rules_is_silent(replayer->rules, &replayer->branch))
			return REPLAY_AGREES;
		if (replayer->branch.target_unknown)
			return REPLAY_UNDECIDED;
		if (!guess && block_jumps_to_null(blocks, block))
			return stop && !stop->blocks ? REPLAY_UNDECIDED : REPLAY_FAILS;
		if (jump_cycle_closes(&cycle, replayer->branch_address))
			return REPLAY_FAILS;
		take_branch(replayer, true);
	}
}

/* Finds the call that returns to `target`, or else any instruction that ends there. */
static bool find_instruction_before(const struct replayer *replayer, struct code_address target,
				    struct instruction *ret)
{
	/* x86 code cannot be read backwards, so each size that a call can have is tried. */
	static const uint8_t x86_sizes[] = { 5, 2, 3, 6, 7, 4, 8, 9, 0 };
	static const uint8_t a64_sizes[] = { 4, 0 };
	const struct guess *guess = guess_in(replayer, target.blocks);
	bool found = false;

	if (guess && guess->address + guess->size == target.address) {
		*ret = guessed_instruction(guess);
		return true;
	}
	for (const uint8_t *size = replayer->rules->isa == ISA_A64 ? a64_sizes : x86_sizes;
	     target.blocks && *size && !(found && ret->call); size++) {
		struct instruction before;

		if (blocks_instruction(target.blocks, target.address - *size, &before) &&
		    before.size == *size) {
			*ret = before;
			found = true;
		}
	}
	return found;
}

/* A retpoline's call is followed by a trap for speculation, which no return ever comes back to. */
static bool is_speculation_trap(struct code_address at)
{
	const struct block *block = at.blocks ? blocks_at(at.blocks, at.address) : NULL;

	return block && ((block->end == BLOCK_ENDS_IN_SILENT_JUMP &&
			  block_direct_target(block) == block->start) ||
			 (block->length == 1 && block->last.far));
}

/*
 * Any stretch that ends at an indirect branch agrees with the trace, so wrong paths often do by
 * chance. A return that does not go back to its call gives most of them away.
 */
static enum replay_result judge_target(struct replayer *replayer, struct code_address target)
{
	struct instruction before;
	struct code_address expected;

	if (replayer->branch.far)
		return target.blocks ? REPLAY_AGREES : REPLAY_CONFIRMED;
	if (!replayer->branch.returns)
		return REPLAY_AGREES;
	if (pop_return(replayer, &expected))
		return expected.blocks == target.blocks && expected.address == target.address
			       ? REPLAY_CONFIRMED
		       : is_speculation_trap(expected) ? REPLAY_AGREES
						       : REPLAY_FAILS;
	if (!find_instruction_before(replayer, target, &before))
		return REPLAY_AGREES;
	if (!before.call)
		return REPLAY_FAILS;
	if (before.kind != INSTRUCTION_DIRECT || target.blocks != replayer->position.blocks)
		return REPLAY_AGREES;

	/* Tail calls are why a return from another function is no failure. */
	struct elf_file *file = target.blocks->window.image->file;
	const struct symbol *callee =
		symbol_at(file, target.address - before.size + (uint64_t)before.displacement);

	return callee && callee == symbol_at(file, replayer->branch_address) ? REPLAY_CONFIRMED
									     : REPLAY_AGREES;
}

/*
 * Each contradiction loses the walk its calls, so the stretches of a frequent one know few of them.
 * They are probably those of another stretch with the same start.
 */
static bool assume_return(struct replayer *replayer)
{
	const struct code_address *start = &replayer->stretch->start;
	const struct stretch *like = g_hash_table_lookup(start->blocks->deepest_stretches,
							 GSIZE_TO_POINTER(start->address));

	if (!like || replayer->earlier_returns >= like->return_count)
		return false;

	replayer->position = stretch_returns(like)[replayer->earlier_returns++];
	replayer->assumed_return = true;
	return true;
}

/* With a return stack, the tracer leaves out the targets of most returns. */
static enum replay_result return_unannounced(struct replayer *replayer)
{
	const struct instruction *branch = &replayer->branch;

	if (!replayer->rules->return_stack ||
	    (replayer->rules->silent_jumps && (!branch->returns || branch->far)))
		return REPLAY_FAILS;
	if (pop_return(replayer, &replayer->position))
		return REPLAY_AGREES;
	if (replayer->stretch->returns_complete)
		return REPLAY_FAILS;

	return assume_return(replayer) ? REPLAY_AGREES : REPLAY_UNDECIDED;
}

static bool is_indirect(const struct instruction *branch)
{
	return branch->kind == INSTRUCTION_INDIRECT || branch->far;
}

static enum replay_result judge_end(struct replayer *replayer, bool waiting)
{
	const struct stretch *stretch = replayer->stretch;
	enum replay_result result;

	if (stretch->ending == STRETCH_ENDS_OPEN)
		return REPLAY_AGREES;
	if (stretch->ending == STRETCH_ENDS_AT_ADDRESS && waiting)
		return judge_target(replayer, stretch->end);
	if (stretch->ending == STRETCH_ENDS_AT_ADDRESS)
		return replayer->position.address == stretch->end.address ? REPLAY_AGREES
									  : REPLAY_FAILS;
	if (waiting && (result = return_unannounced(replayer)) != REPLAY_AGREES)
		return result;

	result = find_branch(replayer,
			     stretch->ending == STRETCH_ENDS_IN_EXCEPTION ? &stretch->end : NULL);
	if (result != REPLAY_AGREES)
		return result;
	if (stretch->ending == STRETCH_ENDS_IN_EXCEPTION)
		return replayer->stopped ? REPLAY_CONFIRMED : REPLAY_FAILS;
	return is_indirect(&replayer->branch) ? judge_target(replayer, stretch->end) : REPLAY_FAILS;
}

/* Sets `waiting` if the atom falls on an indirect branch. */
static enum replay_result take_atom(struct replayer *replayer, bool taken, bool *waiting)
{
	const struct instruction *branch = &replayer->branch;
	enum replay_result result = *waiting ? return_unannounced(replayer) : REPLAY_AGREES;

	if (result == REPLAY_AGREES)
		result = find_branch(replayer, NULL);
	if (result != REPLAY_AGREES)
		return result;
	if ((branch->target_unknown && taken) || branch->may_fall_through)
		return REPLAY_UNDECIDED;
	if (branch->far || (!taken && instruction_always_leaves(branch)))
		return REPLAY_FAILS;
	if (replayer->rules->silent_jumps && is_indirect(branch) && !branch->returns)
		return REPLAY_FAILS;

	take_branch(replayer, taken);
	*waiting = taken && is_indirect(branch);
	replayer->returns_since_guess += *waiting && replayer->guess_runs;
	return REPLAY_AGREES;
}

enum replay_result replay_stretch(const struct replay *replay, const struct stretch *stretch)
{
	/* The stacks are large, and only their counts need a value. */
	struct replayer replayer;
	enum replay_result result = REPLAY_AGREES;
	bool waiting = false;

	replayer.replay = replay;
	replayer.stretch = stretch;
	replayer.rules = &stretch->start.blocks->rules;
	replayer.position = stretch->start;
	replayer.assumed_return = false;
	replayer.guess_runs = replayer.returns_since_guess = 0;
	replayer.calls.top = replayer.calls.count = replayer.earlier_returns = 0;
	for (uint32_t i = 0; result == REPLAY_AGREES && i < stretch->atom_count; i++)
		result = take_atom(&replayer, stretch_atom(stretch, i), &waiting);
	if (result == REPLAY_AGREES)
		result = judge_end(&replayer, waiting);

	if (result == REPLAY_FAILS && replayer.assumed_return)
		result = REPLAY_UNDECIDED;
	if (result == REPLAY_UNDECIDED && replayer.rules->silent_jumps &&
	    replayer.returns_since_guess >= RETURNS_TO_AGREE)
		return REPLAY_AGREES;
	return result;
}
