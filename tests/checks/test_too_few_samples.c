#include "support/vet.h"

#define CHECK "too-few-samples"

TEST(what_is_enough_depends_on_the_consumer_and_the_target)
{
	AUTO(vet) vet = vet_new();

	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_mmap(vet->rec, .path = "/lib/other.so", .start = 0x2000, .size = 0x1000);
	for (int i = 0; i < 1000; i++)
		rec_sample(vet->rec, .ip = i < 250 ? 0x1000 : 0x2000);
	vet_run(vet);
	assert_silent(vet, CHECK);

	vet->job.consumer = PV_FOR_AUTOFDO;
	vet_run(vet);
	assert_finding(vet, CHECK, PV_NOTE, 1000);

	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	assert_silent(vet, CHECK);

	vet->job.targets = (const char *const[]){ "app", NULL };
	vet_run(vet);
	assert_non_null(strstr(assert_finding(vet, CHECK, PV_NOTE, 250)->message, "about 1,000"));
}

TEST(a_handful_is_a_note_with_no_consumer_unless_they_are_tracepoints)
{
	AUTO(vet) profile = vet_new();
	AUTO(vet) tracepoints = vet_new();

	rec_sample(profile->rec, .ip = 0x1000);
	vet_run(profile);
	assert_finding(profile, CHECK, PV_NOTE, 1);
	/* The recording may be at the highest rate already. */
	assert_remedy_lacks(profile, CHECK, "count", "rate");

	rec_event(tracepoints->rec, .type = PERF_TYPE_TRACEPOINT);
	rec_sample(tracepoints->rec, .ip = 0x1000);
	vet_run(tracepoints);
	assert_outcome(tracepoints, CHECK, OUTCOME_NOT_APPLICABLE);
}

static struct vet *run_program(uint32_t functions, size_t samples)
{
	struct vet *vet = vet_new();

	vet_program(vet, program_generate(.functions = functions));
	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	rec_map(vet->rec, &vet->file);
	rec_samples_of(vet->rec, &vet->run, samples);
	vet_supply(vet);
	vet->job.consumer = PV_FOR_BOLT;
	vet_run(vet);
	return vet;
}

TEST(the_same_number_of_samples_is_enough_for_a_small_program_only)
{
	AUTO(vet) small = run_program(3, 2000);
	AUTO(vet) large = run_program(400, 2000);

	assert_outcome(small, CHECK, OUTCOME_PASSED);
	assert_silent(small, CHECK);
	expect(large, vet_finding(large, CHECK, "density"));
}
