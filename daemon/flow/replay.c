#include "flow/replay.h"

#include "flow/return_stack.h"

struct replayer {
	const struct replay *replay;
	struct blocks *blocks;
	uint64_t position;
	struct return_stack calls;
	/* The next instruction that takes an atom, or the last one that took one. */
	uint64_t branch_address;
	struct instruction branch;
};

static struct instruction guessed_instruction(const struct guess *guess)
{
	return (struct instruction){
		.kind = guess->kind == GUESS_INDIRECT ? INSTRUCTION_INDIRECT : INSTRUCTION_DIRECT,
		.size = 4,
		.conditional = guess->kind == GUESS_CONDITIONAL,
		.call = guess->kind == GUESS_CALL,
		.returns = guess->kind == GUESS_INDIRECT,
		.displacement = (int64_t)(guess->target - guess->address),
	};
}

static enum replay_result find_branch(struct replayer *replayer)
{
	const struct replay *replay = replayer->replay;
	const struct guess *guess = replay->guess;

	for (uint64_t at = replayer->position;;) {
		const struct block *block = blocks_at(replayer->blocks, at);
		bool guessed;

		++*replay->steps;
		if (!block)
			return REPLAY_UNDECIDED;
		if (replay->visit)
			replay->visit(replay->context, block);

		at = block_limit(block);
		guessed = guess && guess->address >= block->start && guess->address < at;
		if (guessed && guess->kind != GUESS_NO_BRANCH) {
			replayer->branch_address = guess->address;
			replayer->branch = guessed_instruction(guess);
			return REPLAY_AGREES;
		}
		if (block->end == BLOCK_ENDS_IN_ATOM && !guessed) {
			replayer->branch_address = at - 4;
			replayer->branch = block->last;
			return REPLAY_AGREES;
		}
		if (block->end == BLOCK_ENDS_AT_DATA || block->end == BLOCK_ENDS_WITH_CODE) {
			replayer->branch_address = at;
			return block->end == BLOCK_ENDS_AT_DATA ? REPLAY_FAILS : REPLAY_UNDECIDED;
		}
	}
}

static bool follows_call(const struct replayer *replayer, uint64_t address, struct instruction *ret)
{
	const struct guess *guess = replayer->replay->guess;
	uint32_t opcode;

	if (guess && guess->address == address - 4)
		*ret = guessed_instruction(guess);
	else if (blocks_opcode(replayer->blocks, address - 4, &opcode))
		*ret = a64_decode(opcode);
	else
		return false;
	return true;
}

/*
 * Any stretch that ends at an indirect branch agrees with the trace, so wrong ways often do by
 * chance. A return that does not go back to its call gives most of them away.
 */
static enum replay_result judge_target(struct replayer *replayer, uint64_t target)
{
	struct instruction before;
	uint64_t expected;

	if (!replayer->branch.returns)
		return REPLAY_AGREES;
	if (return_stack_pop(&replayer->calls, &expected))
		return expected == target ? REPLAY_CONFIRMED : REPLAY_FAILS;
	if (!follows_call(replayer, target, &before))
		return REPLAY_AGREES;
	if (!before.call)
		return REPLAY_FAILS;
	if (before.kind != INSTRUCTION_DIRECT)
		return REPLAY_AGREES;

	/* Tail calls are why a return from another function is no failure. */
	struct elf_file *file = replayer->blocks->window.image->file;
	const struct symbol *callee = symbol_at(file, target - 4 + (uint64_t)before.displacement);

	return callee && callee == symbol_at(file, replayer->branch_address) ? REPLAY_CONFIRMED
									     : REPLAY_AGREES;
}

/* With a return stack, the tracer leaves out the targets of most returns. */
static enum replay_result return_unannounced(struct replayer *replayer)
{
	if (!replayer->blocks->rules.return_stack)
		return REPLAY_FAILS;
	return return_stack_pop(&replayer->calls, &replayer->position) ? REPLAY_AGREES
								       : REPLAY_UNDECIDED;
}

static enum replay_result judge_end(struct replayer *replayer, const struct stretch *stretch,
				    bool waiting)
{
	enum replay_result result;

	if (stretch->ending == STRETCH_ENDS_OPEN)
		return REPLAY_AGREES;
	if (stretch->ending == STRETCH_ENDS_AT_ADDRESS && waiting)
		return judge_target(replayer, stretch->end);
	if (stretch->ending == STRETCH_ENDS_AT_ADDRESS)
		return replayer->position == stretch->end ? REPLAY_AGREES : REPLAY_FAILS;
	if (waiting && (result = return_unannounced(replayer)) != REPLAY_AGREES)
		return result;

	replayer->branch_address = 0;
	result = find_branch(replayer);
	if (stretch->end >= replayer->position && stretch->end <= replayer->branch_address)
		return REPLAY_CONFIRMED;
	return result == REPLAY_UNDECIDED ? REPLAY_UNDECIDED : REPLAY_FAILS;
}

enum replay_result replay_stretch(const struct replay *replay, struct blocks *blocks,
				  const struct stretch *stretch)
{
	struct replayer replayer = { .replay = replay,
				     .blocks = blocks,
				     .position = stretch->start };
	const struct instruction *branch = &replayer.branch;
	bool waiting = false;

	for (uint32_t i = 0; i < stretch->atom_count; i++) {
		const bool taken = stretch->atoms[i / 64] >> (i % 64) & 1;
		enum replay_result result = waiting ? return_unannounced(&replayer) : REPLAY_AGREES;

		if (result == REPLAY_AGREES)
			result = find_branch(&replayer);
		if (result != REPLAY_AGREES)
			return result;
		if (branch->target_unknown && taken)
			return REPLAY_UNDECIDED;
		if (!taken && instruction_always_leaves(branch))
			return REPLAY_FAILS;

		if (taken && branch->call)
			return_stack_push(&replayer.calls, replayer.branch_address + 4);
		waiting = taken && branch->kind == INSTRUCTION_INDIRECT;
		replayer.position =
			replayer.branch_address + (taken && branch->kind == INSTRUCTION_DIRECT
							   ? (uint64_t)branch->displacement
							   : 4);
	}
	return judge_end(&replayer, stretch, waiting);
}
