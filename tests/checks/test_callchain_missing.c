#include "support/vet.h"

#define CHECK "callchain-missing"

/* 100 user samples of cycles with `first`'s fields, and `others` of an event with none. */
static struct vet *run_events(const struct rec_event *first, int others, enum pv_consumer consumer)
{
	struct vet *vet = vet_new(.arch = "x86_64");

	rec_event(vet->rec, .name = "page-faults", .type = PERF_TYPE_SOFTWARE, .config = 2);
	rec_add_event(vet->rec, first);
	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 100 + others; i++) {
		vet->rec->event = i < 100;
		rec_sample(vet->rec, .ip = 0x1000, BRANCHES(BR(0x1100, 0x1000)));
	}
	vet->job.consumer = consumer;
	vet_run(vet);
	return vet;
}

TEST(a_flame_graph_needs_call_stacks_and_nothing_else_does)
{
	AUTO(vet) graph = run_events(&(struct rec_event){ 0 }, 0, PV_FOR_FLAMEGRAPH);
	AUTO(vet) plain = run_events(&(struct rec_event){ 0 }, 0, PV_FOR_NONE);

	assert_string_equal(assert_finding(graph, CHECK, PV_WARNING, 100)->cause, "not-recorded");
	assert_outcome(plain, CHECK, OUTCOME_NOT_APPLICABLE);
}

TEST(every_kind_of_call_graph_counts)
{
	static const struct rec_event events[] = {
		{ .name = "fp", .with = PERF_SAMPLE_CALLCHAIN },
		{ .name = "dwarf",
		  .with = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		  .exclude_callchain_user = true },
		{ .name = "lbr",
		  .with = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
		  .branch_filter = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER,
		  .exclude_callchain_user = true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
		AUTO(vet) vet = run_events(&events[i], 0, PV_FOR_FLAMEGRAPH);

		vet->label = events[i].name;
		assert_silent(vet, CHECK);
		assert_outcome(vet, CHECK, OUTCOME_PASSED);
	}
}

TEST(kernel_callchains_do_not_serve_user_samples)
{
	const struct rec_event event = { .with = PERF_SAMPLE_CALLCHAIN,
					 .exclude_callchain_user = true };
	AUTO(vet) vet = run_events(&event, 0, PV_FOR_FLAMEGRAPH);

	assert_string_equal(assert_finding(vet, CHECK, PV_WARNING, 100)->cause, "kernel-only");
}

TEST(a_lesser_event_without_them_is_a_note)
{
	const struct rec_event event = { .with = PERF_SAMPLE_CALLCHAIN };
	AUTO(vet) vet = run_events(&event, 20, PV_FOR_FLAMEGRAPH);

	assert_finding(vet, CHECK, PV_NOTE, 20);
}

TEST(decoded_samples_get_their_callers_from_the_decoder)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, "main: bl leaf; b main; leaf: ret");
	rec_decoded_stack_events(vet->rec);
	rec_map(vet->rec, &vet->file);
	rec_samples_of(vet->rec, &vet->run, 10);
	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	assert_remedy(vet, CHECK, "not-recorded", "--itrace");
	assert_remedy(vet, CHECK, "not-recorded", "recent perf");
}

TEST(raw_trace_is_told_how_to_decode_call_stacks)
{
	AUTO(vet) vet = vet_new();

	vet_trace(vet);
	etm_run(vet->etm, &vet->run, 100);
	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	assert_string_equal(assert_finding(vet, CHECK, PV_NOTE, 1)->cause, "not-decoded");
}
