/* From CoreSight records to tracers and threads. The program has three instructions a step. */
#include "support/vet.h"

#define LOOP "main: nop; nop; b .other; .other: nop; nop; br main"

static struct vet *loop_new(const struct rec_options *container,
			    const struct tracing_options *options)
{
	struct vet *vet = vet_open(container);

	vet_assemble(vet, LOOP);
	vet_start_trace(vet, options);
	vet_supply(vet);
	return vet;
}
#define LOOP_NEW(...) loop_new(&(struct rec_options){ 0 }, &(struct tracing_options){ __VA_ARGS__ })

static void assert_steps(struct vet *vet, uint64_t steps)
{
	vet_run(vet);
	assert_verified(vet);
	expect(vet, vet->result->instructions == 3 * steps);
}

static const struct {
	const char *name;
	struct tracing_options options;
	struct rec_options container;
} sessions[] = {
	{ "one CPU", .options.cpus = 1 },
	{ "a shared sink", .options.cpus = 4 },
	{ "header version 0", .options = { .cpus = 2, .header = TRACING_HEADER_V0 } },
	{ "IDs from records", .options = { .cpus = 3, .header = TRACING_HEADER_V2 } },
	{ "one ID on several sinks",
	  .options = { .cpus = 3, .header = TRACING_HEADER_V2, .sink_per_cpu = true } },
	{ "framed ETE", .options = { .cpus = 2, .etm.ete = true } },
	{ "raw ETE", .options = { .cpus = 3, .raw = true, .etm.ete = true } },
	{ "per thread", .options = { .cpus = 2,
				     .per_thread = true,
				     .etm = { .no_timestamps = true, .no_context_ids = true } } },
	{ "per thread and raw",
	  .options = { .cpus = 1,
		       .per_thread = true,
		       .raw = true,
		       .etm = { .ete = true, .no_timestamps = true, .no_context_ids = true } } },
	{ "snapshots", .options = { .cpus = 2, .snapshot = true } },
	{ "a kernel at EL2", .options = { .cpus = 2, .etm.thread_in_vmid = true } },
	{ "speculation", .options = { .cpus = 2, .etm.speculative = true } },
	{ "raw speculation",
	  .options = { .cpus = 2, .raw = true, .etm = { .ete = true, .speculative = true } } },
	{ "a pipe", .options.cpus = 2, .container.pipe = true },
	{ "-z", .options.cpus = 2, .container.compression = REC_COMPRESSED },
	{ "big-endian", .options = { .cpus = 2, .header = TRACING_HEADER_V2 },
	  .container.big_endian = true },
};

TEST(every_kind_of_session_is_decoded_in_full)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sessions); i++) {
		AUTO(vet) vet = loop_new(&sessions[i].container, &sessions[i].options);
		const uint32_t cpus = sessions[i].options.cpus;

		vet->label = sessions[i].name;
		for (int run = 0; run < 3; run++) {
			for (uint32_t cpu = 0; cpu < cpus; cpu++)
				etm_run(vet->tracing->cpu[cpu], &vet->run, 301);
			tracing_flush(vet->tracing);
		}
		assert_steps(vet, (uint64_t)cpus * 3 * 301);
	}
}

TEST(every_kind_of_session_shows_a_wrong_image_on_its_last_cpu)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sessions); i++) {
		AUTO(vet) vet = vet_open(&sessions[i].container);
		const uint32_t cpu = sessions[i].options.cpus - 1;

		vet->label = sessions[i].name;
		vet_assemble(vet, "main: nop; b.ne main; br main");
		vet_start_trace(vet, &sessions[i].options);
		etm_run(vet->tracing->cpu[cpu], &vet->run, 300);
		program_patch(vet->program, 0x401004, "b", 0x401000);
		vet_supply(vet);
		vet_run(vet);

		const struct example *example =
			assert_finding(vet, "wrong-image", PV_ERROR, ANY_COUNT)->examples;

		expect(vet, example->cpu == cpu);
		expect(vet, sessions[i].options.raw ||
				    example->trace_id == tracing_id(vet->tracing, cpu));
	}
}

