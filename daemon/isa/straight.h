/* Quick ways through straight-line x86-64 and A64 code. For other code they always give up. */
#ifndef PERFVET_ISA_STRAIGHT_H
#define PERFVET_ISA_STRAIGHT_H

#include "isa/instruction.h"

struct branch_match {
	bool agrees; /* if not, the rest means nothing */
	bool conditional;
	bool call;
	bool indirect;
};

/*
 * Whether `length` bytes can surely be run through, and then comes a branch that can go `distance`
 * bytes from its own address. `size` bytes are at hand.
 */
struct branch_match straight_block_end(enum isa isa, const uint8_t *bytes, size_t size,
				       size_t length, int64_t distance);

#endif
