#include "isa/instruction.h"

enum primary_opcode {
	PREFIX = 1,
	BRANCH_CONDITIONAL = 16,
	SYSTEM_CALL = 17,
	BRANCH = 18,
	EXTENDED = 19,
};

enum extended_opcode {
	BCLR = 16,
	RFID = 18,
	RFI = 50,
	RFSCV = 82,
	RFEBB = 146,
	HRFID = 274,
	URFID = 306,
	BCCTR = 528,
	BCTAR = 560,
};

#define OPCODE_NOP 0x60000000U
#define OPCODE_TRAP 0x7fe00008U

static bool is_conditional(uint32_t opcode)
{
	const uint32_t ignores_condition_and_counter = 0x14U << 21;

	return (opcode & ignores_condition_and_counter) != ignores_condition_and_counter;
}

static void decode_extended(uint32_t opcode, struct instruction *instruction)
{
	const unsigned extended = (opcode >> 1) & 0x3ff;

	if (extended == BCLR || extended == BCCTR || extended == BCTAR) {
		instruction->kind = INSTRUCTION_INDIRECT;
		instruction->conditional = is_conditional(opcode);
		instruction->call = opcode & 1;
		instruction->returns = extended == BCLR && !instruction->call;
	} else if (extended == RFID || extended == RFI || extended == RFSCV || extended == RFEBB ||
		   extended == HRFID || extended == URFID) {
		/* The branch history buffer does not record returns from interrupts reliably. */
		instruction->kind = INSTRUCTION_TRAP;
	}
}

struct instruction power_decode(uint32_t opcode)
{
	const unsigned primary = opcode >> 26;
	struct instruction instruction = { .size = primary == PREFIX ? 8 : 4,
					   .no_op = opcode == OPCODE_NOP };

	if (primary == BRANCH || primary == BRANCH_CONDITIONAL) {
		instruction.kind = INSTRUCTION_DIRECT;
		instruction.conditional = primary == BRANCH_CONDITIONAL && is_conditional(opcode);
		instruction.call = opcode & 1;
		instruction.target_unknown = opcode & 2;
		instruction.displacement = sign_extend(opcode & ~3U, primary == BRANCH ? 26 : 16);
	} else if (primary == EXTENDED) {
		decode_extended(opcode, &instruction);
	} else if (primary == SYSTEM_CALL || opcode == OPCODE_TRAP) {
		instruction.kind = INSTRUCTION_TRAP;
	}
	return instruction;
}
