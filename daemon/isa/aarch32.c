/* OpenCSD classifies AArch32 code itself but reports no targets, so only those are found here. */
#include "isa/instruction.h"

#define CONDITION_ALWAYS 0xe
#define CONDITION_NONE 0xf

static struct instruction direct(uint8_t size, int64_t displacement, bool conditional, bool call)
{
	return (struct instruction){ .kind = INSTRUCTION_DIRECT,
				     .size = size,
				     .conditional = conditional,
				     .call = call,
				     .displacement = displacement };
}

struct instruction a32_decode(uint32_t opcode)
{
	const unsigned condition = opcode >> 28;
	const unsigned bit_24 = (opcode >> 24) & 1;
	const int64_t displacement = 8 + 4 * sign_extend(opcode, 24);

	if ((opcode & 0x0e000000) != 0x0a000000)
		return (struct instruction){ .size = 4 };
	if (condition == CONDITION_NONE) /* BLX, whose bit 24 is half a word of offset */
		return direct(4, displacement + (bit_24 ? 2 : 0), false, true);
	return direct(4, displacement, condition != CONDITION_ALWAYS, bit_24);
}

static struct instruction decode_narrow(uint32_t opcode)
{
	if ((opcode & 0xf000) == 0xd000 && ((opcode >> 8) & 0xf) < CONDITION_ALWAYS)
		return direct(2, 4 + 2 * sign_extend(opcode, 8), true, false);
	if ((opcode & 0xf800) == 0xe000)
		return direct(2, 4 + 2 * sign_extend(opcode, 11), false, false);
	if ((opcode & 0xf500) == 0xb100) /* CBZ, CBNZ */
		return direct(2, 4 + (((opcode >> 3) & 0x40) | ((opcode >> 2) & 0x3e)), true,
			      false);
	return (struct instruction){ .size = 2 };
}

static struct instruction decode_wide(uint32_t first, uint32_t second)
{
	const uint32_t sign = (first >> 10) & 1;
	const uint32_t j1 = (second >> 13) & 1;
	const uint32_t j2 = (second >> 11) & 1;
	struct instruction branch;
	uint32_t halfwords;

	if ((first & 0xf800) != 0xf000 || !(second & 0x8000))
		return (struct instruction){ .size = 4 };

	if (!(second & 0x5000)) {
		if (((first >> 6) & 0xf) >= CONDITION_ALWAYS)
			return (struct instruction){ .size = 4 };
		halfwords =
			sign << 19 | j2 << 18 | j1 << 17 | (first & 0x3f) << 11 | (second & 0x7ff);
		return direct(4, 4 + 2 * sign_extend(halfwords, 20), true, false);
	}

	halfwords = sign << 23 | (j1 ^ sign ^ 1) << 22 | (j2 ^ sign ^ 1) << 21 |
		    (first & 0x3ff) << 11 | (second & 0x7ff);
	branch = direct(4, 4 + 2 * sign_extend(halfwords, 24), false, second & 0x4000);
	/* BLX counts from its own address rounded down, which a displacement cannot say. */
	branch.target_unknown = !(second & 0x1000);
	return branch;
}

struct instruction t32_decode(uint16_t first, uint16_t second)
{
	return first >= 0xe800 ? decode_wide(first, second) : decode_narrow(first);
}
