/* What holding every user call stack against the code has shown. The host owns all of this. */
#ifndef PERFVET_CALLSTACK_H
#define PERFVET_CALLSTACK_H

#include <perfvet/check.h>

/* The most that perf record --call-graph dwarf,SIZE accepts. */
#define PV_LARGEST_STACK_DUMP_BYTES 65528

/* Why a stack is not whole. */
enum pv_stack_cause {
	PV_CAUSE_NONE,

	/* Of cut stacks. */
	PV_CAUSE_FRAME_POINTER_REUSED, /* the function keeps other data in that register */
	PV_CAUSE_FRAME_POINTER_UNSET, /* it leaves the register alone, and a caller has reused it */
	PV_CAUSE_ROOT_SKIPPED, /* it had set up no frame, and the caller that it hid is the root */
	PV_CAUSE_NO_CALLER, /* the chain stops in code of which no table tells anything */
	PV_CAUSE_STALE_EPILOGUE_RULE, /* only by perf: the table lists a popped register */
	PV_CAUSE_NO_UNWIND_TABLE, /* a stack dump cannot be unwound past such code */
	PV_CAUSE_DEPTH_LIMIT,
	PV_CAUSE_DEFERRED_DEPTH_LIMIT,
	PV_CAUSE_DUMP_TOO_SMALL,
	PV_CAUSE_DUMP_ENDED_EARLY, /* the kernel met a page that it could not copy */

	/* Of gapped stacks. */
	PV_CAUSE_CALLER_SKIPPED, /* the function had set up no frame, so its caller is missing */
	PV_CAUSE_SIGNAL, /* the function that a signal interrupted is missing */

	/* Of unknown stacks. */
	PV_CAUSE_BINARY_MISSING,
	PV_CAUSE_TABLE_DAMAGED,
	PV_CAUSE_OTHER_CODE, /* the binary is not the one that ran */
	PV_CAUSE_OTHER_MACHINE, /* the code is neither x86-64 nor AArch64 */
	PV_CAUSE_ENDS_IN_C_LIBRARY, /* which is not at hand, or has no tables */
	PV_CAUSE_UNPROVEN_ROOT, /* the stack ends where a thread or a coroutine may well start */

	PV_CAUSE_STACK_SWITCH, /* cut: the callers lie on another stack than the dumped one */
	PV_CAUSE_SIGNED_LINK_REGISTER, /* gapped: perf cannot name the leaf's caller */

	/* Of stacks that are not cut, but that the recording's own perf cannot unwind. */
	PV_CAUSE_NO_TABLE_INDEX, /* .eh_frame_hdr does not list the function */
	PV_CAUSE_LOADED_BEFORE_EXEC, /* an earlier program of the process had the file lower */
	PV_CAUSE_SIGNED_RETURN_ADDRESS,

	PV_CAUSE_LEAF_DOUBLED, /* of whole stacks, in which perf shows the leaf twice */
};

/* All stacks that one cause spoiled in one image. */
struct pv_stack_fault {
	enum pv_stack_state state;
	enum pv_stack_cause cause;
	/*
	 * The one to mend, or NULL if the address lay in no mapping. A stack that stops in a
	 * function which merely left the frame pointer alone may be charged to another image than
	 * its example's.
	 */
	const struct pv_image *image;
	const struct pv_tally *tally; /* one example for each of the functions most to blame */
	/* The image was, although the functions to blame have none. */
	bool built_with_frame_pointers;
	bool in_c_library;
	bool dumped; /* the stacks are dumps for DWARF unwinding, not chains of frame pointers */
};

/* Final when finish() runs. With --target, only stacks with a frame in a target count. */
struct pv_call_stacks {
	uint64_t count;
	uint64_t by_state[PV_STACK_WHOLE + 1];
	size_t fault_count;
	const struct pv_stack_fault *const *faults; /* the largest first */

	/* A dump that holds 95% of the stacks for which the dump was too small; 0 if none is known
	 * to. */
	uint32_t sufficient_dump_bytes;
	uint64_t beyond_any_dump; /* of those stacks, the ones that the largest dump cannot hold */
	uint64_t deepest_cut; /* entries in the longest chain that ends at the depth limit */
	uint64_t deep_deferred; /* rooted deferred chains that are deeper than perf shows */
	uint64_t reserved[4]; /* always 0 */
};

PV_EXPORT const struct pv_call_stacks *pv_call_stacks(const struct pv_run *run);

#endif
