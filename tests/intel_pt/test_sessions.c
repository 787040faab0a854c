/* From Intel PT's buffers, clock and side-band to the code that ran. */
#include "support/pt_fixture.h"

#define OTHER_PID 5000
#define STEPS 1000
#define AUXTRACE_ERROR 72

static uint64_t run_counted(struct pt_fixture *pt, struct execution *execution, size_t steps)
{
	g_autoptr(GArray) log = g_array_new(false, false, sizeof(struct step));
	uint64_t instructions = 0;

	pt->tracing->ipt->log = log;
	ipt_tracing_run(pt->tracing, execution, steps);
	pt->tracing->ipt->log = NULL;
	for (size_t i = 0; i < log->len; i++)
		instructions += g_array_index(log, struct step, i).instructions;
	return instructions;
}

static void assert_followed(struct pt_fixture *pt, uint64_t instructions)
{
	pt_check(pt);
	assert_verified(pt->vet);
	assert_silent(pt->vet, "wrong-image");
	assert_int_equal(pt->vet->result->instructions, instructions);
}

/* It lies at the same addresses as the fixture's program. */
static struct program *exec_other_program(struct pt_fixture *pt)
{
	struct program *program =
		program_generate(.family = CPU_X86_64, .seed = 99, .functions = 30);
	const struct objfile file = OBJFILE(program, .path = "/opt/demo/other");

	rec_exec(pt->vet->rec, "other");
	rec_map(pt->vet->rec, &file);
	objfile_save(&file, pt->vet->symfs);
	return program;
}

static uint64_t share_cpus(struct pt_fixture *pt)
{
	uint64_t instructions = 0;

	pt->vet->rec->pid = OTHER_PID;

	AUTO(program) program = exec_other_program(pt);
	struct execution other = EXECUTION(program);

	for (uint32_t slice = 0; slice < 12; slice++) {
		const bool first = slice % 3 == 0;

		ipt_tracing_switch(pt->tracing, slice / 2 % 2, first ? REC_PID : OTHER_PID);
		instructions += run_counted(pt, first ? &pt->vet->run : &other, STEPS / 4);
		if (slice == 5)
			ipt_tracing_flush(pt->tracing);
	}
	return instructions;
}

X86_TEST(two_programs_at_one_address_are_told_apart_by_switches_and_time)
{
	for (int variant = 0; variant < 4; variant++) {
		AUTO(pt_fixture)
		pt = pt_generate(1, .cpus = 2, .ipt.no_mtc = variant & 1,
				 .switches =
					 variant & 2 ? IPT_SWITCHES_OWN : IPT_SWITCHES_CPU_WIDE);

		assert_followed(pt, share_cpus(pt));
		assert_outcome(pt->vet, "zero-timestamp", OUTCOME_PASSED);
	}
}

X86_TEST(without_switches_or_time_several_processes_are_not_guessed)
{
	for (int timed = 0; timed < 2; timed++) {
		AUTO(pt_fixture)
		pt = pt_generate(1, .cpus = 2, .ipt.no_tsc = !timed,
				 .switches = timed ? IPT_SWITCHES_NONE : IPT_SWITCHES_CPU_WIDE);

		share_cpus(pt);
		pt_check(pt);
		assert_silent(pt->vet, "wrong-image");
		assert_non_null(
			strstr(pt->vet->result->undecoded_trace, "cannot be given to a process"));
	}
}

X86_TEST(one_process_needs_neither)
{
	AUTO(pt_fixture) pt = pt_generate(1, .ipt.no_tsc = true, .switches = IPT_SWITCHES_NONE);

	assert_followed(pt, run_counted(pt, &pt->vet->run, STEPS));
}

X86_TEST(a_switch_that_the_clock_misses_convicts_no_image)
{
	AUTO(pt_fixture) pt = pt_generate(1, .ipt.no_mtc = true);

	pt->vet->rec->pid = OTHER_PID;

	AUTO(program) program = exec_other_program(pt);
	struct execution other = EXECUTION(program);

	for (int slice = 0; slice < 8; slice++) {
		/* Tracing of a whole CPU goes on through a switch, and writes no TSC there. */
		pt->tracing->ipt->options.no_tsc = true;
		ipt_tracing_switch(pt->tracing, 0, slice % 2 ? REC_PID : OTHER_PID);
		pt->tracing->ipt->options.no_tsc = false;
		ipt_tracing_run(pt->tracing, slice % 2 ? &pt->vet->run : &other, STEPS);
	}
	pt_check(pt);
	assert_silent(pt->vet, "wrong-image");
	assert_outcome(pt->vet, "wrong-image", OUTCOME_SKIPPED);
}

