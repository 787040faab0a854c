/*
 * Judges a chain that the kernel made by following frame pointers. Each frame leads to its caller
 * only if its function had set up the frame pointer there, and the unwind tables say whether it
 * had.
 */
#ifndef PERFVET_UNWIND_FRAME_POINTERS_H
#define PERFVET_UNWIND_FRAME_POINTERS_H

#include "unwind/stack_walk.h"

struct frame_pointer_chain {
	const uint64_t *frames; /* the user's, innermost first; at least one */
	size_t count;
	uint64_t link_register; /* AArch64: perf finds a leaf's caller in it; 0 if unrecorded */
	bool unwound; /* the recorder may have made it by unwinding a stack dump */
	enum pv_stack_cause limit_reached; /* PV_CAUSE_NONE if the kernel had room for more */
	/* The chain is deeper than the default limit, so that has been raised. */
	bool limit_unknown;
	bool uprobe; /* the sample is a hit of one */
	bool kernel_adds_caller; /* to such a hit at the start of a function */
};

struct stack_diagnosis frame_pointers_judge(struct stack_walk *walk,
					    const struct frame_pointer_chain *chain);

#endif
