/* Branch records against code. Raw trace is in flow/, and the choice of file in process/. */
#include "isa/instruction.h"
#include "support/vet.h"

#define CHECK "wrong-image"
#define BASE 0x401000

static const struct machine {
	enum cpu_family family;
	const char *arch;
	const char *source;
	const char *jump; /* these two have the size of the instructions at .key and .spare */
	const char *nop;
} machines[] = {
	{ CPU_A64, "aarch64",
	  "main: bl keyed; b.ne main; bl last; b main; keyed: add; .key: b .slow; add; .slow: ret; "
	  "last: add; .spare: nop; add; ret",
	  "b", "nop" },
	{ CPU_POWER_LE, "ppc64le",
	  "main: bl keyed; bne main; bl last; b main; keyed: ld; .key: b .slow; ld; .slow: blr; "
	  "last: ld; .spare: nop; ld; blr",
	  "b", "nop" },
	{ CPU_POWER_BE, "ppc64",
	  "main: bl keyed; bne main; bl last; b main; keyed: ld; .key: b .slow; ld; .slow: blr; "
	  "last: ld; .spare: nop; ld; blr",
	  "b", "nop" },
	{ CPU_X86_64, "x86_64",
	  "main: call keyed; jne.short main; call last; jmp.short main; keyed: mov; .key: jmp "
	  ".slow; cmp; .slow: ret; last: cmp; .spare: nop5; mov; ret",
	  "jmp", "nop5" },
};

/* x86 is the last of them. */
static size_t machine_count(void)
{
	return G_N_ELEMENTS(machines) - !x86_supported;
}

static struct vet *stacks_of(const struct machine *machine, struct program *program)
{
	struct vet *vet =
		vet_new(.arch = machine->arch, .big_endian = machine->family == CPU_POWER_BE);

	vet->label = machine->arch;
	vet_program(vet, program);
	vet->file.build_id[0] = '\0';
	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK, .exclude_kernel = true);
	rec_map(vet->rec, &vet->file);
	rec_samples_of(vet->rec, &vet->run, 300);
	return vet;
}

static struct vet *keyed_stacks(const struct machine *machine)
{
	return stacks_of(machine, program_assemble(machine->family, BASE, machine->source));
}

static void supply_and_run(struct vet *vet)
{
	vet_supply(vet);
	vet_run(vet);
}

static void assert_located(struct vet *vet, const char *label, const char *function)
{
	supply_and_run(vet);

	const struct finding *finding = assert_only(vet, CHECK, PV_ERROR, ANY_COUNT);

	expect(vet, g_str_equal(finding->cause, "branch"));
	expect(vet, finding->examples[0].address == program_address(vet->program, label));
	expect(vet, g_strcmp0(finding->examples[0].symbol, function) == 0);
}

TEST(stacks_of_generated_programs_are_verified_on_every_machine)
{
	for (size_t i = 0; i < 4 * machine_count(); i++) {
		const struct machine *machine = &machines[i % machine_count()];
		AUTO(vet)
		vet = stacks_of(machine, program_generate(.family = machine->family, .seed = i,
							  .functions = 40, .level = OP_NEWEST));

		supply_and_run(vet);
		assert_verified(vet);
		expect(vet, vet->result->verified_percent == 100);
	}
}

TEST(another_build_is_noticed_without_a_build_id)
{
	for (size_t i = 0; i < machine_count(); i++) {
		AUTO(vet)
		vet = stacks_of(&machines[i], program_generate(.family = machines[i].family));
		AUTO(program)
		rebuilt =
			program_generate(.family = machines[i].family, .seed = 1, .functions = 24);

		vet->file.program = rebuilt;
		supply_and_run(vet);
		assert_only(vet, CHECK, PV_ERROR, ANY_COUNT);
	}
}

TEST(a_source_that_is_no_branch_is_located)
{
	for (size_t i = 0; i < machine_count(); i++) {
		AUTO(vet) vet = keyed_stacks(&machines[i]);

		program_patch(vet->program, program_address(vet->program, ".key"), machines[i].nop,
			      0);
		assert_located(vet, ".key", "keyed");
	}
}

TEST(a_direct_branch_with_another_target_is_located)
{
	for (size_t i = 0; i < machine_count(); i++) {
		AUTO(vet) vet = keyed_stacks(&machines[i]);

		program_patch(vet->program, program_address(vet->program, ".key"), machines[i].jump,
			      BASE);
		assert_located(vet, ".key", "keyed");
	}
}

TEST(a_jump_that_straight_line_code_passes_is_located)
{
	for (size_t i = 0; i < machine_count(); i++) {
		AUTO(vet) vet = keyed_stacks(&machines[i]);

		program_patch(vet->program, program_address(vet->program, ".spare"),
			      machines[i].jump, BASE);
		assert_located(vet, ".spare", "last");
	}
}

