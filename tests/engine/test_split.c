/* However a recording is split between threads, the result is that of one thread. */
#include "builder/host.h"
#include "support/vet.h"
#include "worker/result_codec.h"

#define SEEDS 6
#define STEPS 1500

static char *result_text(const struct vet *vet)
{
	json_object *encoded = result_encode(vet->result);
	GString *text = g_string_new(json_object_to_json_string(encoded));

	json_object_put(encoded);
	for (size_t i = 0; i < vet->seen->samples->len; i++) {
		const struct seen_sample *seen = spy_sample(vet->seen, i);

		g_string_append_printf(text, " %" PRIx64 ":%x:%d:%" PRIx64 ":%" PRIx64,
				       seen->sample.offset, seen->sample.traits,
				       seen->sample.stack_state, seen->frames[1],
				       seen->branches[0].from);
	}
	return g_string_free(text, false);
}

static void assert_any_split_agrees(struct vet *vet, struct dice *dice)
{
	vet_run(vet);

	g_autofree char *whole = result_text(vet);

	for (unsigned threads = 2; threads <= 4; threads++) {
		AUTO(thread_pool) pool = thread_pool_new(threads, NULL, NULL);

		vet->job.threads = pool;
		vet->job.chunk_bytes = threads == 2 ? 0 : 1 + dice_below(dice, 8000);
		vet_run(vet);

		g_autofree char *split = result_text(vet);

		assert_string_equal(split, whole);
	}
}

static void add_flawed_stack(struct vet *vet, struct dice *dice)
{
	struct rec_branch branches[8];

	execution_fill_stack(&vet->run, branches, G_N_ELEMENTS(branches));
	branches[dice_below(dice, 8)].from = dice_below(dice, 2) ? 0 : branches[0].to + 4;
	rec_sample(vet->rec, .ip = branches[0].to, .branches = branches,
		   .branch_count = G_N_ELEMENTS(branches),
		   .surplus_bytes = dice_below(dice, 4) ? 0 : -8);
}

TEST(branch_stacks_with_flaws_and_a_wrong_binary)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		const enum cpu_family family = seed % 2 && x86_supported ? CPU_X86_64 : CPU_A64;
		AUTO(vet)
		vet = vet_new(.arch = family == CPU_A64 ? "aarch64" : "x86_64",
			      .big_endian = seed == 2, .pipe = seed == 3,
			      .compression = seed >= 4 ? REC_COMPRESSED : 0);
		AUTO(program)
		other = program_generate(.family = family, .seed = 99, .functions = 24);
		struct dice dice = { seed };

		vet_program(vet, program_generate(.family = family, .seed = seed));
		rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK);
		rec_map(vet->rec, &vet->file);
		for (int i = 0; i < STEPS / 5; i++) {
			rec_samples_of(vet->rec, &vet->run, 1 + dice_below(&dice, 3));
			if (dice_below(&dice, 10) == 0)
				add_flawed_stack(vet, &dice);
			if (dice_below(&dice, 50) == 0)
				rec_lost(vet->rec, 5);
		}
		if (seed % 3 == 0)
			vet->file.program = other;
		vet_supply(vet);
		assert_any_split_agrees(vet, &dice);
		expect(vet, vet_finding(vet, seed % 3 ? "branch-from-zero" : "wrong-image", NULL));
	}
}

TEST(branch_stacks_of_several_workloads)
{
	AUTO(vet) vet = vet_new(.arch = "aarch64");
	struct dice dice = { 1 };

	vet_program(vet, program_generate(.family = CPU_A64, .seed = 1));
	rec_event(vet->rec, .with = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_CGROUP);
	rec_map(vet->rec, &vet->file);
	for (int i = 0; i < STEPS / 5; i++) {
		host_enter_cgroup(vet->rec, dice_below(&dice, 3) ? "/a.service" : "/b.service");
		rec_samples_of(vet->rec, &vet->run, 1 + dice_below(&dice, 3));
		/* So that each one's verified share depends on its own count of branches. */
		rec_sample(vet->rec, .ip = 0x10);
	}
	vet_supply(vet);
	assert_any_split_agrees(vet, &dice);
	assert_int_equal(vet->result->workloads->len, 2);
}

TEST(decoded_branches_that_join_up_across_chunks)
{
	AUTO(vet) vet = vet_new(.arch = "aarch64");
	struct dice dice = { 1 };

	vet_program(vet, program_generate());
	rec_decoded_branch_events(vet->rec);
	rec_map(vet->rec, &vet->file);
	rec_decoded_branches_of(vet->rec, &vet->run, 4 * STEPS);
	vet_supply(vet);
	assert_any_split_agrees(vet, &dice);
	assert_verified(vet);
}
