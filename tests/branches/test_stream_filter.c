/* Decoded branch samples that hold every branch, or only calls or returns, with no arguments. */
#include "isa/instruction.h"
#include "support/vet.h"

#define CHECK "backwards-address"
#define CALLS 1
#define RETURNS 2
#define JUMPS 4
#define EVERY_BRANCH (CALLS | RETURNS | JUMPS)

static unsigned class_of(enum cpu_family family, const struct op *op)
{
	if (op->kind == OP_CALL || op->kind == OP_INDIRECT_CALL)
		return CALLS;
	/* perf's CoreSight decoder takes an indirect jump for a return. */
	if (op->kind == OP_RETURN || (op->kind == OP_INDIRECT_JUMP && family == CPU_A64))
		return RETURNS;
	return JUMPS;
}

static struct vet *decoded(enum cpu_family family, uint64_t seed, unsigned kept)
{
	const bool x86 = family == CPU_X86_64;
	struct vet *vet = vet_new(.command_line = "/usr/bin/perf", .arch = x86 ? "x86_64" : NULL);

	vet_program(vet, program_generate(.family = family, .seed = seed, .functions = 30));
	rec_event(vet->rec, .name = x86 ? "intel_pt//u" : "cs_etm//u", .type = 9);
	rec_event(vet->rec, .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS, .period = 1,
		  .with = PERF_SAMPLE_ADDR, .exclude_kernel = true);
	rec_map(vet->rec, &vet->file);
	for (int i = 0; i < 300; i++) {
		struct step step;
		size_t index = 0;

		do
			step = execution_step(&vet->run);
		while (!step.taken || step.op->kind == OP_SYSTEM_CALL ||
		       !(class_of(family, step.op) & kept));
		while (index + 1 < vet->program->instructions->len &&
		       program_at(vet->program, index + 1)->address < step.end)
			index++;
		rec_sample(vet->rec, .ip = program_at(vet->program, index)->address,
			   .addr = step.next);
	}
	return vet;
}

static void for_each_program(void (*test)(enum cpu_family family, uint64_t seed))
{
	for (uint64_t seed = 1; seed <= 6; seed++) {
		test(CPU_A64, seed);
		if (x86_supported)
			test(CPU_X86_64, seed);
	}
}

static void filtered_streams_are_sound(enum cpu_family family, uint64_t seed)
{
	for (unsigned kept = CALLS; kept <= (CALLS | RETURNS); kept++) {
		AUTO(vet) vet = decoded(family, seed, kept);

		vet_run(vet);
		assert_sound(vet);
		assert_outcome(vet, CHECK, OUTCOME_SKIPPED);
		vet_supply(vet);
		vet_run(vet);
		assert_verified(vet);
		assert_outcome(vet, CHECK, OUTCOME_NOT_APPLICABLE);
	}
}

TEST(calls_or_returns_alone_are_not_joined_and_without_code_that_is_said)
{
	for_each_program(filtered_streams_are_sound);
}

static void whole_streams_are_joined(enum cpu_family family, uint64_t seed)
{
	AUTO(vet) vet = decoded(family, seed, EVERY_BRANCH);
	const uint64_t base = vet->program->base;

	rec_sample(vet->rec, .ip = 0, .addr = base + 0x40);
	rec_sample(vet->rec, .ip = base, .addr = 0);
	vet_run(vet);
	assert_finding(vet, CHECK, PV_ERROR, 1);
	vet_supply(vet);
	vet_run(vet);
	assert_finding(vet, CHECK, PV_ERROR, 1);
}

TEST(a_stream_of_every_branch_is_known_with_or_without_code)
{
	for_each_program(whole_streams_are_joined);
}

TEST(looking_ahead_does_not_count_a_malformed_sample_twice)
{
	AUTO(vet) vet = decoded(CPU_A64, 1, EVERY_BRANCH);

	rec_sample(vet->rec, .ip = 0x1000, .surplus_bytes = 8);
	vet_run(vet);
	assert_finding(vet, "malformed-file", PV_ERROR, 1);
}
