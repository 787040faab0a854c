/* Samples, in host byte order, with what the host has already worked out about them. */
#ifndef PERFVET_SAMPLE_H
#define PERFVET_SAMPLE_H

#include <perfvet/evidence.h>
#include <perfvet/naming.h>

/* What perf's CoreSight decoder puts in an address that it has not filled in. */
#define PV_PLACEHOLDER_ADDRESS UINT64_C(0xdeadbeefdeadbeef)

/* Callchain entries from here up say whose frames follow; they are not addresses. */
#define PV_FIRST_CONTEXT_MARKER ((uint64_t)-4095)

/*
 * `flags` has the little-endian bit layout whatever machine wrote it. This structure never grows.
 */
struct pv_branch {
	uint64_t from;
	uint64_t to;
	uint64_t flags;
};

#define PV_BRANCH_MISPREDICTED UINT64_C(0x1)
#define PV_BRANCH_PREDICTED UINT64_C(0x2)
#define PV_BRANCH_ABORT UINT64_C(0x8)
#define PV_BRANCH_RESERVED (~UINT64_C(0) << 34)

/* PERF_BR_COND, PERF_BR_IRQ and so on; 0 if the hardware did not say. */
static inline unsigned pv_branch_type(uint64_t flags)
{
	return (flags >> 20) & 0xf;
}

/* Compilers lay out bit-fields from opposite ends on the two byte orders. These are inverses. */
PV_EXPORT uint64_t pv_branch_flags_from_big_endian(uint64_t word);
PV_EXPORT uint64_t pv_branch_flags_to_big_endian(uint64_t flags);

enum pv_flag_order {
	PV_FLAGS_AS_STORED,
	PV_FLAGS_MIRRORED, /* the bit-fields of the other byte order */
	PV_FLAGS_BYTE_SWAPPED,
};

/* What an entry's flags mean if a recording of that byte order has them in that order. */
PV_EXPORT uint64_t pv_branch_flags_reordered(uint64_t flags, enum pv_flag_order order,
					     bool big_endian);

/* Whether hardware could have written these flags. */
PV_EXPORT bool pv_branch_flags_valid(uint64_t flags);

/*
 * Most words are valid in both wrong orders. Summed over a recording, this is higher for the true
 * one: hardware marks nearly every branch as predicted, and the rest as mispredicted.
 */
static inline unsigned pv_branch_flags_likelihood(uint64_t flags)
{
	if (!pv_branch_flags_valid(flags))
		return 0;
	return flags & PV_BRANCH_PREDICTED ? 2 : flags & PV_BRANCH_MISPREDICTED;
}

/* Whether exactly one end is 0, and the event's producer does not write such entries by design. */
PV_EXPORT bool pv_branch_lacks_an_end(const struct pv_event *event, const struct pv_branch *branch);

/* How execution got to a branch from the one before it. */
enum pv_join_kind {
	PV_JOIN_NONE, /* nothing is claimed: a filter, a gap, a change of privilege, a zero */
	PV_JOIN_STRAIGHT,
	PV_JOIN_BACKWARDS, /* the code would end below its start */
	PV_JOIN_TOO_FAR, /* it would run for over PV_LONGEST_RANGE_BYTES, or into another image */
	PV_JOIN_DUPLICATE, /* the newest entry repeats the one before, which cannot have happened */
};

#define PV_LONGEST_RANGE_BYTES (UINT64_C(1) << 20)

/* Straight-line code from `start` to the source of its branch. This structure never grows. */
struct pv_join {
	uint64_t start;
	enum pv_join_kind kind;
};

