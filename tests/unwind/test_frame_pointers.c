#include "support/stacks.h"

#define BODY AT("framed", 4)
#define GARBAGE 0x1234

struct row {
	const char *what;
	bool in_thread;
	enum pv_stack_state state;
	uint64_t frames[6]; /* up to the first 0 */
	uint64_t link_register;
};

static void judge_rows(struct stacks *stacks, const struct row *rows, size_t count)
{
	for (const struct row *row = rows; row < rows + count; row++) {
		const uint64_t registers[31] = { [30] = row->link_register };
		uint64_t frames[7] = { PERF_CONTEXT_USER };
		size_t depth = 0;

		for (; depth < G_N_ELEMENTS(row->frames) && row->frames[depth]; depth++)
			frames[depth + 1] = row->frames[depth];
		stacks->vet->rec->tid = row->in_thread ? STACKS_THREAD : 0;
		rec_sample(stacks->vet->rec, .ip = frames[1], .frames = frames,
			   .frame_count = depth + 1, .user_registers = registers);
	}
	stacks_run(stacks);
	for (size_t i = 0; i < count; i++)
		if (stacks_state(stacks, i) != rows[i].state)
			fail_msg("%s: state %d, not %d", rows[i].what, stacks_state(stacks, i),
				 rows[i].state);
}

static void judge_x86(bool stripped)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);
	const struct row rows[] = {
		{ "coroutine", false, PV_STACK_WHOLE,
		  .frames = { BODY, AFTER("framed", 1), AT("leaf", 0) } },
		{ "sound", false, PV_STACK_WHOLE, .frames = { BODY, AFTER("framed", 1), ROOT } },
		{ "in main", false, PV_STACK_WHOLE, .frames = { AT("main", 0) } },
		{ "garbage beyond main", false, PV_STACK_WHOLE, .frames = { BODY, ROOT, GARBAGE } },
		{ "frameless leaf", false, PV_STACK_GAPPED, .frames = { AT("leaf", 1), ROOT } },
		{ "prologue", false, PV_STACK_GAPPED, .frames = { AT("framed", 1), ROOT } },
		{ "epilogue", false, PV_STACK_GAPPED, .frames = { AT("framed", 6), ROOT } },
		{ "main hidden", false, PV_STACK_CUT,
		  .frames = { AT("leaf", 1), AFTER("libc_start", 0) } },
		{ "main hidden, no libc", false, PV_STACK_CUT,
		  .frames = { AT("leaf", 1), STACKS_LIBC + 8 } },
		{ "register reused", false, PV_STACK_CUT,
		  .frames = { BODY, AFTER("reuser", 0), GARBAGE } },
		{ "garbage inside main", false, PV_STACK_CUT,
		  .frames = { BODY, AFTER("reuser", 0), AT("main", 1) } },
		{ "stale return address", false, PV_STACK_CUT,
		  .frames = { AT("reuser", 2), AFTER("framed", 0) } },
		{ "alone", false, PV_STACK_CUT, .frames = { AT("leaf", 1) } },
		{ "no table", false, PV_STACK_CUT,
		  .frames = { BODY, AFTER("tableless", 0), GARBAGE } },
		{ "may be a fiber", false, PV_STACK_UNKNOWN,
		  .frames = { AT("leaf", 1), AFTER("framed", 1), AFTER("tableless", 0) } },
		{ "fiber", false, PV_STACK_ROOTED, .frames = { BODY, AFTER("fiber_start", 0) } },
		{ "musl's thread", true, PV_STACK_WHOLE,
		  .frames = { BODY, AFTER("musl_start", 0), GARBAGE } },
		{ "coroutine", false, PV_STACK_UNKNOWN,
		  .frames = { BODY, AFTER("framed", 1), AT("leaf", 1) } },
		{ "through JIT code", false, PV_STACK_ROOTED,
		  .frames = { STACKS_JIT, STACKS_JIT + 8, ROOT } },
		{ "garbage after JIT code", true, PV_STACK_CUT,
		  .frames = { STACKS_JIT, STACKS_JIT + 8, GARBAGE } },
		{ "ends in the first frame of JIT code", true, PV_STACK_CUT,
		  .frames = { BODY, STACKS_JIT + 8 } },
		{ "a JIT's own stack", true, PV_STACK_UNKNOWN,
		  .frames = { STACKS_JIT, STACKS_JIT + 8 } },
		{ "ends in a library", false, PV_STACK_CUT,
		  .frames = { BODY, STACKS_LIBRARY + 8, GARBAGE } },
		{ "a frame that leads nowhere", false, PV_STACK_CUT, .frames = { BODY } },
		{ "a library's thread", true, PV_STACK_UNKNOWN,
		  .frames = { BODY, STACKS_LIBRARY + 8 } },
		{ "thread", true, PV_STACK_WHOLE, .frames = { BODY, AFTER("libc_start", 0) } },
		{ "only startup code", false, PV_STACK_CUT,
		  .frames = { AT("reuser", 2), AFTER("libc_start", 0), AFTER("_start", 0) } },
		{ "thread, no libc", true, PV_STACK_UNKNOWN, .frames = { BODY, STACKS_LIBC + 8 } },
		{ "frameless start", true, stripped ? PV_STACK_UNKNOWN : PV_STACK_WHOLE,
		  .frames = { BODY, AFTER("worker", 0), GARBAGE } },
		{ "may be a start", true, PV_STACK_UNKNOWN,
		  .frames = { BODY, AFTER("callback", 0) } },
		{ "cannot be a start", true, PV_STACK_CUT,
		  .frames = { BODY, AFTER("frameless", 0) } },
		{ "callback of the first thread", false, PV_STACK_CUT,
		  .frames = { BODY, AFTER("callback", 0) } },
		{ "made by an unwinder", false, PV_STACK_ROOTED,
		  .frames = { BODY, AFTER("reuser", 0) - 1, AFTER("main", 1) - 1 } },
	};

	stacks->app->file.stripped = stripped;
	judge_rows(stacks, rows, G_N_ELEMENTS(rows));
	assert_silent(stacks->vet, "wrong-image");
}

