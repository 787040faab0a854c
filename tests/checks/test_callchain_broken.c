#include "support/stacks.h"

#define CHECK "callchain-broken"
#define BODY AT("framed", 4)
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
	assert_only(flat, CHECK, PV_WARNING, 20);
}

TEST(without_the_binary_a_longer_chain_is_a_skip_and_a_kernel_thread_is_nothing)
{
	AUTO(vet)
	root = RUN_CHAINS(&plain, PV_FOR_FLAMEGRAPH, PERF_CONTEXT_USER, 0x1000, 0x1100, 0x7);
	AUTO(vet) kernel = RUN_CHAINS(&plain, PV_FOR_FLAMEGRAPH, PERF_CONTEXT_KERNEL, KERNEL);

	assert_silent(root, CHECK);
	assert_outcome(root, CHECK, OUTCOME_SKIPPED);
	assert_outcome(kernel, CHECK, OUTCOME_NOT_APPLICABLE);
}

static struct stacks *run_cut(unsigned percent, enum pv_consumer consumer)
{
	struct stacks *stacks = stacks_new(CPU_X86_64);

	stacks_chain(stacks, percent, STACKS_LIBRARY, AFTER("reuser", 0), 0x7);
	stacks_chain(stacks, 100 - percent, BODY, ROOT);
	stacks->vet->job.consumer = consumer;
	stacks_run(stacks);
	return stacks;
}

TEST(it_warns_from_a_quarter_or_for_a_graph_from_a_tenth_and_blames_the_function_at_fault)
{
	AUTO(stacks) rare = run_cut(9, PV_FOR_FLAMEGRAPH);
	AUTO(stacks) tenth = run_cut(10, PV_FOR_FLAMEGRAPH);
	AUTO(stacks) some = run_cut(24, PV_FOR_NONE);
	AUTO(stacks) quarter = run_cut(25, PV_FOR_NONE);
	const struct finding *finding = assert_only(tenth->vet, CHECK, PV_WARNING, 10);

	assert_string_equal(finding->image, VET_APP);
	assert_string_equal(finding->examples[0].symbol, "reuser");
	AUTO(stacks) unused = run_cut(50, PV_FOR_BOLT);

	assert_null(strstr(assert_finding(unused->vet, CHECK, PV_NOTE, 50)->remedy, "dwarf"));
	assert_silent(rare->vet, CHECK);
	assert_only(some->vet, CHECK, PV_NOTE, 24);
	assert_only(quarter->vet, CHECK, PV_WARNING, 25);
}

static const struct finding *finding_for_image(const struct vet *vet, const char *path)
{
	for (size_t i = 0; i < vet->result->findings->len; i++) {
		const struct finding *finding = g_ptr_array_index(vet->result->findings, i);

		if (strcmp(finding->check, CHECK) == 0 && g_strcmp0(finding->image, path) == 0)
			return finding;
	}
	return NULL;
}

TEST(each_image_has_a_finding_of_its_own)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);

	stacks_chain(stacks, 60, BODY, AFTER("reuser", 0), 0x7);
	stacks_chain(stacks, 40, STACKS_LIBRARY);
	stacks_run(stacks);
	assert_int_equal(finding_for_image(stacks->vet, VET_APP)->count, 60);
	assert_int_equal(finding_for_image(stacks->vet, "/lib/libother.so")->count, 40);
	assert_int_equal(finding_for_image(stacks->vet, "/lib/libother.so")->severity, PV_WARNING);
}

/* Another build of the program, which the stacks' process maps too. */
static struct framed *map_second_file(struct stacks *stacks, const char *path)
{
	struct framed *second = framed_new(CPU_X86_64, path, 3);

	second->file.slide = 0x100000;
	rec_map(stacks->vet->rec, &second->file);
	objfile_save(&second->file, stacks->vet->symfs);
	return second;
}

TEST(a_leaf_of_a_library_is_not_blamed_for_a_program_with_no_frame_pointers)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);
	AUTO(framed) library = map_second_file(stacks, "/lib/libm.so.6");

	stacks_chain(stacks, 90, framed_instruction(library, "leaf", 1) + library->file.slide);
	stacks_chain(stacks, 10, BODY, AFTER("reuser", 0));
	stacks_run(stacks);
	assert_string_equal(assert_only(stacks->vet, CHECK, PV_WARNING, 100)->image, VET_APP);
}

