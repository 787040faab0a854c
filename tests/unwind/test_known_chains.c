#include "support/stacks.h"

#define BODY AT("framed", 4)
#define TIMES 4 /* enough for a chain to be kept, and then found */

static void expect_states(struct stacks *stacks, enum pv_stack_state first,
			  enum pv_stack_state second)
{
	stacks_run(stacks);
	for (size_t i = 0; i < (size_t)2 * TIMES; i++)
		assert_int_equal(stacks_state(stacks, i), i < TIMES ? first : second);
	assert_int_equal(stacks->vet->result->stacks, 2 * TIMES);
}

TEST(the_same_callers_are_judged_anew_where_the_leaf_has_no_frame_yet)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);

	stacks_chain(stacks, TIMES, BODY, ROOT);
	stacks_chain(stacks, TIMES, AT("framed", 0), ROOT);
	expect_states(stacks, PV_STACK_WHOLE, PV_STACK_GAPPED);
}

TEST(the_same_chain_is_judged_anew_in_another_thread)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);

	stacks_chain(stacks, TIMES, BODY, AFTER("worker", 0));
	stacks->vet->rec->tid = STACKS_THREAD;
	stacks_chain(stacks, TIMES, BODY, AFTER("worker", 0));
	expect_states(stacks, PV_STACK_CUT, PV_STACK_WHOLE);
}

TEST(the_same_chain_is_judged_anew_once_a_caller_is_mapped_over)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);

	stacks_chain(stacks, TIMES, BODY, STACKS_JIT + 8);
	rec_mmap(stacks->vet->rec, .path = "/lib/libc.so.6", .start = STACKS_JIT, .size = 0x1000);
	stacks_chain(stacks, TIMES, BODY, STACKS_JIT + 8);
	expect_states(stacks, PV_STACK_CUT, PV_STACK_UNKNOWN);
}

TEST(the_callers_of_a_known_chain_still_count_as_compared)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);

	stacks_chain(stacks, 10, BODY, AFTER("framed", 1), AFTER("framed", 1), ROOT);
	for (unsigned i = 0; i < 6; i++)
		stacks_chain(stacks, 2, AT("leaf", i) + 1);
	stacks_run(stacks);
	assert_int_equal(assert_finding(stacks->vet, "wrong-image", PV_ERROR, 12)->total,
			 10 * 4 + 12);
}
