#include "builder/opcodes.h"

#include <glib.h>
#include <string.h>

static const struct op a64[] = {
	{ "nop", OP_PLAIN, OP_BASIC, 0xd503201f, 4, 0, 0 },
	{ "add", OP_PLAIN, OP_BASIC, 0x91000400, 4, 0, 0 },
	{ "ldr", OP_PLAIN, OP_BASIC, 0xf9400021, 4, 0, 0 },
	{ "str", OP_PLAIN, OP_BASIC, 0xf9000020, 4, 0, 0 },
	{ "cmp", OP_PLAIN, OP_BASIC, 0xeb01001f, 4, 0, 0 },
	{ "adrp", OP_PLAIN, OP_BASIC, 0x90000002, 4, 0, 0 },
	{ "dmb", OP_PLAIN, OP_BASIC, 0xd5033bbf, 4, 0, 0 },
	{ "paciasp", OP_PLAIN, OP_BASIC, 0xd503233f, 4, 0, 0 },
	{ "b", OP_JUMP, OP_BASIC, 0x14000000, 4, 0, 26 },
	{ "bl", OP_CALL, OP_BASIC, 0x94000000, 4, 0, 26 },
	{ "b.eq", OP_CONDITIONAL, OP_BASIC, 0x54000000, 4, 5, 19 },
	{ "b.ne", OP_CONDITIONAL, OP_BASIC, 0x54000001, 4, 5, 19 },
	{ "cbz", OP_CONDITIONAL, OP_BASIC, 0xb4000003, 4, 5, 19 },
	{ "cbnz", OP_CONDITIONAL, OP_BASIC, 0x35000003, 4, 5, 19 },
	{ "tbz", OP_CONDITIONAL, OP_BASIC, 0x36180002, 4, 5, 14 },
	{ "tbnz", OP_CONDITIONAL, OP_BASIC, 0xb7f80002, 4, 5, 14 },
	{ "br", OP_INDIRECT_JUMP, OP_BASIC, 0xd61f0200, 4, 0, 0 },
	{ "blr", OP_INDIRECT_CALL, OP_BASIC, 0xd63f0100, 4, 0, 0 },
	{ "ret", OP_RETURN, OP_BASIC, 0xd65f03c0, 4, 0, 0 },
	{ "eret", OP_EXCEPTION_RETURN, OP_BASIC, 0xd69f03e0, 4, 0, 0 },
	{ "svc", OP_SYSTEM_CALL, OP_BASIC, 0xd4000001, 4, 0, 0 },
	{ "isb", OP_BARRIER, OP_BASIC, 0xd5033fdf, 4, 0, 0 },
	{ "wfe", OP_WAIT, OP_BASIC, 0xd503205f, 4, 0, 0 },
	{ "wfi", OP_WAIT, OP_BASIC, 0xd503207f, 4, 0, 0 },

	{ "bc.ne", OP_CONDITIONAL, OP_EXTENDED, 0x54000011, 4, 5, 19 },
	{ "braa", OP_INDIRECT_JUMP, OP_EXTENDED, 0xd71f0a11, 4, 0, 0 },
	{ "brab", OP_INDIRECT_JUMP, OP_EXTENDED, 0xd71f0e11, 4, 0, 0 },
	{ "braaz", OP_INDIRECT_JUMP, OP_EXTENDED, 0xd61f0a1f, 4, 0, 0 },
	{ "brabz", OP_INDIRECT_JUMP, OP_EXTENDED, 0xd61f0e1f, 4, 0, 0 },
	{ "blraa", OP_INDIRECT_CALL, OP_EXTENDED, 0xd73f0911, 4, 0, 0 },
	{ "blrab", OP_INDIRECT_CALL, OP_EXTENDED, 0xd73f0d11, 4, 0, 0 },
	{ "blraaz", OP_INDIRECT_CALL, OP_EXTENDED, 0xd63f091f, 4, 0, 0 },
	{ "blrabz", OP_INDIRECT_CALL, OP_EXTENDED, 0xd63f0d1f, 4, 0, 0 },
	{ "retaa", OP_RETURN, OP_EXTENDED, 0xd65f0bff, 4, 0, 0 },
	{ "retab", OP_RETURN, OP_EXTENDED, 0xd65f0fff, 4, 0, 0 },
	{ "eretaa", OP_EXCEPTION_RETURN, OP_EXTENDED, 0xd69f0bff, 4, 0, 0 },
	{ "eretab", OP_EXCEPTION_RETURN, OP_EXTENDED, 0xd69f0fff, 4, 0, 0 },
	{ "wfet", OP_WAIT, OP_EXTENDED, 0xd5031002, 4, 0, 0 },
	{ "wfit", OP_WAIT, OP_EXTENDED, 0xd5031022, 4, 0, 0 },
	{ "tstart", OP_BARRIER, OP_EXTENDED, 0xd5233061, 4, 0, 0 },

	{ "retaasppc", OP_RETURN, OP_NEWEST, 0x5500009f, 4, 0, 0 },
	{ "retabsppc", OP_RETURN, OP_NEWEST, 0x5520009f, 4, 0, 0 },
	{ "retaasppcr", OP_RETURN, OP_NEWEST, 0xd65f0be2, 4, 0, 0 },
	{ "retabsppcr", OP_RETURN, OP_NEWEST, 0xd65f0fe2, 4, 0, 0 },
	{ "cbgt", OP_CONDITIONAL, OP_NEWEST, 0x74020001, 4, 5, 9 },
	{ "cbgt.x", OP_CONDITIONAL, OP_NEWEST, 0xf4020001, 4, 5, 9 },
	{ "cbbgt", OP_CONDITIONAL, OP_NEWEST, 0x74028001, 4, 5, 9 },
	{ "cbhgt", OP_CONDITIONAL, OP_NEWEST, 0x7402c001, 4, 5, 9 },
	{ "cbgt.imm", OP_CONDITIONAL, OP_NEWEST, 0x75028001, 4, 5, 9 },
	{ "texit", OP_EXCEPTION_RETURN, OP_NEWEST, 0xd6ff03e0, 4, 0, 0 },

	{ "udf", OP_PLAIN, OP_BY_HAND, 0, 4, 0, 0 },
	{ 0 },
};

