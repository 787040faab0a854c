#include "support/stacks.h"

#define CHECK "callchain-broken"
#define SIGNATURE (UINT64_C(0x002a) << 48)
#define A64_CHAINS .with = PERF_SAMPLE_REGS_USER, .user_registers = 1 << 30
#define VDSO UINT64_C(0x7f3000000000)

TEST(a_program_with_no_index_is_cut_only_by_a_perf_that_has_libunwind)
{
	static const struct {
		const char *version;
		bool cuts;
	} perfs[] = { { "6.1.187", true },
		      { "6.12.117", true },
		      { "6.13.0", false },
		      { "7.3.8", false },
		      { "5.14.0-427.el9.x86_64", false },
		      { "6.8.5-301.fc40.x86_64", false } };

	for (size_t i = 0; i < G_N_ELEMENTS(perfs); i++) {
		AUTO(stacks) stacks = stacks_by(perfs[i].version, CPU_X86_64, DUMPS(256));
		struct stacks_dump dump = { .ip = AT("leaf", 0),
					    .depth_bytes = 4096,
					    .words = { { 0, AFTER("main", 0) } } };

		stacks->vet->job.consumer = PV_FOR_NONE;
		stacks_dump(stacks, 10, &dump);
		/* Neither main nor a thread's start function needs a step. */
		dump.words[0].value = AFTER("libc_start", 0);
		stacks_dump(stacks, 10, &dump);
		dump.ip = AT("main", 2);
		stacks_dump(stacks, 10, &dump);
		stacks_run(stacks);
		assert_float_equal(stacks->vet->result->rooted_percent, 100, 0);
		if (perfs[i].cuts)
			assert_string_equal(assert_only(stacks->vet, CHECK, PV_WARNING, 10)->cause,
					    "no-table-index");
		else
			assert_silent(stacks->vet, CHECK);
	}
}

TEST(perf_loses_a_frame_pointer_that_has_been_popped_and_the_remedy_is_to_fold_the_stacks)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64, DUMPS(256));

	stacks->vet->job.path = "my run.data";
	stacks_dump(stacks, 10,
		    &(struct stacks_dump){
			    .ip = AT("framed", 6),
			    .depth_bytes = 4096,
			    .frame_pointer = 16,
			    .words = { { 0, AFTER("framed", 1) }, { 24, AFTER("main", 0) } } });
	stacks_run(stacks);
	assert_int_equal(stacks_state(stacks, 0), PV_STACK_WHOLE);
	expect(stacks->vet,
	       g_pattern_match_simple(
		       "`perfvet stacks --symfs * 'my run.data' | flamegraph.pl*perf record -g*",
		       assert_only(stacks->vet, CHECK, PV_WARNING, 10)->remedy));
}

TEST(code_that_lay_lower_before_an_exec_misleads_libunwind)
{
	for (int lower = 0; lower < 2; lower++) {
		AUTO(stacks) stacks = stacks_by(LIBUNWIND_PERF, CPU_X86_64, DUMPS(256));
		struct objfile earlier = stacks->app->file;
		struct rec *rec = stacks->vet->rec;

		earlier.slide = lower ? -UINT64_C(0x100000) : 0x100000;
		rec_exec(rec, "wrapper");
		rec_map(rec, &earlier);
		rec_fork(rec, 7, 7);
		rec->pid = rec->tid = 7;
		rec_exec(rec, "app");
		rec_map(rec, &stacks->app->file);
		stacks_dump(stacks, 10,
			    &(struct stacks_dump){ .ip = AT("leaf", 0),
						   .depth_bytes = 4096,
						   .words = { { 0, AFTER("main", 0) } } });
		stacks_run(stacks);
		assert_int_equal(stacks_state(stacks, 0), PV_STACK_WHOLE);
		expect(stacks->vet,
		       !!vet_finding(stacks->vet, CHECK, "loaded-before-exec") == lower);
	}
}

TEST(no_perf_unwinds_a_dump_past_a_signed_return_address)
{
	for (int signs = 0; signs < 2; signs++) {
		AUTO(stacks)
		stacks = stacks_new(CPU_A64, .with = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
				    .user_registers = UINT64_C(7) << 30, .user_stack_size = 16,
				    .exclude_callchain_user = true);
		const uint64_t registers[] = { [31] = STACKS_TOP - 4096, [32] = AT("framed", 3) };
		AUTO(blob) record = blob_new(false);

		blob_u64(record, 0);
		blob_u64(record, AFTER("main", 0) | (signs ? SIGNATURE : 0));
		for (int i = 0; i < 10; i++)
			rec_sample(stacks->vet->rec, .ip = registers[32],
				   .user_registers = registers, .user_stack = record->data,
				   .user_stack_used = 16);
		stacks_run(stacks);
		assert_int_equal(stacks_state(stacks, 0), PV_STACK_WHOLE);
		if (signs)
			assert_string_equal(assert_only(stacks->vet, CHECK, PV_WARNING, 10)->cause,
					    "signed-return-address");
		else
			assert_silent(stacks->vet, CHECK);
	}
}

static void add_chains(struct stacks *stacks, uint64_t leaf, uint64_t link_register)
{
	const uint64_t registers[31] = { [30] = link_register };

	stacks_add_chain(stacks, 10,
			 &(struct rec_sample){ FRAMES(PERF_CONTEXT_USER, leaf, ROOT),
					       .user_registers = registers });
}

TEST(a_signed_link_register_is_a_missing_caller)
{
	AUTO(stacks) stacks = stacks_new(CPU_A64, A64_CHAINS);

	add_chains(stacks, AT("leaf", 1), AFTER("framed", 0) | SIGNATURE);
	stacks_run(stacks);
	assert_string_equal(assert_only(stacks->vet, CHECK, PV_WARNING, 10)->cause,
			    "signed-link-register");
}

TEST(libunwind_doubles_a_function_that_has_made_a_call)
{
	for (int libunwind = 0; libunwind < 2; libunwind++) {
		AUTO(stacks)
		stacks = stacks_by(libunwind ? LIBUNWIND_PERF : LIBDW_PERF, CPU_A64, A64_CHAINS);

		add_chains(stacks, AT("framed", 4), AFTER("framed", 0));
		add_chains(stacks, AT("framed", 3), AFTER("main", 0));
		stacks_run(stacks);
		if (libunwind)
			assert_string_equal(assert_only(stacks->vet, CHECK, PV_NOTE, 10)->cause,
					    "doubled-leaf");
		else
			assert_silent(stacks->vet, CHECK);
	}
}

TEST(a_vdso_with_no_table_does_not_hide_the_whole_share)
{
	AUTO(stacks) stacks = stacks_new(CPU_A64, A64_CHAINS);

	rec_mmap(stacks->vet->rec, .path = "[vdso]", .start = VDSO, .size = 0x1000);
	add_chains(stacks, VDSO + 0x400, AFTER("framed", 0));
	add_chains(stacks, VDSO + 0x400, VDSO + 0x300);
	stacks_run(stacks);
	assert_float_equal(stacks->vet->result->whole_percent, 100, 0);
}

TEST(a_signal_hides_the_function_that_it_interrupted)
{
	AUTO(stacks) stacks = stacks_new(CPU_A64);

	stacks_chain(stacks, 10, AT("framed", 3), AT("sigreturn", 1), ROOT);
	stacks_run(stacks);
	assert_string_equal(assert_only(stacks->vet, CHECK, PV_WARNING, 10)->cause, "signal");
}
