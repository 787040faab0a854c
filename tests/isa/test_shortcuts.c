/* The quick ways through code give what decoding one instruction at a time gives. */
#include <glib.h>

#include "builder/dice.h"
#include "isa/straight.h"
#include "isa/x86_shapes.h"
#include "perfdata/cursor.h"
#include "support/test.h"

#define CODE_BYTES 64

/* Random bytes seldom start with the prefixes that real code has. */
static void fill(uint8_t *code, struct dice *dice)
{
	static const uint8_t common[] = { 0x66, 0xf2, 0xf3, 0x41, 0x44, 0x48,
					  0x4d, 0x0f, 0x0f, 0x04, 0x25 };

	for (size_t i = 0; i < CODE_BYTES; i++)
		code[i] = dice_below(dice, 3) ? (uint8_t)dice_below(dice, 256)
					      : common[dice_below(dice, G_N_ELEMENTS(common))];
}

static bool are_same(const struct instruction *a, const struct instruction *b)
{
	return a->kind == b->kind && a->size == b->size && a->conditional == b->conditional &&
	       a->call == b->call && a->returns == b->returns && a->no_op == b->no_op &&
	       a->far == b->far && a->undefined == b->undefined &&
	       a->displacement == b->displacement;
}

/* With fewer than 15 bytes at hand, only Zydis is asked. */
TEST(a_remembered_x86_shape_says_what_zydis_says)
{
	struct dice dice = { 1 };
	uint8_t code[CODE_BYTES];

	if (!x86_supported)
		skip();
	for (int round = 0; round < 20000; round++) {
		fill(code, &dice);
		for (const uint8_t *at = code; at + INSTRUCTION_MAX_BYTES <= code + CODE_BYTES;
		     at++) {
			struct instruction recalled;
			struct instruction decoded;
			const bool known = x86_decode(true, at, INSTRUCTION_MAX_BYTES, &recalled) &&
					   recalled.size < INSTRUCTION_MAX_BYTES;

			if (known != x86_decode(true, at, INSTRUCTION_MAX_BYTES - 1, &decoded) ||
			    (known && !are_same(&recalled, &decoded)))
				fail_msg("%02x %02x %02x %02x %02x", at[0], at[1], at[2], at[3],
					 at[4]);
		}
	}
}

TEST(a_known_x86_length_is_that_of_an_instruction_with_no_trap_or_lock)
{
	struct dice dice = { 3 };
	uint8_t code[CODE_BYTES];
	size_t known = 0;

	if (!x86_supported)
		skip();
	for (int round = 0; round < 100000; round++) {
		struct instruction decoded;

		fill(code, &dice);

		const bool valid = x86_decode(true, code, CODE_BYTES, &decoded);
		const size_t length = x86_known_length(code, CODE_BYTES);

		if (!length)
			continue;
		known++;
		assert_true(valid && decoded.kind != INSTRUCTION_TRAP && code[0] != 0xf0);
		assert_int_equal(length, decoded.size);
	}
	assert_true(known > 50000);
}

static struct branch_match match_one(enum isa isa, const uint8_t *code, size_t length,
				     int64_t distance)
{
	struct straight_block block = { .start = code,
					.branch = code + length,
					.distance = distance };

	straight_blocks_match(isa, &block, 1);
	return block.end;
}

TEST(a_block_never_runs_through_a_trap_or_an_unconditional_branch)
{
	struct dice dice = { 2 };
	uint8_t code[CODE_BYTES];
	size_t agreed = 0;

	for (int round = 0; round < 40000; round++) {
		const enum isa isa = round % 2 && x86_supported ? ISA_X86_64 : ISA_A64;
		const size_t length = 4 * (size_t)dice_below(&dice, 8);
		struct instruction instruction;
		size_t at = 0;

		fill(code, &dice);
		store_u64(code + length, isa == ISA_A64 ? 0xd65f03c0 : 0xc3, false); /* ret */
		if (!match_one(isa, code, length, 0).agrees)
			continue;
		for (; at < length; at += instruction.size) {
			require(instruction_decode(isa, code + at, CODE_BYTES - at, &instruction));
			assert_true(
				instruction.kind != INSTRUCTION_TRAP &&
				!(instruction_is_branch(&instruction) && !instruction.conditional));
		}
		assert_int_equal(at, length);
		agreed += length > 0;
	}
	assert_true(agreed > 10000);
}

TEST(blocks_matched_together_agree_as_each_does_alone)
{
	struct dice dice = { 4 };
	uint8_t code[STRAIGHT_MOST_BLOCKS][CODE_BYTES];
	struct straight_block blocks[STRAIGHT_MOST_BLOCKS];
	size_t agreed = 0;

	for (int round = 0; round < 200; round++) {
		const enum isa isa = round % 2 && x86_supported ? ISA_X86_64 : ISA_A64;

		for (size_t i = 0; i < STRAIGHT_MOST_BLOCKS; i++) {
			uint8_t *branch = code[i] + 4 * (size_t)dice_below(&dice, 8);

			fill(code[i], &dice);
			store_u64(branch, isa == ISA_A64 ? 0xd65f03c0 : 0xc3, false); /* ret */
			blocks[i] = (struct straight_block){ .start = code[i], .branch = branch };
		}
		straight_blocks_match(isa, blocks, STRAIGHT_MOST_BLOCKS);
		for (size_t i = 0; i < STRAIGHT_MOST_BLOCKS; i++) {
			assert_int_equal(
				blocks[i].end.agrees,
				match_one(isa, code[i], (size_t)(blocks[i].branch - code[i]), 0)
					.agrees);
			agreed += blocks[i].end.agrees;
		}
	}
	assert_in_range(agreed, 1000, 200 * STRAIGHT_MOST_BLOCKS - 1000);
}

TEST(a_block_end_agrees_only_with_the_distances_that_its_branch_can_go)
{
	struct dice dice = { 3 };
	uint8_t code[CODE_BYTES];
	size_t branches = 0;

	for (int round = 0; round < 200000; round++) {
		const enum isa isa = round % 2 && x86_supported ? ISA_X86_64 : ISA_A64;
		struct instruction at;

		fill(code, &dice);
		/* Random words are seldom A64 branches to a register. */
		if (isa == ISA_A64 && round % 10 == 0)
			store_u64(code,
				  0xd61f0000 | dice_below(&dice, 4) << 21 |
					  dice_below(&dice, 32) << 5,
				  false);
		if (!instruction_decode(isa, code, CODE_BYTES, &at))
			continue;

		const struct branch_match end = match_one(isa, code, 0, at.displacement);

		assert_true(instruction_is_branch(&at) || !end.agrees);
		assert_int_equal(match_one(isa, code, 0, at.displacement + 4).agrees,
				 end.agrees && at.kind == INSTRUCTION_INDIRECT);
		assert_true(!end.agrees ||
			    (end.call == at.call && end.conditional == at.conditional &&
			     end.indirect == (at.kind == INSTRUCTION_INDIRECT)));
		branches += end.agrees;
	}
	assert_true(branches > 10000);
}
