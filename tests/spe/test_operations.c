/* SPE records against the instructions that they name. */
#include "builder/spe.h"
#include "support/vet.h"

#define CHECK "wrong-image"
#define SOURCE                                                                            \
	"main: add; ldr; .test: b.ne .skip; .call: bl leaf; .skip: b .last; .dead: nop; " \
	".last: svc; b main; leaf: ret"

static uint64_t at(const struct vet *vet, const char *label)
{
	return program_address(vet->program, label);
}

/* The operations' addresses are offsets from main. One agreeing jump comes first. */
static struct vet *run_operations(const struct spe_operation *operations, size_t count, int times)
{
	struct vet *vet = vet_new(.arch = "aarch64");
	AUTO(spe) spe = spe_new(vet->rec, .cpus = 1);

	vet_assemble(vet, SOURCE);
	rec_map(vet->rec, &vet->file);
	spe_record(spe, .pc = at(vet, ".last") + 4, .class = SPE_BRANCH, .target = at(vet, "main"));
	for (size_t i = 0; i < count * (size_t)times; i++) {
		struct spe_operation operation = operations[i % count];

		operation.pc += at(vet, "main");
		operation.target += operation.target ? at(vet, "main") : 0;
		operation.previous_target += operation.previous_target ? at(vet, "main") : 0;
		spe_add_record(spe, &operation);
	}
	spe_flush(spe);
	vet_supply(vet);
	vet_run(vet);
	return vet;
}

static const struct {
	struct spe_operation operation;
	uint64_t wrong_offset;
	const char *detail;
} contradictions[] = {
	{ { .pc = 0, .class = SPE_BRANCH, .target = 16 }, 0, "but an unconditional branch ran" },
	{ { .pc = 0, .class = SPE_CONDITIONAL, .not_taken = true }, 0, "a conditional branch ran" },
	{ { .pc = 12, .class = SPE_OTHER }, 12, "the file has a call here, but no branch ran" },
	{ { .pc = 8, .class = SPE_BRANCH, .target = 16 }, 8, "but an unconditional branch ran" },
	{ { .pc = 16, .class = SPE_INDIRECT, .target = 24 }, 16, "but an indirect branch ran" },
	{ { .pc = 16, .class = SPE_BRANCH | 8, .target = 24 }, 16, "but a call ran" },
	{ { .pc = 16, .class = SPE_BRANCH, .target = 20 }, 16, "but execution went to 0x401014" },
	{ { .pc = 0, .class = SPE_LOAD }, 0, "but a load or a store ran" },
	{ { .pc = 20, .previous_target = 16 }, 16, "execution ran straight on" },
};

TEST(two_records_against_an_instruction_convict_it_and_one_does_not)
{
	for (size_t i = 0; i < G_N_ELEMENTS(contradictions); i++) {
		AUTO(vet) once = run_operations(&contradictions[i].operation, 1, 1);
		AUTO(vet) twice = run_operations(&contradictions[i].operation, 1, 2);

		once->label = twice->label = contradictions[i].detail;
		assert_verified(once);

		const struct example *example = assert_only(twice, CHECK, PV_ERROR, 2)->examples;

		expect(twice,
		       example->address == at(twice, "main") + contradictions[i].wrong_offset);
		expect(twice, strstr(example->detail, contradictions[i].detail));
	}
}

TEST(a_speculated_record_proves_nothing)
{
	for (size_t i = 0; i < G_N_ELEMENTS(contradictions); i++) {
		struct spe_operation operation = contradictions[i].operation;

		operation.speculated = true;

		AUTO(vet) vet = run_operations(&operation, 1, 20);

		assert_verified(vet);
	}
}

TEST(one_record_for_an_instruction_outweighs_those_against)
{
	static const struct spe_operation operations[] = {
		{ .pc = 16, .class = SPE_OTHER },
		{ .pc = 16, .class = SPE_BRANCH, .target = 24 },
	};
	AUTO(vet) vet = run_operations(operations, G_N_ELEMENTS(operations), 5);

	assert_verified(vet);
}

TEST(what_cores_really_write_is_no_contradiction)
{
	static const struct spe_operation operations[] = {
		{ .pc = 8, .class = SPE_CONDITIONAL, .not_taken = true, .target = 12 },
		{ .pc = 8, .class = SPE_CONDITIONAL, .not_taken = true },
		{ .pc = 16, .class = SPE_BRANCH, .not_taken = true, .target = 20 },
		{ .pc = 4, .class = SPE_OTHER }, /* a part of a load */
		{ .pc = 12, .class = SPE_STORE }, /* to a guarded control stack */
		{ .pc = 24, .class = SPE_BRANCH, .target = 28 }, /* a system call */
		{ .pc = 4, .class = SPE_LOAD, .previous_target = 24 }, /* from before a signal */
		{ .pc = 0x100000, .speculated = true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
		AUTO(vet) vet = run_operations(&operations[i], 1, 30);

		assert_verified(vet);
	}
}

static struct vet *run_generated(uint64_t seed, const struct spe_options *options)
{
	struct vet *vet = vet_new(.arch = "aarch64");
	AUTO(spe) spe = spe_start(vet->rec, options);

	vet_program(vet, program_generate(.seed = seed, .functions = 20, .level = OP_NEWEST));
	vet->file.build_id[0] = '\0';
	rec_map(vet->rec, &vet->file);
	spe_sample(spe, &vet->run, 3000);
	spe_flush(spe);
	return vet;
}

TEST(a_true_execution_proves_its_image_without_a_build_id)
{
	for (uint64_t seed = 0; seed < 32; seed++) {
		const struct spe_options options = { .config = seed & 1 ? SPE_BRANCH_FILTER : 0,
						     .previous_targets = seed & 2,
						     .latencies_first = seed & 4,
						     .header_v2 = seed & 8,
						     .per_thread = seed & 16 };
		AUTO(vet) vet = run_generated(seed, &options);

		vet_supply(vet);
		vet_run(vet);
		assert_verified(vet);
		expect(vet, vet->result->spe_records == 3000 && vet->result->samples == 0);
		expect(vet, vet->result->compared_percent == 100);
	}
}

TEST(another_program_is_called_another_build)
{
	AUTO(vet) vet = run_generated(1, &(struct spe_options){ 0 });
	AUTO(program) other = program_generate(.seed = 2, .functions = 30);

	vet->file.program = other;
	vet_supply(vet);
	vet_run(vet);
	expect(vet, strstr(assert_only(vet, CHECK, PV_ERROR, ANY_COUNT)->message, "another build"));
}