/* What a sample has. A check that names the traits it needs is spared all other samples. */
enum pv_trait {
	PV_HAS_CALLCHAIN = 1 << 0,
	PV_HAS_USER_STACK = 1 << 1,
	PV_HAS_BRANCHES = 1 << 2,
	PV_HAS_ZERO_TIME = 1 << 3,
	PV_HAS_NEGATIVE_TIME = 1 << 4, /* the top bit is set */
	PV_HAS_PLACEHOLDER = 1 << 5, /* in ip or a branch end */
	PV_HAS_ZERO_BRANCH_END = 1 << 6,
	PV_HAS_RESERVED_FLAGS = 1 << 7,
	PV_HAS_BROKEN_JOIN = 1 << 8, /* backwards, too far or duplicate */
	PV_HAS_KERNEL_ADDRESS = 1 << 9, /* in ip or a branch end */
	PV_HAS_UNMAPPED_ADDRESS = 1 << 10, /* in ip or a branch end; zeros and placeholders aside */
	PV_HAS_ANONYMOUS_IP = 1 << 11,
	PV_HAS_HIDDEN_PID = 1 << 12, /* it is in user code, and its pid is 0 */
	PV_HAS_COUNTER_TIMES = 1 << 13,
	PV_HAS_UNNAMED_IP = 1 << 14, /* `naming` is neither PV_NAMED nor PV_NAMING_UNKNOWN */
	PV_HAS_DOUBTFUL_NAME = 1 << 15, /* ip has a name, which may be another function's */
	PV_HAS_UNNAMED_CALLERS = 1 << 16, /* half or more; judged only with --for flamegraph */
};

/* A user call stack is rooted if it reaches main or the start function of its thread. */
enum pv_stack_state {
	PV_STACK_NONE, /* the sample has no user stack, or it comes in a later record */
	PV_STACK_UNKNOWN,
	PV_STACK_CUT, /* known not to be rooted */
	PV_STACK_GAPPED, /* rooted, but a frame is missing on the way */
	PV_STACK_ROOTED, /* rooted, through code that cannot show whether a frame is missing */
	PV_STACK_WHOLE,
};

enum pv_mode {
	PV_MODE_UNKNOWN,
	PV_MODE_KERNEL,
	PV_MODE_USER,
	PV_MODE_HYPERVISOR,
	PV_MODE_GUEST_KERNEL,
	PV_MODE_GUEST_USER,
};

/* Fields that event->sample_type lacks are 0, or PV_UNKNOWN_ID for cpu, pid and tid. */
struct pv_sample {
	const struct pv_event *event;
	uint64_t offset;
	uint32_t part; /* as in struct pv_location */
	uint32_t traits; /* enum pv_trait bits */
	enum pv_mode mode;
	uint32_t cpu;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint64_t ip;
	uint64_t addr;
	uint64_t period;
	const struct pv_mapping *mapping; /* of ip, or NULL */

	/* Innermost first, context markers included. */
	size_t frame_count;
	const uint64_t *frames;
	bool user_frames_deferred; /* they come in a later record */

	/* Newest first. A sample of a branch stream has its one branch here. */
	size_t branch_count;
	const struct pv_branch *branches;
	const struct pv_join *joins; /* joins[i] leads up to branches[i] */

	uint64_t user_stack_size;
	uint64_t user_stack_used;

	/* With PV_HAS_COUNTER_TIMES: nanoseconds so far, of the counter that took the sample. */
	uint64_t time_enabled;
	uint64_t time_running;
	uint64_t counter_id; /* 0 if the sample does not say */

	enum pv_naming naming; /* of ip; PV_NAMING_UNKNOWN when --for names a converter */
	enum pv_stack_state stack_state; /* <perfvet/callstack.h> has the totals and the causes */

	const struct pv_operation *operation; /* NULL unless it is a record of Arm SPE */
};

/* Without the address's mapping, which pv_tally_sample() adds. */
static inline struct pv_location pv_sample_location(const struct pv_sample *sample,
						    uint64_t address)
{
	return (struct pv_location){
		.known = PV_AT_OFFSET | PV_AT_ADDRESS |
			 (sample->cpu != PV_UNKNOWN_ID ? PV_AT_CPU : 0U) |
			 (sample->pid != PV_UNKNOWN_ID ? PV_AT_PID : 0U),
		.cpu = sample->cpu,
		.pid = sample->pid,
		.part = sample->part,
		.offset = sample->offset,
		.address = address,
	};
}

#endif
