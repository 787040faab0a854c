/* The instructions that test programs are made of. */
#ifndef PERFVET_BUILDER_OPCODES_H
#define PERFVET_BUILDER_OPCODES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum cpu_family {
	CPU_A64,
	CPU_POWER_LE,
	CPU_POWER_BE,
	CPU_X86_64,
	CPU_A32, /* for ELF files only: it has no opcodes here */
};

enum op_kind {
	OP_PLAIN,
	OP_JUMP,
	OP_CALL,
	OP_CONDITIONAL,
	OP_INDIRECT_JUMP,
	OP_INDIRECT_CALL,
	OP_RETURN,
	OP_EXCEPTION_RETURN,
	OP_SYSTEM_CALL,
	OP_BARRIER, /* no branch, yet it takes an atom in trace */
	OP_WAIT, /* the same, on some tracers */
};

/* A generated program uses the opcodes up to a level. */
enum op_level {
	OP_BASIC,
	OP_EXTENDED, /* OpenCSD 1.3.3 knows it, though perf may not switch that on */
	OP_NEWEST, /* OpenCSD 1.3.3 walks past it */
	OP_BY_HAND, /* never generated */
};

struct op {
	const char *mnemonic;
	enum op_kind kind;
	enum op_level level;
	uint64_t bits; /* for x86-64, the first byte is the lowest */
	uint8_t size;
	uint8_t offset_shift;
	uint8_t offset_width; /* 0: it has no direct target */
};

/* Ends with an entry that has no mnemonic. */
const struct op *op_table(enum cpu_family family);
const struct op *op_named(enum cpu_family family, const char *mnemonic);

/* The instruction as a number of op->size bytes. */
uint64_t op_encode(enum cpu_family family, const struct op *op, uint64_t address, uint64_t target);

#endif