TEST(interrupts_and_aborts_may_leave_from_any_instruction)
{
	static const struct rec_branch kinds[] = {
		{ .to = BASE, .type = PERF_BR_IRQ },
		{ .to = BASE, .type = PERF_BR_EXTEND_ABI, .new_type = PERF_BR_NEW_FAULT_DATA },
		{ .to = BASE, .abort = true },
		{ .to = UINT64_C(0xffffffff81000000) },
	};

	for (size_t i = 0; i < machine_count(); i++) {
		AUTO(vet) vet = keyed_stacks(&machines[i]);

		for (size_t k = 0; k < 40; k++) {
			struct rec_branch branch = kinds[k % G_N_ELEMENTS(kinds)];

			branch.from = program_address(vet->program, ".spare");
			rec_sample(vet->rec, .ip = BASE, BRANCHES(branch));
		}
		supply_and_run(vet);
		assert_verified(vet);
	}
}

TEST(one_event_is_no_evidence_however_many_stacks_repeat_it)
{
	AUTO(vet) vet = vet_new();
	struct rec_branch history[24];

	vet_program(vet, program_generate());
	rec_decoded_stack_events(vet->rec);
	rec_map(vet->rec, &vet->file);
	execution_fill_stack(&vet->run, history, 24);
	history[12].from = program_address(vet->program, "main") - 4;
	history[12].to = history[11].from;
	program_patch(vet->program, history[12].from, "nop", 0);
	for (size_t newest = 9; newest-- > 0;)
		rec_sample(vet->rec, .ip = history[newest].to, .branches = history + newest,
			   .branch_count = 16);
	supply_and_run(vet);
	assert_silent(vet, CHECK);
}

TEST(a_site_that_is_mostly_confirmed_is_not_wrong)
{
	AUTO(vet) vet = keyed_stacks(&machines[0]);

	for (int i = 0; i < 3; i++)
		rec_sample(vet->rec, .ip = BASE,
			   BRANCHES(BR(program_address(vet->program, ".key"), BASE,
				       .cycles = (uint16_t)i)));
	supply_and_run(vet);
	assert_verified(vet);
}

TEST(x86_code_is_skipped_on_a_host_that_cannot_decode_it)
{
	AUTO(vet) vet = keyed_stacks(&machines[G_N_ELEMENTS(machines) - 1]);

	supply_and_run(vet);
	expect(vet, vet_outcome(vet, CHECK)->outcome ==
			    (G_BYTE_ORDER == G_BIG_ENDIAN ? OUTCOME_SKIPPED : OUTCOME_PASSED));
}

X86_TEST(amd_may_name_the_instruction_that_is_fused_with_the_branch)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64", .cpu_id = "AuthenticAMD,25,1,1");

	vet_program(vet,
		    program_assemble(CPU_X86_64, BASE, "main: add; .fused: cmp; jne main; ret"));
	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	rec_map(vet->rec, &vet->file);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = BASE,
			   BRANCHES(BR(program_address(vet->program, ".fused"), BASE)));
	supply_and_run(vet);
	assert_verified(vet);
}

static struct vet *decoded_new(const char *source)
{
	struct vet *vet = vet_new();

	vet_assemble(vet, source);
	rec_decoded_branch_events(vet->rec);
	rec_map(vet->rec, &vet->file);
	return vet;
}

TEST(decoded_branch_samples_are_compared_too)
{
	AUTO(vet) vet = decoded_new(machines[0].source);

	vet->run.interrupt_percent = 5;
	rec_decoded_branches_of(vet->rec, &vet->run, 2000);
	supply_and_run(vet);
	assert_verified(vet);
	program_patch(vet->program, program_address(vet->program, ".key"), "nop", 0);
	assert_located(vet, ".key", "keyed");
}

TEST(branches_that_perf_makes_up_for_exceptions_are_no_evidence)
{
	AUTO(vet) vet = decoded_new("main: add; add; svc; add; b main");

	for (int i = 0; i < 100; i++) {
		rec_sample(vet->rec, .ip = BASE, .addr = BASE + 4);
		rec_sample(vet->rec, .ip = BASE + 8, .addr = BASE + 12);
		rec_sample(vet->rec, .ip = BASE + 16, .addr = BASE);
	}
	supply_and_run(vet);
	assert_verified(vet);
}

TEST(ranges_that_perf_joins_across_missing_code_are_no_evidence)
{
	AUTO(vet) vet = decoded_new("main: add; bl .missing; add; b main; .missing: ret");

	program_patch(vet->program, BASE + 4, "bl", BASE + 0x100000);
	for (int i = 0; i < 100; i++) {
		rec_sample(vet->rec, .ip = BASE + 4, .addr = BASE + 8);
		rec_sample(vet->rec, .ip = BASE + 12, .addr = BASE);
	}
	supply_and_run(vet);
	assert_verified(vet);
}

