#include "support/vet.h"

#define CHECK "branch-stack-missing"

static struct vet *run_stacks(uint64_t fields, int empty_percent, enum pv_consumer consumer)
{
	struct vet *vet = vet_new();
	const struct rec_branch branch = BR(0x1010, 0x1000);

	rec_event(vet->rec, .with = fields);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = 0x1000, .branches = &branch,
			   .branch_count = i >= empty_percent);
	vet->job.consumer = consumer;
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	return vet;
}

TEST(only_converters_need_stacks)
{
	AUTO(vet) converter = run_stacks(0, 100, PV_FOR_LLVM_PROFGEN);
	AUTO(vet) graph = run_stacks(0, 100, PV_FOR_FLAMEGRAPH);

	assert_non_null(
		strstr(assert_only(converter, CHECK, PV_WARNING, 100)->remedy, "perf record -b"));
	assert_outcome(graph, CHECK, OUTCOME_NOT_APPLICABLE);
}

TEST(empty_stacks_are_judged_by_their_share)
{
	AUTO(vet) few = run_stacks(PERF_SAMPLE_BRANCH_STACK, 2, PV_FOR_AUTOFDO);
	AUTO(vet) some = run_stacks(PERF_SAMPLE_BRANCH_STACK, 49, PV_FOR_AUTOFDO);
	AUTO(vet) most = run_stacks(PERF_SAMPLE_BRANCH_STACK, 50, PV_FOR_AUTOFDO);

	vet_allow(some, "consumer-cannot-read");
	vet_allow(most, "consumer-cannot-read");
	assert_silent(few, CHECK);
	assert_only(some, CHECK, PV_NOTE, 49);
	assert_only(most, CHECK, PV_WARNING, 50);
}

TEST(raw_trace_has_to_be_decoded_first)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 100);
	vet->job.consumer = PV_FOR_AUTOFDO;
	vet_run(vet);
	assert_non_null(strstr(assert_only(vet, CHECK, PV_WARNING, 1)->remedy, "perf inject"));
}

TEST(trace_that_perf_inject_cannot_read_is_repaired_first)
{
	AUTO(vet) vet = vet_new(.pipe = true);

	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 100);
	vet->job.consumer = PV_FOR_BOLT;
	vet_run(vet);
	assert_remedy(vet, CHECK, "not-decoded", "perfvet repair --for bolt");
	assert_remedy(vet, CHECK, "not-decoded", "-i repaired.data");
	assert_non_null(strstr(vet_finding(vet, CHECK, NULL)->message, "without --itrace"));
}
