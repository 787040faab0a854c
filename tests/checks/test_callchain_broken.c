#include "support/vet.h"

#define CHECK "callchain-broken"
#define KERNEL UINT64_C(0xffffffff81000000)

static struct vet *run_chains(const struct rec_event *event, const struct rec_sample *sample,
			      enum pv_consumer consumer)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_add_event(vet->rec, event);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_mmap(vet->rec, .path = "//anon", .start = 0x2000, .size = 0x1000);
	for (int i = 0; i < 20; i++)
		rec_add_sample(vet->rec, sample);
	vet->job.consumer = consumer;
	vet_run(vet);
	return vet;
}

static const struct rec_event plain = { .with = PERF_SAMPLE_CALLCHAIN };
#define RUN_CHAINS(event, consumer, ...) \
	run_chains(event, &(struct rec_sample){ .ip = 0x1000, FRAMES(__VA_ARGS__) }, consumer)

TEST(no_caller_or_only_junk_spoils_a_flame_graph)
{
	AUTO(vet) alone = RUN_CHAINS(&plain, PV_FOR_FLAMEGRAPH, PERF_CONTEXT_USER, 0x1000);
	AUTO(vet) junk = RUN_CHAINS(&plain, PV_FOR_FLAMEGRAPH, PERF_CONTEXT_USER, 0x1000, 0x7, 0x9);
	AUTO(vet) flat = RUN_CHAINS(&plain, PV_FOR_NONE, PERF_CONTEXT_USER, 0x1000);

	assert_string_equal(assert_only(alone, CHECK, PV_WARNING, 20)->image, VET_APP);
	assert_only(junk, CHECK, PV_WARNING, 20);
	assert_only(flat, CHECK, PV_NOTE, 20);
}

TEST(junk_at_the_root_jit_callers_and_kernel_threads_are_fine)
{
	AUTO(vet)
	root = RUN_CHAINS(&plain, PV_FOR_FLAMEGRAPH, PERF_CONTEXT_USER, 0x1000, 0x1100, 0x7);
	AUTO(vet) jit = RUN_CHAINS(&plain, PV_FOR_FLAMEGRAPH, PERF_CONTEXT_USER, 0x1000, 0x2000);
	AUTO(vet) kernel = RUN_CHAINS(&plain, PV_FOR_FLAMEGRAPH, PERF_CONTEXT_KERNEL, KERNEL);

	assert_silent(root, CHECK);
	assert_outcome(root, CHECK, OUTCOME_PASSED);
	assert_silent(jit, CHECK);
	assert_silent(kernel, CHECK);
}

TEST(a_junk_frame_at_the_top_of_memory_unmaps_nothing)
{
	AUTO(vet) vet = vet_new();

	rec_add_event(vet->rec, &plain);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_mmap(vet->rec, .path = "/lib/other.so", .start = 0x2000, .size = 0x1000);
	rec_sample(vet->rec, .ip = 0x1000, FRAMES(PERF_CONTEXT_USER, 0x1000, UINT64_MAX));
	rec_sample(vet->rec, .ip = 0x2000);
	vet_run(vet);
	assert_silent(vet, "unmapped-samples");
}

TEST(other_kinds_of_call_graph_have_no_user_frames_by_design)
{
	static const struct rec_event events[] = {
		{ .with = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER, .user_stack_size = 64 },
		{ .with = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
		  .branch_filter = PERF_SAMPLE_BRANCH_CALL_STACK },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
		AUTO(vet)
		vet = RUN_CHAINS(&events[i], PV_FOR_FLAMEGRAPH, PERF_CONTEXT_USER, 0x1000);

		assert_silent(vet, CHECK);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_caller_or_only_junk_spoils_a_flame_graph),
		cmocka_unit_test(junk_at_the_root_jit_callers_and_kernel_threads_are_fine),
		cmocka_unit_test(a_junk_frame_at_the_top_of_memory_unmaps_nothing),
		cmocka_unit_test(other_kinds_of_call_graph_have_no_user_frames_by_design),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
