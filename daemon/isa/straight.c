#include "isa/straight.h"

#include "isa/x86_shapes.h"
#include "perfdata/cursor.h"

/* Stands for the size of an instruction that execution may not be able to run through. */
#define PAST_ANY_BLOCK (INT32_MAX / 2)

static inline int32_t pass_x86(const uint8_t *bytes)
{
	static const int32_t stops[8] = { [SHAPE_UNLISTED >> 4] = PAST_ANY_BLOCK,
					  [(SHAPE_DIRECT >> 4)... 7] = PAST_ANY_BLOCK };
	const struct x86_shape shape = x86_known_shape_of(bytes);
	const uint8_t entry = x86_shape_entry(shape);

	return (int32_t)x86_shape_length(bytes, shape, entry) +
	       stops[(entry & SHAPE_CLASS_BITS) >> 4];
}

/* Its top byte tells an unconditional branch or a trap, and some that are too rare to matter. */
static inline int32_t pass_a64(const uint8_t *bytes)
{
	static const int32_t stops[256] = {
		[0x14 ... 0x17] = PAST_ANY_BLOCK, [0x55 ... 0x57] = PAST_ANY_BLOCK,
		[0x74 ... 0x77] = PAST_ANY_BLOCK, [0x94 ... 0x97] = PAST_ANY_BLOCK,
		[0xd4] = PAST_ANY_BLOCK,	  [0xd6 ... 0xd7] = PAST_ANY_BLOCK,
		[0xf4 ... 0xf7] = PAST_ANY_BLOCK,
	};

	return 4 + stops[bytes[3]];
}

/* These two have no branches, since the processor cannot predict how a block ends. */
static inline struct branch_match common_x86_end(const uint8_t *bytes, int64_t distance)
{
	const struct x86_shape shape = x86_known_shape_of(bytes);
	const uint8_t entry = x86_shape_entry(shape);
	const unsigned class = entry & SHAPE_CLASS_BITS;
	const int64_t size = entry & SHAPE_LENGTH_BITS;
	const uint8_t *operand = bytes + shape.opcode_at + 1;
	const int64_t displacement =
		size == shape.opcode_at + 2 ? (int8_t)*operand : (int32_t)load_u32(operand, false);
	const bool direct = (class == SHAPE_CONDITIONAL) | (class == SHAPE_DIRECT);

	return (struct branch_match){
		.agrees = (class >= SHAPE_RETURN) | (direct & (size + displacement == distance)),
		.conditional = class == SHAPE_CONDITIONAL,
		.call = (class == SHAPE_INDIRECT_CALL) |
			((class == SHAPE_DIRECT) & (operand[-1] == 0xe8)),
		.indirect = class >= SHAPE_RETURN,
	};
}

static inline struct branch_match common_a64_end(uint32_t opcode, int64_t distance)
{
	const bool always = (opcode & 0x7c000000) == 0x14000000; /* B, BL */
	const bool on_flags_or_zero =
		(opcode >> 24 == 0x54) | ((opcode & 0x7e000000) == 0x34000000);
	const bool on_bit = (opcode & 0x7e000000) == 0x36000000;
	const bool by_register =
		((opcode & 0xffdffc1f) == 0xd61f0000) | ((opcode & 0xfffffc1f) == 0xd65f0000);
	const bool reaches_26 = 4 * sign_extend(opcode, 26) == distance;
	const bool reaches_19 = 4 * sign_extend(opcode >> 5, 19) == distance;
	const bool reaches_14 = 4 * sign_extend(opcode >> 5, 14) == distance;

	return (struct branch_match){
		.agrees = by_register | (always & reaches_26) | (on_flags_or_zero & reaches_19) |
			  (on_bit & reaches_14),
		.conditional = on_flags_or_zero | on_bit,
		.call = (always & opcode >> 31) | (by_register & opcode >> 21),
		.indirect = by_register,
	};
}

/*
 * Each round takes one instruction of every block that has any left. So no step waits for the one
 * before it, and none depends on a branch that the processor would have to guess.
 */
static inline __attribute__((always_inline)) void match(bool x86, struct straight_block *blocks,
							size_t count)
{
	int32_t reached[STRAIGHT_MOST_BLOCKS]; /* from the branch, so negative at first */
	uint32_t unfinished[STRAIGHT_MOST_BLOCKS];
	size_t left = 0;

	for (uint32_t i = 0; i < count; i++) {
		reached[i] = (int32_t)(blocks[i].start - blocks[i].branch);
		unfinished[left] = i;
		left += (uint32_t)reached[i] >> 31;
	}
	while (left) {
		const size_t in_round = left;

		left = 0;
		for (size_t k = 0; k < in_round; k++) {
			const uint32_t i = unfinished[k];
			const uint8_t *bytes = blocks[i].branch + reached[i];

			reached[i] += x86 ? pass_x86(bytes) : pass_a64(bytes);
			unfinished[left] = i;
			left += (uint32_t)reached[i] >> 31;
		}
	}
	for (size_t i = 0; i < count; i++) {
		struct straight_block *block = &blocks[i];

		block->end = x86 ? common_x86_end(block->branch, block->distance)
				 : common_a64_end(load_u32(block->branch, false), block->distance);
		block->end.agrees &= reached[i] == 0;
	}
}

void straight_blocks_match(enum isa isa, struct straight_block *blocks, size_t count)
{
	if (isa == ISA_X86_64) {
		match(true, blocks, count);
	} else if (isa == ISA_A64) {
		match(false, blocks, count);
	} else {
		for (size_t i = 0; i < count; i++)
			blocks[i].end.agrees = false;
	}
}
