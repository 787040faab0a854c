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
	PV_CAUSE_STALE_EPILOGUE_RULE, /* the table has a popped register still on the stack */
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
};

/* All stacks that one cause spoiled in one image. */
struct pv_stack_fault {
	enum pv_stack_state state;
	enum pv_stack_cause cause;
	const struct pv_image *image; /* NULL if the address lay in no mapping */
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

	/* The image with the most dumps whose tables only libdw finds, not libunwind; or NULL. */
	const struct pv_image *unindexed_image;
	uint64_t unindexed_dumps;

	/*
	 * Rooted dumps that go through a file which their process had loaded lower before an exec,
	 * where libunwind loses them; and the file that most of them meet first, or NULL.
	 */
	uint64_t shadowed_dumps;
	const struct pv_image *shadowed_image;
};

PV_EXPORT const struct pv_call_stacks *pv_call_stacks(const struct pv_run *run);

/* For a check that has the options min_percent and warning_percent, as the built-in two do. */
static inline bool pv_cut_stacks_are_harmful(const struct pv_run *run, uint64_t count)
{
	const enum pv_consumer consumer = pv_recording(run)->consumer;
	const bool for_graph = consumer == PV_FOR_FLAMEGRAPH;

	/* Of the converters, only llvm-profgen reads call stacks. */
	if (consumer == PV_FOR_AUTOFDO || consumer == PV_FOR_BOLT)
		return false;
	return pv_percent(count, pv_call_stacks(run)->count) >=
	       pv_option_number(run, for_graph ? "min_percent" : "warning_percent");
}

/*
 * The severity of a cause that cut `count` stacks, or 0 for no finding. It goes by all cut stacks,
 * so that several small causes cannot pass one by one, and falls on each cause of a fifth of them.
 */
static inline enum pv_severity pv_cut_stacks_severity(const struct pv_run *run, uint64_t count)
{
	const struct pv_call_stacks *stacks = pv_call_stacks(run);
	const uint64_t cut = stacks->by_state[PV_STACK_CUT];
	const bool major = count > 0 && 5 * count >= cut;

	if (count > 0 && pv_cut_stacks_are_harmful(run, major ? cut : count))
		return PV_WARNING;
	if (count > 0 &&
	    pv_percent(major ? cut : count, stacks->count) >= pv_option_number(run, "min_percent"))
		return PV_NOTE;
	return (enum pv_severity)0;
}

#endif