static const struct op power[] = {
	{ "nop", OP_PLAIN, OP_BASIC, 0x60000000, 4, 0, 0 },
	{ "addi", OP_PLAIN, OP_BASIC, 0x38630001, 4, 0, 0 },
	{ "ld", OP_PLAIN, OP_BASIC, 0xe8610020, 4, 0, 0 },
	{ "mtctr", OP_PLAIN, OP_BASIC, 0x7d8903a6, 4, 0, 0 },
	{ "crxor", OP_PLAIN, OP_BASIC, 0x4cc63182, 4, 0, 0 }, /* shares a major opcode with blr */
	{ "b", OP_JUMP, OP_BASIC, 0x48000000, 4, 2, 24 },
	{ "bl", OP_CALL, OP_BASIC, 0x48000001, 4, 2, 24 },
	{ "beq", OP_CONDITIONAL, OP_BASIC, 0x41820000, 4, 2, 14 },
	{ "bne", OP_CONDITIONAL, OP_BASIC, 0x40820000, 4, 2, 14 },
	{ "bdnz", OP_CONDITIONAL, OP_BASIC, 0x42000000, 4, 2, 14 },
	{ "bctr", OP_INDIRECT_JUMP, OP_BASIC, 0x4e800420, 4, 0, 0 },
	{ "btar", OP_INDIRECT_JUMP, OP_BASIC, 0x4e800460, 4, 0, 0 },
	{ "bctrl", OP_INDIRECT_CALL, OP_BASIC, 0x4e800421, 4, 0, 0 },
	{ "blrl", OP_INDIRECT_CALL, OP_BASIC, 0x4e800021, 4, 0, 0 },
	{ "blr", OP_RETURN, OP_BASIC, 0x4e800020, 4, 0, 0 },
	{ "rfid", OP_EXCEPTION_RETURN, OP_BASIC, 0x4c000024, 4, 0, 0 },
	{ "sc", OP_SYSTEM_CALL, OP_BASIC, 0x44000002, 4, 0, 0 },
	{ "isync", OP_BARRIER, OP_BASIC, 0x4c00012c, 4, 0, 0 },
	{ "wait", OP_WAIT, OP_BASIC, 0x7c00003c, 4, 0, 0 },
	{ "beqlr", OP_PLAIN, OP_EXTENDED, 0x4d820020, 4, 0, 0 }, /* a return that is never taken */
	{ 0 },
};

