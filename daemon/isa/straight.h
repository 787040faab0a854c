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

#define STRAIGHT_MOST_BLOCKS 64

/* Code that is said to have run straight through, and the branch that is said to end it. */
struct straight_block {
	const uint8_t *start;
	const uint8_t *branch; /* INSTRUCTION_MAX_BYTES can be read from here on */
	int64_t distance; /* from the branch to its target */
	struct branch_match end; /* the result */
};

/*
 * A block agrees if it surely can be run through, and then has a branch that can go that distance.
 * One with a rare instruction may not agree although it is right. Many at once take little longer
 * than one, since the processor works on them side by side.
 */
void straight_blocks_match(enum isa isa, struct straight_block *blocks, size_t count);

#endif
