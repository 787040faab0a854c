#include "support/vet.h"

#define CHECK "branch-filter-unsuitable"

/* With no filter, the stacks are decoded ones. */
static struct vet *run_filter(uint64_t filter, enum pv_consumer consumer)
{
	struct vet *vet = vet_new();

	if (filter)
		rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK, .branch_filter = filter);
	else
		rec_decoded_stack_events(vet->rec);
	rec_sample(vet->rec, .ip = 0x1000, BRANCHES(BR(0x1010, 0x1000)));
	vet->job.consumer = consumer;
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	return vet;
}

TEST(narrow_filters_and_call_stacks_do_not_suit_a_converter)
{
	AUTO(vet) calls = run_filter(PERF_SAMPLE_BRANCH_ANY_CALL, PV_FOR_BOLT);
	AUTO(vet) stacks = run_filter(PERF_SAMPLE_BRANCH_CALL_STACK, PV_FOR_AUTOFDO);

	assert_string_equal(assert_only(calls, CHECK, PV_WARNING, 1)->cause, "filter");
	assert_string_equal(assert_only(stacks, CHECK, PV_WARNING, 1)->cause, "call-stack");
}

TEST(user_only_and_decoded_stacks_do_and_a_flame_graph_takes_any)
{
	AUTO(vet) user = run_filter(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER, PV_FOR_BOLT);
	AUTO(vet) decoded = run_filter(0, PV_FOR_BOLT);
	AUTO(vet) graph = run_filter(PERF_SAMPLE_BRANCH_CALL_STACK, PV_FOR_FLAMEGRAPH);

	assert_silent(user, CHECK);
	assert_silent(decoded, CHECK);
	assert_outcome(decoded, CHECK, OUTCOME_PASSED);
	assert_silent(graph, CHECK);
}
