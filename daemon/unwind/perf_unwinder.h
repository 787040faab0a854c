/* Where the perf that made a recording will show other stacks than the recording holds. */
#ifndef PERFVET_UNWIND_PERF_UNWINDER_H
#define PERFVET_UNWIND_PERF_UNWINDER_H

#include "unwind/stack_walk.h"

/* By the version in the header, and so by how perf is built unless its packager chose otherwise. */
enum perf_unwinder perf_unwinder_of(const struct perfdata *perfdata);

/* Why perf cannot unwind a dump past the frame, whatever that returns to; or PV_CAUSE_NONE. */
enum pv_stack_cause perf_unwinder_obstacle(struct stack_walk *walk,
					   const struct stack_frame *frame);

/* For an AArch64 leaf that has saved its return address: whether perf adds the link register. */
bool perf_unwinder_trusts_link_register(const struct stack_walk *walk,
					const struct frame_site *leaf);

#endif