TEST(x86_chains_are_judged_by_the_unwind_tables)
{
	judge_x86(false);
}

TEST(a_stripped_binary_has_its_main_found_through_the_entry_point)
{
	judge_x86(true);
}

TEST(a_stripped_go_program_is_judged_by_its_own_table)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);
	AUTO(blob) table = framed_go_table(false);
	const struct row rows[] = {
		{ "sound", false, PV_STACK_WHOLE,
		  .frames = { BODY, AFTER("framed", 1), AFTER("main", 0) } },
		{ "leaf", false, PV_STACK_GAPPED, .frames = { AT("leaf", 1), AFTER("main", 0) } },
		{ "epilogue", false, PV_STACK_GAPPED,
		  .frames = { AT("framed", 6), AFTER("main", 0) } },
		{ "a goroutine's leaf", false, PV_STACK_GAPPED,
		  .frames = { AT("leaf", 1), AFTER("framed", 1), AT("main", 0) + 1 } },
		{ "assembly that reuses the register", true, PV_STACK_CUT,
		  .frames = { BODY, GARBAGE } },
	};

	stacks->app->file.stripped = true;
	stacks->app->file.eh_frame = NULL;
	stacks->app->file.go_table = table;
	judge_rows(stacks, rows, G_N_ELEMENTS(rows));
}

