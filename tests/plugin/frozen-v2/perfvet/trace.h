/* Hardware trace as checks see it, and disagreements between a recording and its code. */
#ifndef PERFVET_TRACE_H
#define PERFVET_TRACE_H

#include <perfvet/evidence.h>

/* One CPU's tracer, or one thread's if `cpu` is PV_UNKNOWN_ID. Counts are final at its
 * PV_TRACE_SOURCE_END. */
struct pv_trace_source {
	uint32_t cpu;
	uint32_t trace_id;
	bool timestamps_on;
	unsigned timestamp_bits;
	uint64_t timestamps;
	uint64_t branches;
	uint64_t syncs; /* points at which decoding can start */
	bool thread_ids_missing; /* it could say which of several processes runs, and does not */
	bool in_kernel; /* it reached a kernel address */
	bool undecodable; /* it was set to trace what OpenCSD cannot decode */
	bool thread_ids_on; /* according to the header */
	bool thread_ids_zero; /* it gave 0 as the number of a thread that ran user code */
	enum pv_trace_format format;
};

/* Later releases add kinds; ignore those that you do not know. */
enum pv_trace_event_kind {
	PV_TRACE_TIMESTAMP = 1,
	PV_TRACE_OVERFLOW, /* the tracer dropped trace */
	PV_TRACE_BAD_PACKET, /* in a stream that was in sync */
	PV_TRACE_SOURCE_END,
	PV_TRACE_UNOWNED, /* trace under an ID that no tracer has, so `source` is NULL */
};

struct pv_trace_event {
	enum pv_trace_event_kind kind;
	const struct pv_trace_source *source;
	struct pv_location where;

	/* TIMESTAMP */
	uint64_t time; /* the running value, not the packet's payload */
	uint64_t previous_time; /* the one before it in this fragment; 0 if none */
	bool first; /* since a gap or change of thread: perf counts back from it */
	uint64_t instructions_before; /* if first; a lower bound where code is missing */
};

enum pv_evidence_kind {
	PV_EVIDENCE_FLOW = 1, /* raw trace */
	PV_EVIDENCE_BRANCH, /* branch stacks and decoded branch samples */
	PV_EVIDENCE_LAYOUT, /* samples where the file has no code */
	PV_EVIDENCE_SEGMENT, /* samples in a mapping that is not the size of the file's code */
	PV_EVIDENCE_SAMPLES, /* samples inside instructions, and return addresses after no call */
};

/* All that contradicts one image's code, after look-alikes such as interrupts are set aside. */
struct pv_contradiction {
	enum pv_evidence_kind kind;
	const struct pv_image *image;
	const struct pv_tally *tally; /* examples are the most suspect instructions, worst first */
	uint64_t compared; /* what the count is out of */
	uint64_t sites; /* instructions that would have to differ */
	bool widespread; /* too many for patching: the file is another build */
	const struct pv_tally *backwards; /* FLOW: those at which trace steps to a lower address */
	uint64_t undecided; /* not in the tally, because other code lay at the address earlier */
	bool from_hardware; /* BRANCH: none of it came through a decoder */
	bool isolated; /* FLOW: so few that damage, a hardware fault or another image may be the
			  cause */
};

#endif