X86_TEST(an_exec_changes_the_code_at_the_time_that_mtc_packets_give)
{
	AUTO(pt_fixture) pt = pt_generate(1, .cpus = 1);
	uint64_t instructions = run_counted(pt, &pt->vet->run, STEPS);

	ipt_stop(pt->tracing->ipt);

	AUTO(program) program = exec_other_program(pt);
	struct execution other = EXECUTION(program);

	assert_followed(pt, instructions + run_counted(pt, &other, STEPS));
}

X86_TEST(without_time_trace_from_before_an_exec_convicts_no_image)
{
	AUTO(pt_fixture) pt = pt_generate(1, .per_thread = true);

	pt_run(pt, STEPS);
	ipt_stop(pt->tracing->ipt);

	G_GNUC_UNUSED AUTO(program) program = exec_other_program(pt);

	pt_check(pt);
	assert_silent(pt->vet, "wrong-image");
	assert_outcome(pt->vet, "wrong-image", OUTCOME_SKIPPED);
}

static void write_snapshot(struct pt_fixture *pt, const struct blob *trace, size_t start,
			   size_t end)
{
	const struct blob part = { .data = trace->data + start, .size = end - start };

	/* The offsets of real snapshots are places in a ring, which do not give their order. */
	ipt_tracing_write_buffer(pt->tracing, 0x10000 - start, &part);
}

X86_TEST(what_snapshots_share_is_counted_once)
{
	AUTO(pt_fixture) pt = pt_generate(1, .snapshot = true, .ipt.psb_period = 256);
	const uint64_t instructions = run_counted(pt, &pt->vet->run, 10 * STEPS);
	AUTO(blob) trace = ipt_take(pt->tracing->ipt);

	write_snapshot(pt, trace, 0, trace->size / 2);
	write_snapshot(pt, trace, trace->size / 4 + 1, trace->size / 4 * 3);
	write_snapshot(pt, trace, trace->size / 3, trace->size);
	assert_followed(pt, instructions);
	assert_silent(pt->vet, "malformed-file");
}

X86_TEST(trace_cut_at_any_byte_by_a_full_buffer_is_only_lost)
{
	for (size_t cut = 300; cut < 340; cut++) {
		AUTO(pt_fixture)
		pt = pt_generate(1, .ipt = { .psb_period = 256, .deferred_tips = cut % 2 });

		pt_run(pt, 4 * STEPS);

		AUTO(blob) trace = ipt_take(pt->tracing->ipt);

		rec_aux(pt->vet->rec, 0, cut, PERF_AUX_FLAG_TRUNCATED);
		rec_aux(pt->vet->rec, cut, trace->size - 400, 0);
		ipt_tracing_write_buffer(pt->tracing, 0,
					 &(struct blob){ .data = trace->data, .size = cut });
		blob_drop_front(trace, 400);
		ipt_tracing_write_buffer(pt->tracing, cut, trace);
		pt_check(pt);
		assert_verified(pt->vet);
		assert_silent(pt->vet, "wrong-image");
		assert_silent(pt->vet, "malformed-file");
		assert_finding(pt->vet, "aux-data-loss", PV_NOTE, 1);
	}
}

X86_TEST(an_overflow_is_a_note_and_the_walk_goes_on)
{
	AUTO(pt_fixture) pt = pt_generate(1, .cpus = 1);
	const uint64_t instructions = run_counted(pt, &pt->vet->run, STEPS);

	ipt_overflow(pt->tracing->ipt, &pt->vet->run, 100);
	pt_run(pt, STEPS);
	pt_check(pt);
	assert_verified(pt->vet);
	assert_finding(pt->vet, "aux-data-loss", PV_NOTE, 1);
	expect(pt->vet, pt->vet->result->instructions > instructions * 3 / 2);
}

X86_TEST(a_missing_library_convicts_nothing_even_if_targets_are_deferred)
{
	for (uint32_t seed = 1; seed <= 10; seed++) {
		AUTO(pt_fixture)
		pt = pt_generate(seed, .ipt = { .deferred_tips = seed % 3, .psb_period = 256 });
		g_autofree char *library = g_strconcat(pt->vet->symfs, PT_LIBRARY, NULL);

		pt_link_dynamically(pt);
		require(remove(library) == 0);
		pt_run(pt, 10 * STEPS);
		pt_check(pt);
		assert_silent(pt->vet, "wrong-image");
		expect(pt->vet, pt->vet->result->instructions > 0);
	}
}

