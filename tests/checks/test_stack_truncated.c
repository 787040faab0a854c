#include "support/vet.h"

#define CHECK "stack-truncated"

/* So many of 100 chains have `depth` frames. */
static struct vet *run_depth(uint16_t limit, size_t depth, int count)
{
	struct vet *vet = vet_new();
	uint64_t frames[200] = { PERF_CONTEXT_USER };

	for (size_t i = 1; i < G_N_ELEMENTS(frames); i++)
		frames[i] = 0x1000;
	rec_event(vet->rec, .with = PERF_SAMPLE_CALLCHAIN, .max_stack = limit);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = 0x1000, .frames = frames,
			   .frame_count = 1 + (i < count ? depth : 2));
	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	return vet;
}

TEST(chains_at_the_limit_of_the_event_or_the_kernel_are_cut)
{
	AUTO(vet) by_default = run_depth(0, 127, 5);
	AUTO(vet) by_event = run_depth(16, 16, 5);

	assert_only(by_default, CHECK, PV_WARNING, 5);
	assert_only(by_event, CHECK, PV_WARNING, 5);
}

TEST(markers_rare_recursion_and_a_raised_limit_are_fine)
{
	AUTO(vet) one_less = run_depth(0, 126, 100);
	AUTO(vet) rare = run_depth(0, 127, 4);
	AUTO(vet) raised = run_depth(0, 150, 100);

	assert_silent(one_less, CHECK);
	assert_silent(rare, CHECK);
	assert_silent(raised, CHECK);
}

TEST(a_full_dump_is_only_a_hint)
{
	AUTO(vet) vet = vet_new();

	rec_event(vet->rec, .with = PERF_SAMPLE_STACK_USER, .user_stack_size = 64);
	rec_sample(vet->rec, .ip = 0x1000, .user_stack_used = 64);
	rec_sample(vet->rec, .ip = 0x1000, .user_stack_used = 56);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	assert_silent(vet, CHECK);
	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	assert_only(vet, CHECK, PV_NOTE, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chains_at_the_limit_of_the_event_or_the_kernel_are_cut),
		cmocka_unit_test(markers_rare_recursion_and_a_raised_limit_are_fine),
		cmocka_unit_test(a_full_dump_is_only_a_hint),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