static const struct op x86_64[] = {
	{ "nop", OP_PLAIN, OP_BASIC, 0x90, 1, 0, 0 },
	{ "nop5", OP_PLAIN, OP_BASIC, 0x0000441f0f, 5, 0, 0 },
	{ "add", OP_PLAIN, OP_BASIC, 0x01c08348, 4, 0, 0 },
	{ "cmp", OP_PLAIN, OP_BASIC, 0xc33948, 3, 0, 0 }, /* its last byte reads as ret */
	{ "mov", OP_PLAIN, OP_BASIC, 0xc3ebe9e8b8, 5, 0, 0 }, /* its operand reads as branches */
	{ "endbr64", OP_PLAIN, OP_BASIC, 0xfa1e0ff3, 4, 0, 0 },
	{ "jmp", OP_JUMP, OP_BASIC, 0xe9, 5, 8, 32 },
	{ "call", OP_CALL, OP_BASIC, 0xe8, 5, 8, 32 },
	{ "je", OP_CONDITIONAL, OP_BASIC, 0x840f, 6, 16, 32 },
	{ "jne", OP_CONDITIONAL, OP_BASIC, 0x850f, 6, 16, 32 },
	{ "jmp.rax", OP_INDIRECT_JUMP, OP_BASIC, 0xe0ff, 2, 0, 0 },
	{ "notrack.jmp", OP_INDIRECT_JUMP, OP_BASIC, 0xe0ff3e, 3, 0, 0 },
	{ "jmp.rip", OP_INDIRECT_JUMP, OP_BASIC, 0x0000100025ff, 6, 0, 0 },
	{ "call.rax", OP_INDIRECT_CALL, OP_BASIC, 0xd0ff, 2, 0, 0 },
	{ "call.rip", OP_INDIRECT_CALL, OP_BASIC, 0x0000100015ff, 6, 0, 0 },
	{ "ret", OP_RETURN, OP_BASIC, 0xc3, 1, 0, 0 },
	{ "rep.ret", OP_RETURN, OP_BASIC, 0xc3f3, 2, 0, 0 },
	{ "iretq", OP_EXCEPTION_RETURN, OP_BASIC, 0xcf48, 2, 0, 0 },
	{ "syscall", OP_SYSTEM_CALL, OP_BASIC, 0x050f, 2, 0, 0 },
	{ "lfence", OP_BARRIER, OP_BASIC, 0xe8ae0f, 3, 0, 0 },
	{ "pause", OP_WAIT, OP_BASIC, 0x90f3, 2, 0, 0 },
	{ "ud2", OP_PLAIN, OP_BY_HAND, 0x0b0f, 2, 0, 0 },
	{ "jmp.short", OP_JUMP, OP_BY_HAND, 0xeb, 2, 8, 8 },
	{ "jne.short", OP_CONDITIONAL, OP_BY_HAND, 0x75, 2, 8, 8 },
	{ "loop", OP_CONDITIONAL, OP_BY_HAND, 0xe2, 2, 8, 8 },
	{ 0 },
};

const struct op *op_table(enum cpu_family family)
{
	g_assert(family != CPU_A32);
	if (family == CPU_A64)
		return a64;
	return family == CPU_X86_64 ? x86_64 : power;
}

const struct op *op_named(enum cpu_family family, const char *mnemonic)
{
	const struct op *op = op_table(family);

	while (op->mnemonic && strcmp(op->mnemonic, mnemonic) != 0)
		op++;
	if (!op->mnemonic)
		g_error("no instruction is called '%s'", mnemonic);
	return op;
}

uint64_t op_encode(enum cpu_family family, const struct op *op, uint64_t address, uint64_t target)
{
	if (op->offset_width == 0)
		return op->bits;

	const int64_t distance = (int64_t)(target - address);
	const int64_t offset = family == CPU_X86_64 ? distance - op->size : distance / 4;
	const int64_t reach = INT64_C(1) << (op->offset_width - 1);

	g_assert(offset >= -reach && offset < reach);
	return op->bits | ((uint64_t)offset & (uint64_t)(2 * reach - 1)) << op->offset_shift;
}