TEST(an_address_at_the_very_top_is_only_missing_code)
{
	AUTO(vet) vet = LOOP_NEW(.etm.speculative = true);

	etm_run(vet->etm, &vet->run, 10);
	/* Trace On, the address 0xfffffffffffffffc, an atom and its Commit. */
	etm_packets(vet->etm, "04 9d 7f 7f ff ff ff ff ff ff f7 2d 01");
	vet_run(vet);
	expect(vet, vet->result->instructions == 3 * 10);
}

TEST(a_barrier_ends_what_came_before_it)
{
	AUTO(vet) vet = LOOP_NEW();

	etm_run(vet->etm, &vet->run, 11);

	AUTO(blob) buffer = tracing_take_frames(vet->tracing);

	blob_hex(buffer, "ff ff ff 7f ff ff ff 7f ff ff ff 7f ff ff ff 7f");
	blob_hex(buffer, "21 f6 f6 f6 f6 f6 f6 f6 f6 f6 f6 f6 f6 f6 f6 00");
	etm_run(vet->etm, &vet->run, 20);

	AUTO(blob) rest = tracing_take_frames(vet->tracing);

	blob_bytes(buffer, rest->data, rest->size);
	rec_aux(vet->rec, 0, buffer->size, PERF_AUX_FLAG_TRUNCATED);
	rec_auxtrace(vet->rec, 0, buffer, false);
	assert_steps(vet, 31);
}

TEST(trace_in_a_killed_recording_is_decoded_without_an_index)
{
	AUTO(vet)
	vet = loop_new(&(struct rec_options){ .killed = true }, &(struct tracing_options){ 0 });

	etm_run(vet->etm, &vet->run, 50);
	vet_run(vet);
	assert_only(vet, "truncated-file", PV_ERROR, 1);
	assert_int_equal(vet->result->instructions, 150);
}

/* OpenCSD 1.3.3 caches code by address alone, so one CPU could be served the other's. */
TEST(two_programs_at_one_address_are_kept_apart)
{
	for (int speculative = 0; speculative < 2; speculative++) {
		AUTO(vet) vet = LOOP_NEW(.cpus = 2, .etm.speculative = speculative);
		AUTO(program)
		other = program_assemble(CPU_A64, 0x401000,
					 "main: add; add; b.ne main; add; add; b main");
		const struct objfile file = OBJFILE(other, .path = "/opt/demo/other");
		struct execution run = EXECUTION(other);
		const uint32_t thread = 8;

		vet->rec->pid = 7;
		rec_exec(vet->rec, "other");
		rec_map(vet->rec, &file);
		rec_fork(vet->rec, 7, thread);
		objfile_save(&file, vet->symfs);
		for (unsigned slice = 0; slice < 10; slice++) {
			etm_switch(vet->tracing->cpu[slice % 2], REC_PID);
			etm_run(vet->tracing->cpu[slice % 2], &vet->run, 100);
			etm_switch(vet->tracing->cpu[1 - slice % 2], thread);
			etm_run(vet->tracing->cpu[1 - slice % 2], &run, 100);
		}
		assert_steps(vet, 2000);
	}
}

TEST(the_code_of_an_unknown_thread_is_not_guessed)
{
	AUTO(vet) vet = LOOP_NEW();
	AUTO(program) other = program_assemble(CPU_A64, 0x401000, "main: b.ne main; b main");
	struct execution run = EXECUTION(other);

	etm_run(vet->etm, &vet->run, 1000);
	etm_switch(vet->etm, 999);
	etm_run(vet->etm, &run, 100);
	assert_steps(vet, 1000);
}

