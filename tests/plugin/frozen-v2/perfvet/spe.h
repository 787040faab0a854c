/*
 * Arm SPE as checks see it. Each sound record is a sample of the SPE event, and counts in its
 * totals. A record that was only speculated has the ip 0, because its address proves nothing.
 */
#ifndef PERFVET_SPE_H
#define PERFVET_SPE_H

#include <perfvet/recording.h>

/* Bits of an SPE event's config. */
#define PV_SPE_BRANCH_FILTER (UINT64_C(1) << 32)
#define PV_SPE_LOAD_FILTER (UINT64_C(1) << 33)
#define PV_SPE_STORE_FILTER (UINT64_C(1) << 34)
#define PV_SPE_DISCARD (UINT64_C(1) << 35)

/* Bits of a record's events, and of the filters in the event's config1 and config3. */
#define PV_SPE_EXCEPTION (UINT64_C(1) << 0)
#define PV_SPE_RETIRED (UINT64_C(1) << 1)
#define PV_SPE_NOT_TAKEN (UINT64_C(1) << 6)

/* What the event's filters do to branches, such as "keep no branches"; NULL if all are kept. */
static inline const char *pv_spe_branch_filtering(const struct pv_event *event)
{
	const uint64_t classes = PV_SPE_BRANCH_FILTER | PV_SPE_LOAD_FILTER | PV_SPE_STORE_FILTER;
	const uint64_t min_latency = event->config2 & 0xfff;

	if (event->trace_format != PV_FORMAT_ARM_SPE)
		return NULL;
	if (event->config & classes && !(event->config & PV_SPE_BRANCH_FILTER))
		return "keep no branches";
	if (event->config1 & ~PV_SPE_RETIRED || event->config3 & ~PV_SPE_EXCEPTION)
		return "pick branches by their events";
	return min_latency > 1 ? "keep only slow branches" : NULL;
}

enum pv_operation_class {
	PV_OPERATION_UNKNOWN,
	PV_OPERATION_OTHER,
	PV_OPERATION_MEMORY, /* a load, a store or an atomic */
	PV_OPERATION_BRANCH, /* or an exception return */
};

/* The operation that a record describes. The host owns it, and later releases add members. */
struct pv_operation {
	enum pv_operation_class kind;
	bool retired;
	bool raised_exception;
	bool has_time; /* the sample's time is the record's, or is 0 because its timestamp was */
	bool time_wrapped; /* its timestamp converts to a time that is nowhere near the recording */
	/* The thread comes from a switch record that is very close in time. */
	bool thread_uncertain;
	uint64_t previous_target; /* of the last taken branch before it; 0 if it is not given */

	/* Of a branch. */
	bool conditional;
	bool indirect;
	bool says_if_call; /* only newer cores do */
	bool call;
	bool has_target; /* it was taken, and the record says where to */
	uint64_t target;
};

/* Final when finish() runs. The host owns it, and later releases add members. */
struct pv_spe_totals {
	uint64_t records;
	uint64_t damaged; /* those of them that were dropped */
	uint64_t retired_branches;
	uint64_t without_context; /* sound records that do not name their thread */
	uint64_t without_thread; /* those in user code whose thread nothing else tells either */
	bool per_thread; /* the buffers are threads', and not CPUs' */
	bool one_process; /* forks and side-band records with times name exactly one process */
};

#endif
