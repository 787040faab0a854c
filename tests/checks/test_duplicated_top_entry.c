#include "support/vet.h"

#define CHECK "duplicated-top-entry"

static struct vet *run_twice(struct rec_branch top, bool decoded)
{
	struct vet *vet = vet_new(.arch = decoded ? "aarch64" : "x86_64");

	if (decoded)
		rec_decoded_stack_events(vet->rec);
	else
		rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x10000);
	rec_sample(vet->rec, .ip = top.to, BRANCHES(top, top, BR(0x1000, top.from)));
	vet_run(vet);
	return vet;
}

TEST(a_forward_branch_or_a_long_loop_cannot_repeat)
{
	AUTO(vet) forward = run_twice((struct rec_branch)BR(0x2000, 0x2010), false);
	AUTO(vet) long_loop = run_twice((struct rec_branch)BR(0x3001, 0x2000), false);

	assert_only(forward, CHECK, PV_NOTE, 1);
	assert_silent(forward, "backwards-address");
	assert_only(long_loop, CHECK, PV_NOTE, 1);
}

TEST(a_loop_of_up_to_4_kib_can)
{
	AUTO(vet) vet = run_twice((struct rec_branch)BR(0x3000, 0x2000), false);

	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
}

TEST(a_decoder_has_no_such_erratum)
{
	AUTO(vet) vet = run_twice((struct rec_branch)BR(0x2000, 0x2010), true);

	assert_silent(vet, CHECK);
	assert_finding(vet, "backwards-address", PV_ERROR, 1);
}
