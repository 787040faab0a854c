/* What kind of branch an opcode is, and where it goes. */
#ifndef PERFVET_ISA_INSTRUCTION_H
#define PERFVET_ISA_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INSTRUCTION_MAX_BYTES 15

enum isa {
	ISA_UNKNOWN,
	ISA_A64,
	ISA_A32,
	ISA_T32,
	ISA_POWER_BIG_ENDIAN,
	ISA_POWER_LITTLE_ENDIAN,
	ISA_X86_64,
	ISA_X86_32,
};

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_DIRECT,
	INSTRUCTION_INDIRECT,
	INSTRUCTION_TRAP, /* a system call, breakpoint or the like */
	INSTRUCTION_BARRIER, /* no branch, yet it takes an atom in Arm trace */
	INSTRUCTION_WAIT, /* the same, on tracers that say so */
};

struct instruction {
	enum instruction_kind kind;
	uint8_t size;
	bool conditional;
	bool call;
	bool returns;
	bool no_op;
	bool far; /* x86: a system call, software interrupt, far branch or return from one */
	bool may_fall_through; /* far: in some states it only goes on to the next instruction */
	bool undefined; /* x86's UD0, UD1 or UD2, or A64's UDF, which always fault */
	bool target_unknown; /* DIRECT, but absolute or still to be relocated */
	int64_t displacement; /* DIRECT: from the instruction's own address */
};

/* False if the bytes are too few or no instruction. In A32 and T32, finds only direct branches. */
bool instruction_decode(enum isa isa, const uint8_t *bytes, size_t size, struct instruction *ret);

/* For messages, with its article: "a call". */
const char *instruction_name(const struct instruction *instruction);

#define A64_NOP 0xd503201fU

void a64_decode(uint32_t opcode, struct instruction *ret);

static inline struct instruction a64_instruction(uint32_t opcode)
{
	struct instruction instruction;

	a64_decode(opcode, &instruction);
	return instruction;
}

/* It errs towards yes: system instructions count, since some maintain caches. */
bool a64_may_access_memory(uint32_t opcode);

/* Any opcode outside this group of encodings is a plain instruction. */
static inline bool a64_is_branch_or_system(uint32_t opcode)
{
	return (opcode & 0x1c000000) == 0x14000000;
}

/* UDF, which is also what zeroed memory and most tables of small numbers read as. */
static inline bool a64_is_undefined(uint32_t opcode)
{
	return opcode >> 16 == 0;
}

/* An opcode of the first Armv8 that branches as `opcode` does, for decoders that predate it. */
uint32_t a64_oldest_equivalent(uint32_t opcode);

struct instruction a32_decode(uint32_t opcode);
struct instruction t32_decode(uint16_t first, uint16_t second);
struct instruction power_decode(uint32_t opcode);

/* False on big-endian hosts, where x86 code counts as ISA_UNKNOWN. */
extern const bool x86_supported;
/* Whether no 64-bit instruction starts with this byte, not even one that is newer than Zydis. */
static inline bool x86_64_is_undefined(uint8_t first_byte)
{
	static const uint8_t removed[] = { 0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f, 0x27, 0x2f,
					   0x37, 0x3f, 0x60, 0x61, 0x82, 0x9a, 0xce, 0xd4, 0xea };

	return memchr(removed, first_byte, sizeof(removed));
}

bool x86_decode(bool long_mode, const uint8_t *bytes, size_t size, struct instruction *ret);

static inline bool instruction_is_branch(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_DIRECT || instruction->kind == INSTRUCTION_INDIRECT;
}

static inline bool instruction_may_go_to(const struct instruction *instruction, uint64_t address,
					 uint64_t target)
{
	return instruction->kind == INSTRUCTION_INDIRECT ||
	       (instruction->kind == INSTRUCTION_DIRECT &&
		(instruction->target_unknown ||
		 address + (uint64_t)instruction->displacement == target));
}

/* Hardware may treat a branch to the next instruction as not taken. */
static inline bool instruction_always_leaves(const struct instruction *instruction)
{
	return instruction_is_branch(instruction) && !instruction->conditional &&
	       (instruction->kind == INSTRUCTION_INDIRECT ||
		instruction->displacement != instruction->size);
}

static inline int64_t sign_extend(uint32_t field, unsigned bits)
{
	const int64_t sign = INT64_C(1) << (bits - 1);

	return (((int64_t)field & (2 * sign - 1)) ^ sign) - sign;
}

#endif