TEST(trace_of_a_program_from_before_an_exec_is_no_contradiction)
{
	AUTO(vet) vet = LOOP_NEW();
	AUTO(program) next = program_assemble(CPU_A64, 0x401000, "main: add; b.ne main; b main");
	const struct objfile file = OBJFILE(next, .path = "/opt/demo/next");
	struct execution run = EXECUTION(next);

	etm_run(vet->etm, &vet->run, 500);
	rec_exec(vet->rec, "next");
	rec_map(vet->rec, &file);
	etm_switch(vet->etm, REC_PID);
	etm_run(vet->etm, &run, 500);
	objfile_save(&file, vet->symfs);
	vet_run(vet);
	assert_sound(vet);
}

/* nop; nop; bne start; b start, in which bne is taken once and then not. */
static struct vet *run_a32(enum tracing_protocol protocol, const char *trace,
			   const char *third_word)
{
	struct vet *vet = vet_new(.arch = "armv7l");
	struct program *program = program_new(CPU_A32, 0x9000);

	blob_hex(program->code, "0000a0e1 0000a0e1");
	blob_hex(program->code, third_word);
	blob_hex(program->code, "fbffffea");
	vet_program(vet, program);
	vet_trace(vet, .protocol = protocol, .per_thread = true,
		  .etm = { .no_timestamps = true, .no_context_ids = true });
	for (int i = 0; i < 3; i++) {
		etm_packets(vet->etm, "00 00 00 00 00 80");
		etm_packets(vet->etm, trace);
		tracing_flush(vet->tracing);
	}
	vet_supply(vet);
	vet_run(vet);
	return vet;
}

static void decode_a32(enum tracing_protocol protocol, const char *trace)
{
	AUTO(vet) right = run_a32(protocol, trace, "fcffff1a");
	AUTO(vet) unconditional = run_a32(protocol, trace, "fcffffea");

	assert_verified(right);
	assert_int_equal(right->result->instructions, 3 * 7);
	assert_string_equal(
		assert_finding(unconditional, "wrong-image", PV_ERROR, ANY_COUNT)->cause, "flow");
}

TEST(etm3_has_an_atom_for_every_instruction)
{
	decode_a32(TRACING_ETM3, "08 21 00 90 00 00  8c c8 84");
}

TEST(ptm_has_an_atom_for_every_branch)
{
	decode_a32(TRACING_PTM, "08 00 90 00 00 21  84 86 84");
}

/* A thread of the program runs, and then a new process that has the same number. */
static struct vet *reuse_thread_number(bool in_one_run)
{
	const uint32_t number = REC_PID + 1;
	struct vet *vet = LOOP_NEW();
	AUTO(program) later = program_assemble(CPU_A64, 0x401000, "main: br .on; nop; .on: b main");
	const struct objfile file = OBJFILE(later, .path = "/bin/later");

	rec_fork(vet->rec, REC_PID, number);
	etm_switch(vet->etm, number);
	etm_run(vet->etm, &vet->run, 100);
	if (!in_one_run)
		tracing_flush(vet->tracing);

	rec_fork(vet->rec, number, number);
	vet->rec->pid = number;
	rec_exec(vet->rec, "later");
	rec_map(vet->rec, &file);
	objfile_save(&file, vet->symfs);
	etm_switch(vet->etm, number);
	etm_run(vet->etm, &EXECUTION(later), 100);
	vet_run(vet);
	return vet;
}

TEST(a_thread_number_means_the_process_that_had_it_at_the_time)
{
	AUTO(vet) vet = reuse_thread_number(false);

	assert_verified(vet);
	expect(vet, vet->result->instructions == 3 * 100 + 100);
}

TEST(a_number_that_changes_hands_within_one_run_convicts_no_image)
{
	AUTO(vet) vet = reuse_thread_number(true);

	assert_sound(vet);
	assert_outcome(vet, "wrong-image", OUTCOME_SKIPPED);
}
