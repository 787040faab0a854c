#include "isa/instruction.h"

#include "perfdata/cursor.h"

bool instruction_decode(enum isa isa, const uint8_t *bytes, size_t size, struct instruction *ret)
{
	/* Arm code is little-endian even where data is not. */
	struct cursor code = { bytes, size, isa == ISA_POWER_BIG_ENDIAN, false };
	uint16_t first;

	switch (isa) {
	case ISA_A64:
		a64_decode(cursor_u32(&code), ret);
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
