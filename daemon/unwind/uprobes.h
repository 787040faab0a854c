/* What x86 kernels add to the chain of a uprobe at the start of a function. */
#ifndef PERFVET_UNWIND_UPROBES_H
#define PERFVET_UNWIND_UPROBES_H

#include "unwind/frame_pointers.h"

/* Whether the chain's second frame is the leaf's own caller. It invalidates no site. */
bool uprobe_chain_has_caller(struct stack_walk *walk, const struct frame_pointer_chain *chain,
			     const struct stack_frame *leaf);

#endif