TEST(aarch64_chains_mind_the_link_register_and_signatures)
{
	AUTO(stacks)
	stacks = stacks_new(CPU_A64, .with = PERF_SAMPLE_REGS_USER, .user_registers = 1 << 30);
	const uint64_t signature = UINT64_C(0x002a) << 48;
	const struct row rows[] = {
		{ "sound", false, PV_STACK_WHOLE, .frames = { BODY, ROOT },
		  .link_register = AFTER("framed", 0) },
		{ "leaf", false, PV_STACK_WHOLE, .frames = { AT("leaf", 1), ROOT },
		  .link_register = AFTER("framed", 0) },
		{ "leaf, no register", false, PV_STACK_GAPPED, .frames = { AT("leaf", 1), ROOT },
		  .link_register = 0 },
		{ "signed", false, PV_STACK_GAPPED,
		  .frames = { AT("framed", 1), AFTER("libc_start", 0) },
		  .link_register = AFTER("main", 0) | signature },
		{ "saved but not linked", false, PV_STACK_GAPPED,
		  .frames = { AT("framed", 2), ROOT }, .link_register = AFTER("framed", 1) },
		{ "register reused", false, PV_STACK_CUT, .frames = { BODY, AFTER("reuser", 0) },
		  .link_register = 0 },
		{ "main hidden, no libc", false, PV_STACK_CUT,
		  .frames = { AT("reuser", 3), STACKS_LIBC + 8, STACKS_LIBC + 16,
			      AFTER("_start", 0) } },
	};

	stacks->app->file.stripped = true;
	judge_rows(stacks, rows, G_N_ELEMENTS(rows));
}

TEST(a_kernel_adds_the_caller_to_a_uprobe_at_the_start_of_a_function)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64, .type = PERF_TYPE_TRACEPOINT);
	const struct row rows[] = {
		{ "added", false, PV_STACK_WHOLE,
		  .frames = { AT("framed", 0), AFTER("framed", 1), ROOT } },
		{ "past the first instruction", false, PV_STACK_GAPPED,
		  .frames = { AT("framed", 1), AFTER("framed", 1), ROOT } },
	};

	judge_rows(stacks, rows, G_N_ELEMENTS(rows));
}

TEST(the_summary_has_the_shares_unless_too_many_are_unknown)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);
	AUTO(stacks) jit = stacks_new(CPU_X86_64);
	AUTO(stacks) thread = stacks_new(CPU_X86_64);

	stacks_chain(stacks, 5, BODY, ROOT);
	stacks_chain(stacks, 3, AT("leaf", 0), ROOT);
	stacks_chain(stacks, 2, AT("leaf", 0));
	stacks_run(stacks);
	assert_int_equal(stacks->vet->result->stacks, 10);
	assert_float_equal(stacks->vet->result->rooted_percent, 80, 0);
	assert_float_equal(stacks->vet->result->whole_percent, 50, 0);

	stacks_chain(jit, 10, STACKS_JIT, ROOT);
	stacks_run(jit);
	assert_float_equal(jit->vet->result->rooted_percent, 100, 0);
	assert_true(jit->vet->result->whole_percent < 0);

	stacks_chain(thread, 8, BODY, ROOT);
	thread->vet->rec->tid = STACKS_THREAD;
	stacks_chain(thread, 2, BODY, STACKS_LIBC + 8);
	stacks_run(thread);
	assert_true(thread->vet->result->rooted_percent < 0);
}

TEST(the_summary_says_how_many_samples_could_be_looked_up)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);

	stacks_chain(stacks, 56, BODY, ROOT);
	stacks_chain(stacks, 44, STACKS_LIBRARY, ROOT);
	stacks_run(stacks);
	assert_float_equal(stacks->vet->result->named_percent, 100, 0);
	assert_float_equal(stacks->vet->result->looked_up_percent, 56, 0);
}

TEST(a_deferred_chain_stands_for_all_samples_that_await_it)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64, .defer_callchain = true);
	struct rec *rec = stacks->vet->rec;

	for (int i = 0; i < 3; i++)
		rec_sample(rec, .ip = BODY, FRAMES((uint64_t)-640, 77));
	rec->tid = STACKS_THREAD;
	rec_sample(rec, .ip = BODY, FRAMES((uint64_t)-640, 78));
	rec_deferred_chain(rec, (const uint64_t[]){ BODY, AFTER("reuser", 0) }, 2);
	rec->tid = 0;
	rec_deferred_chain(rec, (const uint64_t[]){ BODY, ROOT }, 3);
	stacks_run(stacks);
	assert_int_equal(stacks->vet->result->stacks, 4);
	assert_float_equal(stacks->vet->result->whole_percent, 75, 0);
}
