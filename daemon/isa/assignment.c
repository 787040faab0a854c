#include "isa/assignment.h"

#include "perfdata/cursor.h"

#define REX_W 8
#define REX_R 4
#define REX_B 1
#define BND_PREFIX 0xf2

static bool assign(struct assignment *ret, unsigned target, uint64_t constant, bool loads)
{
	*ret = (struct assignment){ .target = (uint8_t)target,
				    .loads = loads,
				    .constant = constant };
	return true;
}

static bool derive(struct assignment *ret, unsigned target, unsigned source, uint64_t constant,
		   bool loads)
{
	*ret = (struct assignment){ (uint8_t)target, (uint8_t)source, loads, UINT64_MAX, constant };
	return true;
}

static bool decode_x86(const uint8_t *bytes, size_t size, uint64_t address, struct assignment *ret)
{
	const uint64_t next = address + size;
	const uint8_t rex = (bytes[0] & 0xf0) == 0x40 ? bytes[0] : 0;

	if (rex || bytes[0] == BND_PREFIX) {
		bytes++;
		size--;
	}
	if (size == 5 && (bytes[0] & 0xf8) == 0xb8) /* mov $imm32, reg */
		return assign(ret, (bytes[0] & 7U) + (rex & REX_B ? 8 : 0),
			      load_u32(bytes + 1, false), false);
	if (size != 2 && size != 6)
		return false;

	const unsigned reg = (bytes[1] >> 3 & 7U) + (rex & REX_R ? 8 : 0);
	const unsigned rm = (bytes[1] & 7U) + (rex & REX_B ? 8 : 0);
	const bool between_registers = bytes[1] >= 0xc0;

	if (size == 2)
		return bytes[0] == 0x89 && between_registers && derive(ret, rm, reg, 0, false);

	const uint64_t operand = (uint64_t)sign_extend(load_u32(bytes + 2, false), 32);

	if (between_registers)
		return bytes[0] == 0xc7 && assign(ret, rm, operand, false);
	if ((bytes[1] & 0xc7) != 0x05) /* not relative to rip */
		return false;
	if (bytes[0] == 0xff && (reg == 2 || reg == 4)) /* call, jmp */
		return assign(ret, ASSIGNED_PC, next + operand, true);
	return (rex & REX_W) && (bytes[0] == 0x8d || bytes[0] == 0x8b) && /* lea, mov */
	       assign(ret, reg, next + operand, bytes[0] == 0x8b);
}

static bool decode_a64(uint32_t opcode, uint64_t address, struct assignment *ret)
{
	const unsigned rd = opcode & 31;
	const unsigned rn = opcode >> 5 & 31;
	const uint64_t imm12 = opcode >> 10 & 0xfff;
	const unsigned shift = 16 * (opcode >> 21 & 3);
	const uint64_t imm16 = (uint64_t)(opcode >> 5 & 0xffff) << shift;
	const uint64_t offset =
		(uint64_t)sign_extend((opcode >> 3 & 0x1ffffc) | (opcode >> 29 & 3), 21);

	if ((opcode & 0x9f000000) == 0x10000000) /* ADR */
		return assign(ret, rd, address + offset, false);
	if ((opcode & 0x9f000000) == 0x90000000) /* ADRP */
		return assign(ret, rd, (address & ~UINT64_C(0xfff)) + (offset << 12), false);
	if ((opcode & 0xffc00000) == 0x91000000) /* ADD, immediate */
		return derive(ret, rd, rn, imm12, false);
	if ((opcode & 0xffc00000) == 0xf9400000) /* LDR, unsigned offset */
		return derive(ret, rd, rn, 8 * imm12, true);
	if ((opcode & 0xffe0ffe0) == 0xaa0003e0) /* MOV, register */
		return derive(ret, rd, opcode >> 16 & 31, 0, false);
	if ((opcode & 0xffdffc1f) == 0xd61f0000) /* BR, BLR */
		return derive(ret, ASSIGNED_PC, rn, 0, false);
	if ((opcode & 0x7f800000) == 0x52800000) /* MOVZ */
		return assign(ret, rd, imm16, false);
	if ((opcode & 0xff800000) != 0xf2800000) /* MOVK */
		return false;

	derive(ret, rd, rd, imm16, false);
	ret->kept_bits = ~(UINT64_C(0xffff) << shift);
	return true;
}

bool assignment_decode(enum isa isa, const uint8_t *bytes, size_t size, uint64_t address,
		       struct assignment *ret)
{
	if (isa == ISA_A64)
		return size == 4 && decode_a64(load_u32(bytes, false), address, ret);
	return isa == ISA_X86_64 && size >= 2 && decode_x86(bytes, size, address, ret);
}
