/* Which functions of a binary call which, as far as direct calls and jumps show it. */
#ifndef PERFVET_UNWIND_CALL_GRAPH_H
#define PERFVET_UNWIND_CALL_GRAPH_H

#include "unwind/frame_sites.h"

/* For a binary with tables, and the link address at which a function starts. True if unknown. */
bool function_may_tail_call(struct sampled_binary *binary, uint64_t start);

/* Likewise: whether it calls into `callee`, or calls a function that jumps there. */
bool function_calls(struct sampled_binary *binary, uint64_t start, struct function_bounds callee);

#endif
