/* What became of a frame pointer chain, by the place where it ends. */
#ifndef PERFVET_UNWIND_CHAIN_END_H
#define PERFVET_UNWIND_CHAIN_END_H

#include "unwind/chain_progress.h"

/* The next entry is in main, or is the bottom of a goroutine or a coroutine. */
struct stack_diagnosis diagnose_end_at_outermost(struct stack_walk *walk,
						 const struct chain_progress *progress);

/* The next entry is in the code that calls main or a thread's start function. */
struct stack_diagnosis diagnose_end_at_startup_code(struct stack_walk *walk,
						    struct chain_progress *progress);

/* The same, where that code is a C library that is not at hand. */
struct stack_diagnosis diagnose_end_at_missing_startup_code(struct stack_walk *walk,
							    struct chain_progress *progress);

/* There are no more entries, and none was any of those. */
struct stack_diagnosis diagnose_end_elsewhere(struct stack_walk *walk,
					      struct chain_progress *progress);

#endif