TEST(a_wrong_file_costs_only_the_verdicts_that_rest_on_it)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);
	AUTO(framed) wrong = map_second_file(stacks, "/opt/other");

	for (unsigned i = 0; i < 6; i++)
		stacks_chain(stacks, 10, AT("leaf", i) + wrong->file.slide);
	stacks_chain(stacks, 40, BODY, AFTER("reuser", 0), 0x7);
	stacks_run(stacks);
	assert_non_null(vet_finding(stacks->vet, "wrong-image", NULL));
	assert_int_equal(finding_for_image(stacks->vet, VET_APP)->count, 40);
	assert_null(finding_for_image(stacks->vet, "/opt/other"));
}

TEST(a_folder_does_not_make_a_program_a_library)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");

	rec_add_event(vet->rec, &plain);
	rec_mmap(vet->rec, .path = "/srv/my.social/app", .start = 0x1000, .size = 0x1000);
	for (int i = 0; i < 20; i++)
		rec_sample(vet->rec, .ip = 0x1000, FRAMES(PERF_CONTEXT_USER, 0x1000, 0x1100, 0x7));
	vet_run(vet);
	assert_silent(vet, CHECK);
}

TEST(frame_pointers_are_not_advised_to_a_program_that_has_them)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);
	AUTO(stacks) without = stacks_new(CPU_X86_64);

	stacks_chain(stacks, 20, AT("leaf", 0), AFTER("libc_start", 0));
	stacks_chain(stacks, 19, AT("leaf", 0), AFTER("framed", 1), ROOT);
	stacks_run(stacks);
	assert_null(strstr(vet_finding(stacks->vet, CHECK, "no-caller")->remedy, "-fno-omit"));
	assert_int_equal(vet_finding(stacks->vet, CHECK, "skipped-caller")->severity, PV_NOTE);

	stacks_chain(without, 20, BODY, AFTER("reuser", 0));
	stacks_run(without);
	assert_non_null(strstr(vet_finding(without->vet, CHECK, "no-caller")->remedy, "-fno-omit"));
}

TEST(a_dump_is_unwound_up_to_code_that_has_no_table)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64, DUMPS(256));
	struct stacks_dump dump = { .ip = AT("framed", 4),
				    .depth_bytes = 4096,
				    .frame_pointer = 32,
				    .words = { { 40, AFTER("reuser", 0) },
					       { 56, AFTER("main", 1) } } };
	const struct finding *finding;

	stacks_dump(stacks, 10, &dump);
	dump.words[0].value = AFTER("tableless", 0);
	stacks_dump(stacks, 10, &dump);
	stacks_run(stacks);
	finding = assert_only(stacks->vet, CHECK, PV_WARNING, 10);
	assert_string_equal(finding->examples[0].symbol, "tableless");
	assert_non_null(strstr(finding->remedy, "-fasynchronous-unwind-tables"));
	assert_float_equal(stacks->vet->result->whole_percent, 50, 0);
}

TEST(frame_pointers_carry_a_dump_through_a_file_with_no_table_but_not_through_jit_code)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64, DUMPS(256));
	struct stacks_dump dump = { .ip = AT("tableless", 1),
				    .depth_bytes = 4096,
				    .frame_pointer = 32,
				    .words = { { 40, AFTER("main", 4) } } };

	stacks_dump(stacks, 1, &dump);
	dump.ip = STACKS_JIT;
	stacks_dump(stacks, 1, &dump);
	stacks_run(stacks);
	assert_int_equal(stacks_state(stacks, 0), PV_STACK_ROOTED);
	assert_int_equal(stacks_state(stacks, 1), PV_STACK_CUT);
}

TEST(a_dump_taken_after_the_frame_pointer_was_popped_is_cut_as_perf_cuts_it)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64, DUMPS(256));

	stacks_dump(stacks, 10,
		    &(struct stacks_dump){
			    .ip = AT("framed", 6),
			    .depth_bytes = 4096,
			    .frame_pointer = 32,
			    .words = { { 0, AFTER("framed", 1) }, { 40, AFTER("main", 0) } } });
	stacks_run(stacks);
	assert_non_null(
		strstr(assert_only(stacks->vet, CHECK, PV_WARNING, 10)->message, "as it returns"));
}

