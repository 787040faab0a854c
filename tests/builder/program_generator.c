/*
 * Functions are written callees first, so that every call's target is known, and main last. Each
 * calls only the tier before its own, which bounds how long a call takes.
 */
#include "builder/dice.h"
#include "builder/program.h"

#define TIERS 4
#define CHAIN_DEPTH 20 /* deeper than a tracer's return stack */
#define MAX_BLOCKS 20

struct generator {
	const struct program_recipe *recipe;
	struct program *program;
	struct dice dice;
	GArray *entries; /* of the functions so far */
	uint32_t first_callee; /* these two index `entries` */
	uint32_t callee_count;
};

static struct program_instruction *emit(struct generator *generator, enum op_kind kind)
{
	const struct op *chosen = NULL;
	uint32_t seen = 0;

	for (const struct op *op = op_table(generator->recipe->family); op->mnemonic; op++)
		if (op->kind == kind && op->level <= generator->recipe->level &&
		    dice_below(&generator->dice, ++seen) == 0)
			chosen = op;
	g_assert(chosen);
	return program_append(generator->program, chosen);
}

static void emit_plain(struct generator *generator, uint32_t most)
{
	for (uint32_t count = dice_below(&generator->dice, most + 1); count > 0; count--)
		emit(generator, OP_PLAIN);
}

static void aim(struct program_instruction *branch, uint32_t target)
{
	branch->targets[branch->target_count++] = target;
}

static uint32_t begin_function(struct generator *generator, const char *stem)
{
	const uint32_t entry = generator->program->instructions->len;
	g_autofree char *name = g_strdup_printf("%s_%u", stem, generator->entries->len);

	program_label(generator->program, name);
	g_array_append_val(generator->entries, entry);
	return entry;
}

static void emit_call(struct generator *generator, bool indirect)
{
	struct program_instruction *call = emit(generator, indirect ? OP_INDIRECT_CALL : OP_CALL);

	for (int i = 0; i < (indirect ? PROGRAM_MAX_TARGETS : 1); i++) {
		const uint32_t callee = generator->first_callee +
					dice_below(&generator->dice, generator->callee_count);

		aim(call, g_array_index(generator->entries, uint32_t, callee));
	}
}

/* Aims at block numbers, which emit_function() turns into instructions. */
static void emit_forward(struct generator *generator, enum op_kind kind, uint32_t block,
			 uint32_t last)
{
	static const uint8_t biases[] = { 2, 10, 30, 50, 70, 90, 98 };
	struct program_instruction *branch = emit(generator, kind);

	branch->taken_percent = biases[dice_below(&generator->dice, G_N_ELEMENTS(biases))];
	for (uint32_t i = 0; i < (kind == OP_INDIRECT_JUMP ? PROGRAM_MAX_TARGETS : 1); i++) {
		const uint32_t skip =
			kind == OP_INDIRECT_JUMP ? i : 1 + dice_below(&generator->dice, 2);

		aim(branch, MIN(block + 1 + skip, last));
	}
}

/* `loop_floor` is the first block that is in no loop yet. */
static void end_block(struct generator *generator, uint32_t block, uint32_t last,
		      uint32_t *loop_floor)
{
	const uint32_t roll = dice_below(&generator->dice, 1000);

	if (roll < 220 && generator->callee_count > 0) {
		emit_call(generator, roll < 40);
	} else if (roll >= 220 && roll < 320) {
		struct program_instruction *loop = emit(generator, OP_CONDITIONAL);

		aim(loop, MAX(*loop_floor, block < 2 ? 0 : block - 2));
		loop->taken_percent = (uint8_t)(50 + dice_below(&generator->dice, 40));
		*loop_floor = block + 1;
	} else if (roll >= 320 && roll < 420) {
		emit_forward(generator, roll < 390 ? OP_JUMP : OP_INDIRECT_JUMP, block, last);
	} else if (roll >= 420 && roll < 436) {
		emit(generator, roll < 428 ? OP_BARRIER : OP_WAIT);
	} else if (roll >= 436 && roll < 440 && !generator->recipe->handler) {
		emit(generator, OP_SYSTEM_CALL);
	} else {
		emit_forward(generator, OP_CONDITIONAL, block, last);
	}
}

static void emit_function(struct generator *generator)
{
	const struct program *program = generator->program;
	const uint32_t last = 4 + dice_below(&generator->dice, MAX_BLOCKS - 4);
	uint32_t starts[MAX_BLOCKS];
	uint32_t loop_floor = 0;

	const uint32_t entry = begin_function(generator, "work");

	for (uint32_t block = 0; block <= last; block++) {
		starts[block] = program->instructions->len;
		emit_plain(generator, 8);
		if (block < last)
			end_block(generator, block, last, &loop_floor);
	}
	emit(generator, OP_RETURN);

	for (uint32_t i = entry; i < program->instructions->len; i++) {
		struct program_instruction *at = program_at(program, i);

		if (at->op->kind == OP_CALL || at->op->kind == OP_INDIRECT_CALL)
			continue;
		for (size_t k = 0; k < at->target_count; k++)
			at->targets[k] = starts[at->targets[k]];
	}
}

static void emit_chain(struct generator *generator)
{
	for (int depth = 0; depth < CHAIN_DEPTH; depth++) {
		generator->first_callee = generator->entries->len - 1;
		generator->callee_count = 1;
		begin_function(generator, "nest");
		emit_plain(generator, 3);
		if (depth > 0)
			emit_call(generator, false);
		emit(generator, OP_RETURN);
	}
}

/* Calls each function in turn, or skips it. */
static void emit_main(struct generator *generator)
{
	const uint32_t entry = generator->program->instructions->len;
	const bool handler = generator->recipe->handler;

	program_label(generator->program, "main");
	for (uint32_t i = 0; i < generator->entries->len; i++) {
		emit_plain(generator, 3);

		const uint32_t after_call = generator->program->instructions->len + 2;
		struct program_instruction *skip = emit(generator, OP_CONDITIONAL);

		aim(skip, after_call);
		skip->taken_percent = handler ? 95 : 50;
		aim(emit(generator, OP_CALL), g_array_index(generator->entries, uint32_t, i));
	}
	if (handler) {
		emit(generator, OP_EXCEPTION_RETURN);
	} else {
		emit(generator, OP_SYSTEM_CALL);
		aim(emit(generator, OP_JUMP), entry);
	}
}

struct program *program_from_recipe(const struct program_recipe *recipe)
{
	const uint32_t per_tier = MAX((recipe->functions ?: 16) / TIERS, 1);
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(uint32_t));
	struct generator generator = {
		.recipe = recipe,
		.program = program_new(recipe->family, recipe->base ?: 0x401000),
		.dice = { recipe->seed },
		.entries = entries,
	};

	for (int tier = 0; tier < TIERS; tier++) {
		for (uint32_t i = 0; i < per_tier; i++)
			emit_function(&generator);
		generator.first_callee = entries->len - per_tier;
		generator.callee_count = per_tier;
	}
	emit_chain(&generator);
	emit_main(&generator);
	program_link(generator.program);
	return generator.program;
}