TEST(generated_code_has_no_image_to_be_wrong)
{
	AUTO(vet) vet = keyed_stacks(&machines[0]);

	rec_mmap(vet->rec, .path = "//anon", .start = 0x7000000, .size = 0x1000);
	for (int i = 0; i < 100; i++)
		rec_sample(vet->rec, .ip = 0x7000000, BRANCHES(BR(0x7000010, 0x7000000)));
	supply_and_run(vet);
	assert_verified(vet);
}

TEST(samples_where_the_file_has_no_code_show_a_wrong_image)
{
	AUTO(vet) vet = vet_new();
	AUTO(program) launcher = program_assemble(CPU_A64, BASE, "main: nop; b main");

	vet_program(vet, program_generate(.functions = 100));
	vet->file.build_id[0] = '\0';
	rec_map(vet->rec, &vet->file);
	rec_samples_of(vet->rec, &vet->run, 300);
	vet->file.program = launcher;
	supply_and_run(vet);
	assert_only(vet, CHECK, PV_ERROR, ANY_COUNT);
}

TEST(samples_of_guests_count_as_not_compared)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, "main: nop; b main");
	rec_map(vet->rec, &vet->file);
	rec_sample(vet->rec, .ip = BASE);
	for (int i = 0; i < 3; i++)
		rec_sample(vet->rec, .ip = BASE, .mode = PERF_RECORD_MISC_GUEST_USER);
	supply_and_run(vet);
	assert_int_equal((int)vet->result->verified_percent, 25);
	assert_outcome(vet, CHECK, OUTCOME_SKIPPED);
}

TEST(sound_samples_do_not_vouch_for_trace_that_was_not_decoded)
{
	AUTO(vet) vet = vet_new();
	AUTO(blob) trace = blob_new(false);

	vet_assemble(vet, "main: nop; b main");
	rec_map(vet->rec, &vet->file);
	rec_sample(vet->rec, .ip = BASE);
	blob_hex(rec_begin(vet->rec),
		 "03000000 00000000 0300000000000000 0100000009000000 0000000000000000");
	rec_end(vet->rec, REC_AUXTRACE_INFO, 0);
	blob_fill(trace, 0, 16);
	rec_auxtrace(vet->rec, 0, trace, false);
	supply_and_run(vet);
	assert_outcome(vet, CHECK, OUTCOME_SKIPPED);
}

TEST(symfs_is_not_advised_where_it_would_not_help)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, "main: nop; b main");
	vet->file.build_id[0] = '\0';
	rec_map(vet->rec, &vet->file);
	rec_sample(vet->rec, .ip = BASE);
	vet_run(vet);
	assert_outcome(vet, CHECK, OUTCOME_SKIPPED);
	assert_non_null(strstr(vet_outcome(vet, CHECK)->skip_reason, "--buildid-mmap"));
}

/* Each of twelve functions has `instruction` where the kernel that ran had a return. */
static struct vet *kernel_returning_from(const char *instruction)
{
	struct vet *vet = vet_new();
	g_autoptr(GString) source = g_string_new("main: ret; thunk: ret");

	for (int i = 0; i < 12; i++)
		g_string_append_printf(source, "; f%d: b.ne f%d; %s", i, i, instruction);
	vet_program(vet, program_assemble(CPU_A64, VET_KERNEL_BASE, source->str));
	vet->file.build_id[0] = '\0';
	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
	rec_mmap(vet->rec, .path = "[kernel.kallsyms]_text", .start = VET_KERNEL_BASE,
		 .size = 0x1000, .file_offset = VET_KERNEL_BASE);
	for (unsigned i = 0; i < 120; i++) {
		const uint64_t function = VET_KERNEL_BASE + 8 + 8 * (i % 12);

		rec_sample(vet->rec, .ip = function,
			   BRANCHES(BR(function + 4, VET_KERNEL_BASE + 8, .cycles = (uint16_t)i),
				    BR(function, function)));
	}
	vet->file.path = "/vmlinux";
	objfile_save(&vet->file, vet->symfs);
	vet_run(vet);
	return vet;
}

TEST(a_kernel_with_no_build_id_may_have_patched_itself)
{
	AUTO(vet) patched = kernel_returning_from("b thunk");
	AUTO(vet) other = kernel_returning_from("add");

	assert_null(strstr(assert_finding(patched, CHECK, PV_NOTE, ANY_COUNT)->message, "build"));
	assert_non_null(strstr(assert_finding(other, CHECK, PV_ERROR, ANY_COUNT)->message,
			       "another build"));
}