TEST(for_a_graph_it_warns_when_half_of_the_stacks_lack_a_caller)
{
	for (unsigned percent = 49; percent <= 50; percent++) {
		AUTO(stacks) stacks = stacks_new(CPU_X86_64);
		AUTO(stacks) flat = stacks_new(CPU_X86_64);

		stacks_chain(stacks, percent, AT("leaf", 0), ROOT);
		stacks_chain(stacks, 100 - percent, BODY, ROOT);
		stacks_run(stacks);
		assert_only(stacks->vet, CHECK, percent == 50 ? PV_WARNING : PV_NOTE, percent);

		stacks_chain(flat, percent, AT("leaf", 0), ROOT);
		flat->vet->job.consumer = PV_FOR_NONE;
		stacks_run(flat);
		assert_only(flat->vet, CHECK, PV_NOTE, percent);
	}
}

TEST(the_entry_stub_of_a_fiber_is_not_sent_to_dwarf)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);

	stacks_chain(stacks, 20, BODY, AFTER("framed", 1), AFTER("tableless", 0), 0x7);
	stacks_run(stacks);
	assert_remedy(stacks->vet, CHECK, "no-caller", "zero the frame pointer");
	assert_remedy_lacks(stacks->vet, CHECK, "no-caller", "dwarf");
}

TEST(a_process_that_makes_code_is_not_sent_to_dwarf)
{
	for (int java = 0; java < 2; java++) {
		AUTO(stacks) stacks = stacks_new(CPU_X86_64);

		rec_mmap(stacks->vet->rec, .path = java ? "/lib/libjvm.so" : "/lib/libz.so",
			 .start = 0x10000, .size = 0x1000);
		stacks_chain(stacks, 20, STACKS_LIBRARY);
		stacks_run(stacks);
		assert_remedy(stacks->vet, CHECK, "no-caller",
			      java ? "no way round" : "--call-graph dwarf");
	}
}

TEST(a_dump_ends_where_go_moves_to_another_stack)
{
	for (int switches = 0; switches < 2; switches++) {
		AUTO(stacks) stacks = stacks_new(CPU_X86_64, DUMPS(256));
		AUTO(blob) table = framed_go_table(switches);

		stacks->app->file.go_table = table;
		stacks_dump(stacks, 10,
			    &(struct stacks_dump){ .ip = AT("leaf", 0),
						   .depth_bytes = 4096,
						   .words = { { 0, AFTER("framed", 0) },
							      { 16, AFTER("main", 0) } } });
		stacks_run(stacks);
		assert_int_equal(stacks_state(stacks, 0), switches ? PV_STACK_CUT : PV_STACK_WHOLE);
		expect(stacks->vet, !!vet_finding(stacks->vet, CHECK, "stack-switch") == switches);
	}
}

TEST(c_code_in_a_go_program_is_told_of_cgo_cflags)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64);
	AUTO(blob) table = framed_go_table(false);

	stacks->app->file.go_table = table;
	stacks_chain(stacks, 20, AT("frameless", 1), AFTER("main", 0));
	stacks_run(stacks);
	assert_remedy(stacks->vet, CHECK, "skipped-caller", "CGO_CFLAGS");
}

TEST(a_damaged_table_is_a_skip_with_its_cause)
{
	/* The length of the first entry, a pointer to it, and an operation of the function
	 * `framed`. */
	static const size_t offsets[] = { 1, 28, 0x6d };

	for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
		AUTO(stacks) stacks = stacks_new(CPU_X86_64);

		stacks->app->eh_frame->data[offsets[i]] = 0x3f;
		stacks_chain(stacks, 20, AT("reuser", 0), AFTER("framed", 0));
		stacks_run(stacks);
		assert_sound(stacks->vet);
		assert_outcome(stacks->vet, CHECK, OUTCOME_SKIPPED);
		assert_non_null(strstr(vet_outcome(stacks->vet, CHECK)->skip_reason, "is damaged"));
	}
}

TEST(a_rule_that_cannot_be_read_spoils_only_its_own_function)
{
	AUTO(stacks) stacks = stacks_new(CPU_X86_64, DUMPS(256));
	struct stacks_dump dump = { .ip = BODY,
				    .depth_bytes = 4096,
				    .words = { { 0, AFTER("main", 0) } } };

	stacks->app->eh_frame->data[0x6d] = 0x3f;
	stacks_dump(stacks, 1, &dump);
	dump.ip = AT("leaf", 0);
	stacks_dump(stacks, 99, &dump);
	stacks_run(stacks);
	assert_int_equal(stacks_state(stacks, 0), PV_STACK_UNKNOWN);
	assert_float_equal(stacks->vet->result->whole_percent, 99, 0);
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
