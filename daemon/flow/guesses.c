#include "flow/guesses.h"

#include "base/search.h"

/* How far a guessed jump may go where no symbol gives the bounds of the function. */
#define REACH_BYTES 2048
#define MAX_FUNCTION_BYTES 32768

struct guesser {
	struct blocks *blocks;
	const struct stretch *stretch;
	GHashTable *visited_blocks;
	GHashTable *walked; /* the link addresses of the instructions on the path */
	void (*consider)(void *context, const struct guess *guess);
	void *context;

	/* The instructions from `targets_from` on, which neighbouring guesses share as targets. */
	GArray *targets;
	uint64_t targets_from;
};

/* Kernels and tracers turn jumps and calls into NOPs and back; anything else is rarer. */
double guess_prior(const struct guess *guess)
{
	struct instruction instruction = { 0 };

	blocks_instruction(guess->blocks, guess->address, &instruction);
	if (instruction.conditional && guess->kind != GUESS_NO_BRANCH)
		return -0.5;
	if (guess->kind != GUESS_NO_BRANCH)
		return instruction.no_op && guess->kind == GUESS_JUMP ? 0.4 : 0.1;
	return instruction.kind == INSTRUCTION_DIRECT && !instruction.conditional
		       ? (instruction.call ? 0.3 : 0.4)
		       : -1;
}

static void propose(const struct guesser *guesser, struct guess guess, enum guess_kind kind,
		    uint64_t target)
{
	guess.kind = kind;
	guess.target = target;
	guesser->consider(guesser->context, &guess);
}

/* x86 code falls into step within a few instructions, even from a start that is none. */
static void list_targets(struct guesser *guesser, uint64_t first, uint64_t limit)
{
	const bool a64 = guesser->blocks->rules.isa == ISA_A64;

	if (guesser->targets->len && guesser->targets_from == first)
		return;

	g_array_set_size(guesser->targets, 0);
	guesser->targets_from = first;
	for (uint64_t at = first; at < limit;) {
		struct instruction instruction = { .size = 4 };
		const bool decoded = a64 || blocks_instruction(guesser->blocks, at, &instruction);

		if (decoded)
			g_array_append_val(guesser->targets, at);
		at += decoded ? instruction.size : 1;
	}
}

static void propose_targets(struct guesser *guesser, struct guess guess, enum guess_kind kind)
{
	const uint64_t address = guess.address;
	const struct symbol *function = symbol_at(guesser->blocks->window.image->file, address);
	const struct stretch *stretch = guesser->stretch;

	if (function && function->size && function->size <= MAX_FUNCTION_BYTES)
		list_targets(guesser, function->start, function->start + function->size);
	else
		list_targets(guesser, address - MIN(address, REACH_BYTES), address + REACH_BYTES);

	for (size_t i = 0; i < guesser->targets->len; i++)
		propose(guesser, guess, kind, g_array_index(guesser->targets, uint64_t, i));
	if (stretch->ending != STRETCH_ENDS_OPEN && stretch->end.blocks == guesser->blocks)
		propose(guesser, guess, kind, stretch->end.address);
}

static bool is_plain_jump(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_DIRECT && !instruction->conditional &&
	       !instruction->call;
}

static void propose_likely(struct guesser *guesser, struct guess guess,
			   const struct instruction *instruction)
{
	const bool silent_jumps = guesser->blocks->rules.silent_jumps;

	/* No x86 jump fits in one byte. */
	if (instruction->no_op && instruction->size > 1)
		propose_targets(guesser, guess, GUESS_JUMP);
	if (instruction->no_op && instruction->size > 1 && silent_jumps)
		propose_targets(guesser, guess, GUESS_CONDITIONAL);
	if (instruction_is_branch(instruction))
		propose(guesser, guess, GUESS_NO_BRANCH, 0);
	if (instruction->conditional && silent_jumps)
		propose(guesser, guess, GUESS_JUMP,
			guess.address + (uint64_t)instruction->displacement);
	if (is_plain_jump(instruction)) {
		propose(guesser, guess, GUESS_INDIRECT, 0);
		propose_targets(guesser, guess, GUESS_CONDITIONAL);
		propose_targets(guesser, guess, GUESS_JUMP);
	}
}

static void note_instructions(void *context, struct blocks *blocks, const struct block *block)
{
	const struct guesser *guesser = context;
	struct instruction instruction;

	if (blocks != guesser->blocks || !g_hash_table_add(guesser->visited_blocks, (void *)block))
		return;

	for (uint64_t at = block->start;
	     at < block_limit(block) && blocks_instruction(blocks, at, &instruction);
	     at += instruction.size)
		g_hash_table_add(guesser->walked, GSIZE_TO_POINTER(at));
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(left, right);
}

void guesses_make(const struct contradiction *found, enum guess_round round, uint64_t *steps,
		  void (*consider)(void *context, const struct guess *guess), void *context)
{
	g_autoptr(GHashTable) visited_blocks = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) walked = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint64_t));
	g_autoptr(GList) addresses = NULL;
	struct guesser guesser = { found->blocks, found->stretch, visited_blocks, walked,
				   consider,	  context,	  targets,	  0 };

	/* With an atom for every branch, stretches are too short to tell so many guesses apart. */
	if (round == GUESSES_UNLIKELY && !found->blocks->rules.silent_jumps)
		return;

	replay_stretch(
		&(struct replay){ .visit = note_instructions, .context = &guesser, .steps = steps },
		found->stretch);
	addresses = g_list_sort(g_hash_table_get_keys(walked), compare_addresses);
	for (const GList *item = addresses; item; item = item->next) {
		struct guess guess = { .blocks = found->blocks,
				       .address = GPOINTER_TO_SIZE(item->data) };
		struct instruction instruction = { 0 };

		blocks_instruction(guess.blocks, guess.address, &instruction);
		guess.size = instruction.size;
		if (round == GUESSES_LIKELY)
			propose_likely(&guesser, guess, &instruction);
		else if (instruction.conditional)
			propose_targets(&guesser, guess, GUESS_CONDITIONAL);
	}
}