static void trace_poked_kernel(struct pt_fixture *pt, bool records_the_poke)
{
	const char *rest = " je .skip; add; .skip: iretq";
	g_autofree char *off = g_strconcat("main: nop5;", rest, NULL);
	g_autofree char *on = g_strconcat("main: jmp .skip;", rest, NULL);
	AUTO(program) before = program_assemble(CPU_X86_64, PT_KERNEL_BASE, off);
	AUTO(program) after = program_assemble(CPU_X86_64, PT_KERNEL_BASE, on);
	struct execution handlers[] = { EXECUTION(before), EXECUTION(after) };
	uint64_t instructions = 0;

	/* perf copies the kernel's code when the recording ends. */
	vet_supply_kcore(pt->vet, &(struct objfile){ .program = after, .kind = OBJFILE_KCORE }, "");
	for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++) {
		pt->tracing->ipt->handler = &handlers[i];
		instructions += run_counted(pt, &pt->vet->run, STEPS);
		if (i == 0 && records_the_poke)
			rec_text_poke(pt->vet->rec, PT_KERNEL_BASE, "0f 1f 44 00 00",
				      "e9 0a 00 00 00");
	}
	if (records_the_poke) {
		assert_followed(pt, instructions);
		return;
	}
	pt_check(pt);
	assert_only(pt->vet, "wrong-image", PV_ERROR, ANY_COUNT);
}

X86_TEST(kernel_code_is_as_the_text_poke_records_say_it_was_at_the_time)
{
	for (int recorded = 0; recorded < 2; recorded++) {
		AUTO(pt_fixture)
		pt = pt_assemble("main: add; syscall; jmp.rax main", .kernel = true);

		trace_poked_kernel(pt, recorded);
	}
}

static void add_decoder_errors(struct vet *vet, uint32_t code, int count)
{
	for (int i = 0; i < count; i++) {
		struct blob *out = rec_begin(vet->rec);

		blob_u32(out, 1);
		blob_u32(out, code);
		blob_fill(out, 0, 96);
		rec_end(vet->rec, AUXTRACE_ERROR, 0);
	}
}

X86_TEST(the_errors_that_a_decoder_recorded_are_told_apart)
{
	static const char *const causes[] = { [3] = "decoder-bad-packet",
					      [5] = "decoder-no-code",
					      [7] = "decoder-overflow",
					      [8] = "decoder-lost-trace",
					      [9] = "decode-error" };

	for (uint32_t code = 0; code < G_N_ELEMENTS(causes); code++) {
		AUTO(vet) vet = vet_new(.arch = "x86_64");

		vet_allow(vet, "no-samples");
		add_decoder_errors(vet, code, 2);
		add_decoder_errors(vet, 6, code == 5 ? 2 : 1);
		vet_run(vet);
		expect(vet, !causes[code] ||
				    vet_finding(vet, "aux-data-loss", causes[code])->count == 2);
		expect(vet, vet_finding(vet, "wrong-image", "decoder")->severity ==
				    (code == 5 || code == 6 ? PV_WARNING : PV_NOTE));
	}
}

X86_TEST(a_clock_that_is_zero_gets_the_remedy_for_intel_pt)
{
	AUTO(pt_fixture) pt = pt_generate(1, .ipt.psb_period = 64);

	pt->tracing->ipt->tsc = 0;
	ipt_run(pt->tracing->ipt, &pt->vet->run, STEPS);
	pt_check(pt);
	assert_only(pt->vet, "zero-timestamp", PV_ERROR, ANY_COUNT);
	assert_remedy(pt->vet, "zero-timestamp", "trace", "--per-thread");
	assert_outcome(pt->vet, "wrong-image", OUTCOME_PASSED);
}

static void check_clock_step(struct pt_fixture *pt, uint64_t ticks_back)
{
	pt_run(pt, 100);
	ipt_want_psb(pt->tracing->ipt);
	pt_run(pt, 1);
	pt->tracing->ipt->tsc -= ticks_back;
	ipt_want_psb(pt->tracing->ipt);
	ipt_run(pt->tracing->ipt, &pt->vet->run, 100);
	pt_check(pt);
}

X86_TEST(a_clock_may_slip_a_little_but_not_run_backwards)
{
	AUTO(pt_fixture) slips = pt_generate(1, .cpus = 1);
	AUTO(pt_fixture) falls = pt_generate(1, .cpus = 1);

	check_clock_step(slips, 0xf000);
	assert_verified(slips->vet);
	check_clock_step(falls, 0x11000);
	assert_only(falls->vet, "timestamp-overflow", PV_WARNING, 1);
	assert_remedy(falls->vet, "timestamp-overflow", "backwards", "--vm-time-correlation");
	assert_remedy_lacks(falls->vet, "timestamp-overflow", "backwards", "--itrace");
}
