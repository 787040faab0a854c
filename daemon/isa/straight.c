#include "isa/straight.h"

#include "isa/x86_shapes.h"
#include "perfdata/cursor.h"

/* These two stop at `end`, or at an instruction that execution may not be able to run through. */
static inline size_t skip_x86(const uint8_t *bytes, size_t end)
{
	size_t at = 0;

	while (at < end) {
		const struct x86_shape shape = x86_shape_of(bytes + at);
		const uint8_t entry = x86_shape_entry(shape);

		if ((unsigned)(entry & SHAPE_CLASS_BITS) - SHAPE_PLAIN >
		    SHAPE_CONDITIONAL - SHAPE_PLAIN)
			break;
		at += x86_shape_length(bytes + at, shape, entry);
	}
	return at;
}

static inline size_t skip_a64(const uint8_t *bytes, size_t end)
{
	size_t at = 0;

	for (; at < end; at += 4) {
		const uint32_t opcode = load_u32(bytes + at, false);
		const bool branch_or_system = (opcode & 0x1c000000) == 0x14000000;
		/* B.cond, the branches on zero or on a bit, and the system instructions. */
		const bool runs_on = (opcode >> 24 == 0x54) |
				     ((opcode & 0x7c000000) == 0x34000000) | (opcode >> 24 == 0xd5);

		if (branch_or_system & !runs_on)
			break;
	}
	return at;
}

static struct branch_match end_of(const struct instruction *instruction, int64_t distance)
{
	return (struct branch_match){ instruction_may_go_to(instruction, 0, (uint64_t)distance),
				      instruction->conditional, instruction->call,
				      instruction->kind == INSTRUCTION_INDIRECT };
}

/* These two have no branches, since the processor cannot predict how a block ends. */
static inline struct branch_match common_x86_end(const uint8_t *bytes, int64_t distance)
{
	const struct x86_shape shape = x86_shape_of(bytes);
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

struct branch_match straight_block_end(enum isa isa, const uint8_t *bytes, size_t size,
				       size_t length, int64_t distance)
{
	struct branch_match end = { .agrees = false };
	struct instruction instruction;

	if (size < length + INSTRUCTION_MAX_BYTES)
		return end;

	if (isa == ISA_X86_64 && skip_x86(bytes, length) == length)
		end = common_x86_end(bytes + length, distance);
	else if (isa == ISA_A64 && skip_a64(bytes, length) == length)
		end = common_a64_end(load_u32(bytes + length, false), distance);
	else
		return end;

	if (!end.agrees && instruction_decode(isa, bytes + length, size - length, &instruction))
		return end_of(&instruction, distance);
	return end;
}
