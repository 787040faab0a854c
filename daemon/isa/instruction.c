#include "isa/instruction.h"

#include "isa/x86_shapes.h"
#include "perfdata/cursor.h"

bool instruction_decode(enum isa isa, const uint8_t *bytes, size_t size, struct instruction *ret)
{
	/* Arm code is little-endian even where data is not. */
	struct cursor code = { bytes, size, isa == ISA_POWER_BIG_ENDIAN, false };
	uint16_t first;

	switch (isa) {
	case ISA_A64:
		*ret = a64_decode(cursor_u32(&code));
		break;
	case ISA_A32:
		*ret = a32_decode(cursor_u32(&code));
		break;
	case ISA_T32:
		first = cursor_u16(&code);
		*ret = t32_decode(first, cursor_u16(&code));
		break;
	case ISA_POWER_BIG_ENDIAN:
	case ISA_POWER_LITTLE_ENDIAN:
		*ret = power_decode(cursor_u32(&code));
		break;
	case ISA_X86_64:
	case ISA_X86_32:
		return x86_decode(isa == ISA_X86_64, bytes, size, ret);
	default:
		return false;
	}
	return ret->size <= size;
}

static size_t skip_x86(const uint8_t *bytes, size_t end)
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

static size_t skip_a64(const uint8_t *bytes, size_t end)
{
	size_t at = 0;

	for (; at < end; at += 4) {
		const uint32_t opcode = load_u32(bytes + at, false);
		const bool branch_or_system = (opcode & 0x1c000000) == 0x14000000;
		/* B.cond, the branches on zero or on a bit, and NOP. */
		const bool runs_on = (opcode >> 24 == 0x54) |
				     ((opcode & 0x7c000000) == 0x34000000) | (opcode == 0xd503201f);

		if (branch_or_system & !runs_on)
			break;
	}
	return at;
}

size_t instruction_skip_straight(enum isa isa, const uint8_t *bytes, size_t size, size_t wanted)
{
	if (size < wanted + INSTRUCTION_MAX_BYTES)
		return 0;
	if (isa == ISA_X86_64)
		return skip_x86(bytes, wanted);
	return isa == ISA_A64 ? skip_a64(bytes, wanted) : 0;
}

const char *instruction_name(const struct instruction *instruction)
{
	if (instruction->far)
		return "a system call or far branch";
	if (!instruction_is_branch(instruction))
		return instruction->no_op ? "a NOP" : "no branch";
	if (instruction->returns)
		return "a return";
	if (instruction->kind == INSTRUCTION_INDIRECT)
		return instruction->call ? "an indirect call" : "an indirect jump";
	if (instruction->conditional)
		return "a conditional branch";
	return instruction->call ? "a call" : "a jump";
}
