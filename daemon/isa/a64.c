#include <glib.h>

#include "isa/instruction.h"

#define OPCODE_RET 0xd65f03c0U
#define OPCODE_ERET 0xd69f03e0U
#define OPCODE_CBZ 0x34000000U

enum pattern_flag {
	CONDITIONAL = 1 << 0,
	RETURNS = 1 << 1,
	LINK_IN_BIT_31 = 1 << 2,
	LINK_IN_BIT_21 = 1 << 3,
};

struct pattern {
	uint32_t mask;
	uint32_t value;
	enum instruction_kind kind;
	unsigned flags;
	unsigned offset_shift;
	unsigned offset_bits;
	uint32_t oldest_equivalent; /* 0: every supported OpenCSD knows the opcode */
};

#define DIRECT(flags, shift, bits, equivalent) INSTRUCTION_DIRECT, flags, shift, bits, equivalent
#define INDIRECT(flags, equivalent) INSTRUCTION_INDIRECT, flags, 0, 0, equivalent
#define OTHER(kind) kind, 0, 0, 0, 0

/* The first match holds. */
static const struct pattern patterns[] = {
	{ 0x7c000000, 0x14000000, DIRECT(LINK_IN_BIT_31, 0, 26, 0) }, /* B, BL */
	{ 0xff000000, 0x54000000, DIRECT(CONDITIONAL, 5, 19, 0) }, /* B.cond, BC.cond */
	{ 0x7e000000, 0x34000000, DIRECT(CONDITIONAL, 5, 19, 0) }, /* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, DIRECT(CONDITIONAL, 5, 14, 0) }, /* TBZ, TBNZ */
	{ 0xfffffc1f, 0xd65f0000, INDIRECT(RETURNS, 0) }, /* RET */
	{ 0xffdffc1f, 0xd61f0000, INDIRECT(LINK_IN_BIT_21, 0) }, /* BR, BLR */
	{ 0xffffffff, 0xd69f03e0, INDIRECT(0, 0) }, /* ERET */
	{ 0xffdff800, 0xd71f0800, INDIRECT(LINK_IN_BIT_21, 0) }, /* BRAA, BLRAA and B keys */
	{ 0xffdff81f, 0xd61f081f, INDIRECT(LINK_IN_BIT_21, 0) }, /* their Z forms */
	{ 0xfffffbff, 0xd65f0bff, INDIRECT(RETURNS, 0) }, /* RETAA, RETAB */
	{ 0xfffffbff, 0xd69f0bff, INDIRECT(0, 0) }, /* ERETAA, ERETAB */
	{ 0xffc0001f, 0x5500001f, INDIRECT(RETURNS, OPCODE_RET) }, /* RETAASPPC, RETABSPPC */
	{ 0xfffffbe0, 0xd65f0be0, INDIRECT(RETURNS, OPCODE_RET) }, /* their register forms */
	{ 0xfffffbff, 0xd6ff03e0, INDIRECT(0, OPCODE_ERET) }, /* TEXIT */
	{ 0x7f00c000, 0x74000000, DIRECT(CONDITIONAL, 5, 9, OPCODE_CBZ) }, /* CB, register */
	{ 0xff008000, 0x74008000, DIRECT(CONDITIONAL, 5, 9, OPCODE_CBZ) }, /* CBB, CBH */
	{ 0x7f004000, 0x75000000, DIRECT(CONDITIONAL, 5, 9, OPCODE_CBZ) }, /* CB, immediate */
	{ 0xfffff0ff, 0xd50330df, OTHER(INSTRUCTION_BARRIER) }, /* ISB */
	{ 0xffffffe0, 0xd5233060, OTHER(INSTRUCTION_BARRIER) }, /* TSTART */
	{ 0xffffffdf, 0xd503205f, OTHER(INSTRUCTION_WAIT) }, /* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, OTHER(INSTRUCTION_WAIT) }, /* WFET, WFIT */
	{ 0xff000000, 0xd4000000, OTHER(INSTRUCTION_TRAP) }, /* SVC, HVC, SMC, BRK, HLT */
};

/* By an opcode's top byte. The common branches then match at once, with no mispredicted search. */
static const uint8_t first_pattern[256] = {
	[0x54] = 1,	     [0x34 ... 0x35] = 2, [0xb4 ... 0xb5] = 2, [0x36 ... 0x37] = 3,
	[0xb6 ... 0xb7] = 3, [0xd6] = 4,	  [0xd5] = 17,
};

static const struct pattern *match(uint32_t opcode)
{
	if (!a64_is_branch_or_system(opcode))
		return NULL;

	for (size_t i = first_pattern[opcode >> 24]; i < G_N_ELEMENTS(patterns); i++)
		if ((opcode & patterns[i].mask) == patterns[i].value)
			return &patterns[i];
	return NULL;
}

void a64_decode(uint32_t opcode, struct instruction *ret)
{
	const struct pattern *pattern = match(opcode);

	*ret = (struct instruction){ .size = 4,
				     .no_op = opcode == A64_NOP,
				     .undefined = a64_is_undefined(opcode) };
	if (!pattern)
		return;

	ret->kind = pattern->kind;
	ret->conditional = pattern->flags & CONDITIONAL;
	ret->returns = pattern->flags & RETURNS;
	ret->call = pattern->flags &
		    ((opcode >> 31) * LINK_IN_BIT_31 | (opcode >> 21 & 1) * LINK_IN_BIT_21);
	if (pattern->offset_bits)
		ret->displacement =
			4 * sign_extend(opcode >> pattern->offset_shift, pattern->offset_bits);
}

bool a64_may_access_memory(uint32_t opcode)
{
	const bool load_or_store = (opcode & 0x0a000000) == 0x08000000;
	const bool sve_or_sme = (opcode & 0x9a000000) == 0x80000000;
	const bool system = (opcode & 0xff800000) == 0xd5000000 && opcode != A64_NOP;

	return load_or_store || sve_or_sme || system;
}

uint32_t a64_oldest_equivalent(uint32_t opcode)
{
	const struct pattern *pattern = match(opcode);

	if (!pattern || !pattern->oldest_equivalent)
		return opcode;

	return pattern->oldest_equivalent |
	       ((uint32_t)(a64_instruction(opcode).displacement / 4) & 0x7ffff) << 5;
}
