/* The few x86-64 and A64 instructions with which code forms an address or a small number. */
#ifndef PERFVET_ISA_ASSIGNMENT_H
#define PERFVET_ISA_ASSIGNMENT_H

#include "isa/instruction.h"

/* Registers are numbered as instructions encode them. An indirect branch assigns to this one. */
#define ASSIGNED_PC 32

/* target = (source & kept_bits) + constant; or with `loads`, the word at that address. */
struct assignment {
	uint8_t target;
	uint8_t source;
	bool loads;
	uint64_t kept_bits;
	uint64_t constant;
};

/* `bytes` are exactly one instruction, which lies at `address`. False if it is of another kind. */
bool assignment_decode(enum isa isa, const uint8_t *bytes, size_t size, uint64_t address,
		       struct assignment *ret);

#endif
