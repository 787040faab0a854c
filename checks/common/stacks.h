/* For the checks of call stacks, which have the options min_percent and warning_percent. */
#ifndef PERFVET_COMMON_STACKS_H
#define PERFVET_COMMON_STACKS_H

#include <perfvet/callstack.h>

#include "common/check.h"

#define FOR_EACH_FAULT(fault, stacks) \
	FOR_EACH (struct pv_stack_fault, fault, (stacks)->faults, (stacks)->fault_count)

static inline void add_tally(struct pv_tally *sum, const struct pv_tally *tally)
{
	sum->count += tally->count;
	for (size_t i = 0; i < tally->example_count; i++)
		pv_tally_add(sum, 0, &tally->examples[i]);
}

/* Whether its stacks stop in another image than the one that is to blame. */
static inline bool stops_elsewhere(const struct pv_stack_fault *fault)
{
	return fault->tally->examples[0].mapping->image != fault->image;
}

static inline bool is_cut_by_perf(const struct pv_stack_fault *fault)
{
	return fault->cause == PV_CAUSE_STALE_EPILOGUE_RULE ||
	       (fault->cause >= PV_CAUSE_NO_TABLE_INDEX &&
		fault->cause <= PV_CAUSE_SIGNED_RETURN_ADDRESS);
}

#define LINK_AN_INDEX "Link with -Wl,--eh-frame-hdr, without which this perf cannot unwind it."

/* Python makes code only when it is asked to. */
static inline bool runtime_allows_dumps(const struct pv_runtime *runtime)
{
	return runtime->kind != PV_RUNTIME_GO &&
	       (!runtime->makes_code || runtime->kind == PV_RUNTIME_CPYTHON);
}

/* For a fault that callchain-broken reports. */
struct remedy remedy_for_stacks(struct pv_run *run, const struct pv_stack_fault *fault);

/* As the user will see them, whether the recording or perf's reading of it is at fault. */
static inline uint64_t count_cut_stacks(const struct pv_call_stacks *stacks)
{
	uint64_t count = stacks->by_state[PV_STACK_CUT];

	FOR_EACH_FAULT (fault, stacks)
		count += is_cut_by_perf(fault) ? fault->tally->count : 0;
	return count;
}

static inline bool cut_stacks_are_harmful(const struct pv_run *run, uint64_t count)
{
	return consumer_of(run)->reads_call_stacks &&
	       reaches(run, pv_percent(count, pv_call_stacks(run)->count),
		       is_for(run, PV_FOR_FLAMEGRAPH) ? "min_percent" : "warning_percent");
}

/*
 * The severity of a cause that cut `count` stacks, or 0 for no finding. It goes by all cut stacks,
 * so that several small causes cannot pass one by one, and falls on each cause of a fifth of them.
 */
static inline enum pv_severity cut_stacks_severity(const struct pv_run *run, uint64_t count)
{
	const struct pv_call_stacks *stacks = pv_call_stacks(run);
	const uint64_t cut = count_cut_stacks(stacks);
	const uint64_t judged = 5 * count >= cut ? cut : count;

	if (count > 0 && cut_stacks_are_harmful(run, judged))
		return PV_WARNING;
	if (count > 0 && reaches(run, pv_percent(judged, stacks->count), "min_percent"))
		return PV_NOTE;
	return (enum pv_severity)0;
}

#endif
