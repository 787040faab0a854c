/* Quick ways through straight-line x86-64 and A64 code. For other code they always give up. */
#ifndef PERFVET_ISA_STRAIGHT_H
#define PERFVET_ISA_STRAIGHT_H

#include "isa/instruction.h"

/*
 * How many of the first `wanted` bytes are surely plain instructions and conditional branches,
 * which execution can run through: no trap, and no branch but a conditional one. It may stop early,
 * always between two instructions, and an instruction may end past `wanted`. It is many times
 * quicker than decoding them one by one.
 */
size_t instruction_skip_straight(enum isa isa, const uint8_t *bytes, size_t size, size_t wanted);

struct block_end {
	bool agrees; /* if not, the rest means nothing */
	bool conditional;
	bool call;
	bool indirect;
};

/*
 * Whether `length` bytes can surely be run through, and then comes a branch that can go `distance`
 * bytes from its own address. `size` bytes are at hand.
 */
struct block_end straight_block_end(enum isa isa, const uint8_t *bytes, size_t size, size_t length,
				    int64_t distance);

#endif
