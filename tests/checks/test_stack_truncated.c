#include "support/stacks.h"

#define CHECK "stack-truncated"
#define BODY AT("framed", 4)

static size_t recurse(const struct stacks *stacks, uint64_t *frames, size_t depth, bool rooted)
{
	frames[0] = BODY;
	for (size_t i = 1; i < depth; i++)
		frames[i] = AFTER("framed", 1);
	if (rooted)
		frames[depth - 1] = AFTER("main", 0);
	return depth;
}

/* So many of 100 chains have `depth` frames, and the others are short and sound. */
static struct stacks *run_depth(uint16_t limit, size_t depth, bool rooted, unsigned count)
{
	struct stacks *stacks = stacks_new(CPU_X86_64, .max_stack = limit);
	uint64_t frames[1100] = { PERF_CONTEXT_USER };

	stacks_add_chain(stacks, count,
			 &(struct rec_sample){
				 .frames = frames,
				 .frame_count = 1 + recurse(stacks, frames + 1, depth, rooted) });
	stacks_chain(stacks, 100 - count, BODY, ROOT);
	stacks_run(stacks);
	return stacks;
}

TEST(chains_at_the_limit_of_the_event_or_the_kernel_are_cut)
{
	AUTO(stacks) by_default = run_depth(0, 127, false, 10);
	AUTO(stacks) by_event = run_depth(16, 16, false, 10);
	AUTO(stacks) raised = run_depth(0, 1024, false, 10);

	assert_non_null(
		strstr(assert_only(by_default->vet, CHECK, PV_WARNING, 10)->remedy, "=1024"));
	assert_null(strstr(assert_only(by_event->vet, CHECK, PV_WARNING, 10)->remedy, "sysctl"));
	assert_non_null(strstr(assert_only(raised->vet, CHECK, PV_WARNING, 10)->remedy, "=4096"));
}

TEST(a_deep_stack_that_reaches_main_and_rare_recursion_are_fine)
{
	AUTO(stacks) just_fits = run_depth(0, 127, true, 100);
	AUTO(stacks) rare = run_depth(0, 127, false, 9);
	AUTO(stacks) raised = run_depth(0, 150, true, 100);

	assert_silent(just_fits->vet, CHECK);
	assert_outcome(just_fits->vet, CHECK, OUTCOME_PASSED);
	assert_silent(rare->vet, CHECK);
	assert_silent(raised->vet, CHECK);
}

static struct stacks *run_deferred(size_t depth, bool rooted)
{
	struct stacks *stacks = stacks_new(CPU_X86_64, .defer_callchain = true);
	uint64_t frames[510];

	rec_sample(stacks->vet->rec, .ip = BODY, FRAMES((uint64_t)-640, 1));
	rec_deferred_chain(stacks->vet->rec, frames, recurse(stacks, frames, depth, rooted));
	stacks_run(stacks);
	return stacks;
}

TEST(deferred_chains_have_a_limit_of_their_own)
{
	AUTO(stacks) deep = run_deferred(200, true);
	AUTO(stacks) cut = run_deferred(510, false);

	assert_non_null(strstr(assert_only(deep->vet, CHECK, PV_NOTE, 1)->remedy, "--max-stack"));
	assert_string_equal(assert_only(cut->vet, CHECK, PV_WARNING, 1)->cause, "deferred-depth");
}

/* A sample in `large`, which main called. */
static struct stacks *run_large(uint32_t dump_bytes, uint64_t depth_bytes, size_t copied_bytes)
{
	struct stacks *stacks = stacks_new(CPU_X86_64, DUMPS(dump_bytes));

	stacks_dump(stacks, 10,
		    &(struct stacks_dump){ .ip = AT("large", 1),
					   .depth_bytes = depth_bytes,
					   .copied_bytes = copied_bytes,
					   .words = { { FRAMED_LARGE_BYTES, AFTER("main", 3) } } });
	stacks_run(stacks);
	return stacks;
}

TEST(a_dump_is_too_small_only_if_unwinding_needs_more_and_the_size_named_cures_it)
{
	AUTO(stacks) small = run_large(8192, 0x5800, 0);
	AUTO(stacks) cured = run_large(24576, 0x5800, 0);
	AUTO(stacks) doubtful = run_large(8192, 0x20000, 0);

	assert_non_null(
		strstr(assert_only(small->vet, CHECK, PV_WARNING, 10)->remedy, "dwarf,24576"));
	assert_silent(cured->vet, CHECK);
	assert_float_equal(cured->vet->result->whole_percent, 100, 0);
	assert_non_null(
		strstr(assert_only(doubtful->vet, CHECK, PV_WARNING, 10)->remedy, "may be larger"));
}

TEST(a_copy_that_ended_early_is_not_cured_by_a_larger_dump)
{
	AUTO(stacks) stacks = run_large(24576, 0x5800, 4096);
	const struct finding *finding = assert_only(stacks->vet, CHECK, PV_WARNING, 10);

	assert_string_equal(finding->cause, "short-copy");
	assert_null(strstr(finding->remedy, "dwarf,"));
}
